"""What HyPER trains on: batches of events with equally many jets, drawn afresh in each epoch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn import qnn
from l1gnn.data.frames import Frames
from l1gnn.data.jets.events import JETS_OF_TWO_TOPS, Jets
from l1gnn.data.jets.read import read_jets
from l1gnn.data.jets.tagging import UNKNOWN, tagged
from l1gnn.data.jets.tops import Tops
from l1gnn.errors import L1gnnError
from l1gnn.models.fit import Task
from l1gnn.models.hyper.config import HyperConfig
from l1gnn.models.hyper.loss import choice_loss, event_losses
from l1gnn.models.hyper.network import HyPER
from l1gnn.models.score import outputs

_CALIBRATION_EVENTS, _LIVENESS_EVENTS = 512, 50_000


@dataclass(frozen=True)
class Batch:
    """Frames with no more places than they have jets, which spares a third of the work."""

    frames: Frames
    labels: NDArray[np.int8]

    def __len__(self) -> int:
        return len(self.labels)


class HyperTask(Task[HyPER, Batch]):
    def __init__(self, model: HyPER, data: Sequence[Path], validation: Sequence[Path]) -> None:
        self.config: HyperConfig = model.config
        self.framing, self.settings = model.framing, model.config.training
        self.uses_muon = self.settings.optimiser == "muon"
        events, whole = self._usable(data, retagged=self.settings.augment)
        if validation:
            self.training, (self.held_out, self.whole) = events, self._usable(validation)
        else:  # the last ones, since a sample may hold one collision several times in a row
            first = len(events) - max(1, round(len(events) * self.settings.validation_fraction))
            held = np.flatnonzero((np.arange(len(events)) >= first) & events.preselected)
            self.training, self.held_out, self.whole = events[:first], events[held], whole[held]
        if (
            not (self.training.preselected & self.training.fully_matched).any()
            or not self.whole.any()
        ):
            raise L1gnnError(
                "Training and validation each need events with two b tags and all six jets of an "
                "all-hadronic top pair labelled. Give more events, or check the files' topology "
                "and `reading.labels`."
            )

    def batches(self, epoch: int) -> list[Batch]:
        rng = np.random.default_rng([self.settings.seed, epoch])
        events = _augmented(self.training, rng) if self.settings.augment else self.training
        chosen = rng.permutation(np.flatnonzero(events.preselected))
        batches = list(self._grouped(events[chosen], self.settings.batch_events))
        return [batches[n] for n in rng.permutation(len(batches))]

    def loss(self, model: HyPER, batch: Batch) -> Tensor:
        device = model.device
        inputs = (
            torch.as_tensor(a, device=device) for a in (batch.frames.nodes, batch.frames.valid)
        )
        logits, weight = model.logits(*inputs), self.settings.choice_weight
        loss = event_losses(logits, batch.labels, self.settings.alpha).mean()
        return loss + weight * choice_loss(logits, batch.labels) if weight else loss

    @torch.no_grad()
    def validate(self, model: HyPER) -> dict[str, float]:
        model.eval()
        batches = self._grouped(self.held_out, model.batch_events)
        loss = sum(float(self.loss(model, batch)) * len(batch) for batch in batches)
        events = self.held_out[self.whole]
        found = outputs(model, self.framing.frame_jets(events), np.zeros(len(events), np.float32))
        right = Tops.of(found, self.framing.places(events)).both_right(events.truth())
        return {"loss": loss / len(self.held_out), "event efficiency": float(right.mean())}

    def sparsities(self, model: HyPER) -> dict[qnn.Dense, float]:
        return {dense: getattr(self.settings.sparsity, part) for dense, part in model.parts.items()}

    def calibration(self) -> list[Frames]:
        return self._frames(_CALIBRATION_EVENTS)

    def liveness(self) -> list[Frames]:
        return self._frames(_LIVENESS_EVENTS)

    def threshold(self, model: HyPER) -> float:
        return 0.0

    def _frames(self, events: int) -> list[Frames]:
        spread = self.training[:: max(len(self.training) // events, 1)]
        return [batch.frames for batch in self._grouped(spread, HyPER.batch_events)]

    def _usable(
        self, paths: Sequence[Path], *, retagged: bool = False
    ) -> tuple[Jets, NDArray[np.bool_]]:
        """The jets in their slots, and which events were fully matched before that cut."""
        parts, whole = [], []
        for jets in read_jets(paths, self.config.reading, self.config.data):
            jets = jets.selected(self.config.selection).without_lost_labels()
            usable = jets.has_w if self.settings.partial_events else jets.fully_matched
            redrawn = retagged & (jets.present & (jets.flavour != UNKNOWN)).any(axis=1)
            jets = jets[usable & (jets.counts >= JETS_OF_TWO_TOPS) & (redrawn | jets.preselected)]
            parts.append(self.framing.slots(jets))
            whole.append(jets.fully_matched)
        if not parts:
            raise L1gnnError(f"There are no events in {', '.join(map(str, paths))}.")
        return Jets.join(parts), np.concatenate(whole)

    def _grouped(self, events: Jets, size: int) -> Iterator[Batch]:
        nodes, valid = self.framing.rounded(events)
        counts = events.counts
        for count in np.unique(counts):
            rows = np.flatnonzero(counts == count)
            for part in np.array_split(rows, -(-len(rows) // size)):
                frames = Frames(nodes[part, :count], valid[part, :count], np.zeros(len(part), bool))
                yield Batch(frames, events.label[part, :count])


def _augmented(events: Jets, rng: np.random.Generator) -> Jets:
    """With new tags, turned about the beam, and mirrored in eta and in phi half of the time."""
    eta_sign, phi_sign = rng.choice(np.array([-1, 1], np.float32), (2, len(events), 1))
    turn = 2 * np.pi * rng.random((len(events), 1), np.float32)
    return replace(tagged(events, rng), eta=events.eta * eta_sign, phi=events.phi * phi_sign + turn)
