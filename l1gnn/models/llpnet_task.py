"""What LLPNet trains on: background events, whose scores it is to make small."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from l1gnn import nn
from l1gnn.data.frames import Frames
from l1gnn.errors import L1gnnError
from l1gnn.models.fit import Task
from l1gnn.models.llpnet import LLPNet
from l1gnn.models.score import call, scores

_CALIBRATION_EVENTS = 256


class LLPNetTask(Task[LLPNet, NDArray[np.int64]]):
    """A batch is the numbers of its training events."""

    def __init__(self, model: LLPNet, data: Sequence[Path], validation: Sequence[Path]) -> None:
        self.settings = model.config.training
        frames = Frames.join(list(model.framing.read(data)))
        order = np.random.default_rng(self.settings.seed).permutation(len(frames))
        held = 0 if validation else max(1, round(len(frames) * self.settings.validation_fraction))
        self.training = frames[order[held:]]
        if not self.training.valid[:_CALIBRATION_EVENTS].any():
            raise L1gnnError(
                f"After the selection and the validation share, the {len(frames)} events leave too "
                "few tracks to train on; give more events, or loosen `selection`."
            )
        given = list(model.framing.read(validation))
        self.held_out = Frames.join(given) if given else frames[order[:held]]

    def batches(self, epoch: int) -> list[NDArray[np.int64]]:
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(len(self.training))
        size = self.settings.batch_events
        return [order[start : start + size] for start in range(0, len(order), size)]

    def loss(self, model: LLPNet, batch: NDArray[np.int64]) -> Tensor:
        score, _ = call(model, self.training[batch], np.zeros(len(batch), np.float32))
        return score.mean()

    def validate(self, model: LLPNet) -> dict[str, float]:
        return {"loss": float(scores(model, self.held_out).mean())}

    def sparsities(self, model: LLPNet) -> dict[nn.Dense, float]:
        return dict(zip(model.dense_layers.values(), self.settings.sparsity, strict=True))

    def calibration(self) -> list[Frames]:
        return self.liveness()[:1]

    def liveness(self) -> list[Frames]:
        starts = range(0, len(self.training), _CALIBRATION_EVENTS)
        return [self.training[start : start + _CALIBRATION_EVENTS] for start in starts]

    def threshold(self, model: LLPNet) -> float:
        kept = 1 - self.settings.accepted_fraction
        return float(np.quantile(scores(model, self.held_out), kept, method="higher"))
