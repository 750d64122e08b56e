"""What the networks on tracks train on: background, and for the tagger signal too."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import softplus

from l1gnn import qnn
from l1gnn.data.frames import Frames
from l1gnn.data.origin import read_origin
from l1gnn.errors import L1gnnError
from l1gnn.models.fit import Task
from l1gnn.models.llp.encoder import Encoder
from l1gnn.models.llp.tagger import EVEN_ODDS
from l1gnn.models.score import call, scores

_CALIBRATION_EVENTS = 256
Events = NDArray[np.int64]


class LLPNetTask(Task[Encoder, Events]):
    """Small scores for all events. A batch is the numbers of its events."""

    def __init__(self, model: Encoder, data: Sequence[Path], validation: Sequence[Path]) -> None:
        self.settings = model.config.training
        self.uses_muon = self.settings.optimiser == "muon"
        labels = [self.holds_signal(path) for path in (*data, *validation)]
        files = [list(model.framing.read([path])) for path in (*data, *validation)]
        sizes = [sum(map(len, chunks)) for chunks in files]
        self.frames = Frames.join([chunk for chunks in files for chunk in chunks])
        self.is_signal = np.repeat(labels, sizes)
        given = sum(sizes[: len(data)])
        order = np.random.default_rng(self.settings.seed).permutation(given)
        held = np.arange(given, len(self.frames))
        for kind in (False, True):  # a share of each kind that the validation files lack
            if kind not in self.is_signal[given:] and len(
                own := order[self.is_signal[order] == kind]
            ):
                share = max(1, round(len(own) * self.settings.validation_fraction))
                held = np.concatenate([held, own[:share]])
        self.training, self.held_out = order[~np.isin(order, held)], held
        if not self.frames.valid[self.training[:_CALIBRATION_EVENTS]].any():
            raise L1gnnError(
                f"After the selection and the validation share, the {given} events leave too "
                "few tracks to train on; give more events, or loosen `selection`."
            )

    def holds_signal(self, path: Path) -> bool:
        if (origin := read_origin(path)) and origin.is_signal:
            raise L1gnnError(
                f"{path} is signal, and the autoencoder learns from background alone; leave it "
                "out, or train llpnet-tagger."
            )
        return False

    def penalty(self, score: Tensor, events: Events) -> Tensor:
        return score.mean()

    def batches(self, epoch: int) -> list[Events]:
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(self.training)
        return _runs(order, self.settings.batch_events)

    def loss(self, model: Encoder, batch: Events) -> Tensor:
        score, *_ = call(model, self.frames[batch], np.zeros(len(batch), np.float32))
        return self.penalty(score[:, 0], batch)

    def validate(self, model: Encoder) -> dict[str, float]:
        model.train()  # for the loss that training sees; these networks have no dropout
        runs = _runs(self.held_out, model.batch_events)
        with torch.no_grad():
            total = sum(float(self.loss(model, run)) * len(run) for run in runs)
        return {"loss": total / len(self.held_out)}

    def sparsities(self, model: Encoder) -> dict[qnn.Dense, float]:
        return dict(zip(model.dense_layers.values(), self.settings.sparsity, strict=True))

    def calibration(self) -> list[Frames]:
        return [self.frames[self.training[:_CALIBRATION_EVENTS]]]

    def liveness(self) -> list[Frames]:
        return [self.frames[events] for events in _runs(self.training, _CALIBRATION_EVENTS)]

    def threshold(self, model: Encoder) -> float:
        background = scores(model, self.frames[self.held_out[~self.is_signal[self.held_out]]])
        return float(np.quantile(background, 1 - self.settings.accepted_fraction, method="higher"))


class TaggerTask(LLPNetTask):
    """High scores for the events of the `signal` files and of generated signal samples."""

    def __init__(
        self,
        model: Encoder,
        data: Sequence[Path],
        validation: Sequence[Path],
        signal: Sequence[Path],
    ) -> None:
        self._signal = {path.resolve() for path in signal}
        self._background_weight = dict(model.config.training)["background_weight"]
        ((path, times),) = Counter(path.resolve() for path in (*data, *signal)).most_common(1)
        if times > 1:
            raise L1gnnError(f"{path} comes twice in --data and --signal; give it once.")
        if len({self.holds_signal(path) for path in (*data, *signal)}) < 2:
            raise L1gnnError(
                "The tagger learns from both background and signal. Give background with --data, "
                "and signal with --signal."
            )
        super().__init__(model, [*data, *signal], validation)

    def holds_signal(self, path: Path) -> bool:
        origin = read_origin(path)
        return path.resolve() in self._signal or bool(origin and origin.is_signal)

    def penalty(self, score: Tensor, events: Events) -> Tensor:
        """Cross entropy. A trigger cuts far in the background's tail, so that weighs more."""
        is_signal = torch.as_tensor(self.is_signal[events], device=score.device)
        logit = score - EVEN_ODDS
        return torch.where(
            is_signal, softplus(-logit), self._background_weight * softplus(logit)
        ).mean()


def _runs(events: Events, size: int) -> list[Events]:
    return [events[start : start + size] for start in range(0, len(events), size)]
