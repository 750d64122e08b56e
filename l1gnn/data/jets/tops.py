"""Two reconstructed tops for each event, and whether they are the true ones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

JET_OUTPUTS = tuple(f"top{top}_{jet}" for top in (1, 2) for jet in ("b", "w1", "w2"))
TOP_OUTPUTS = (
    "found",
    *(f"top{top}_{field}" for top in (1, 2) for field in ("b", "w1", "w2", "score", "w_score")),
)
NO_JET = -1


@dataclass(frozen=True)
class Tops:
    """`places[event, top, (b, W jet, W jet)]` in the event's file; `NO_JET` without a candidate."""

    places: NDArray[np.int64]

    @staticmethod
    def of(outputs: Mapping[str, NDArray[np.float32]], places: NDArray[np.int64]) -> "Tops":
        """From a model's outputs, which count a frame's slots, and where those came from."""
        slots = np.stack([outputs[name] for name in JET_OUTPUTS], axis=-1).astype(np.int64)
        found = np.take_along_axis(places, slots, axis=1)
        return Tops(np.where(outputs["found"][:, None] != 0, found, NO_JET).reshape(-1, 2, 3))

    def same_w(self, truth: NDArray[np.int64]) -> NDArray[np.bool_]:
        """`[event, true top, our top]`, for `Jets.truth`; a W's jets may come in either order."""
        ours, true = np.sort(self.places[:, None, :, 1:]), np.sort(truth[:, :, None, 1:])
        return np.asarray(((ours == true) & (true != NO_JET)).all(axis=-1))

    def same_top(self, truth: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.asarray(self.same_w(truth) & (self.places[:, None, :, 0] == truth[..., :1]))

    def right(self, truth: NDArray[np.int64]) -> NDArray[np.bool_]:
        """`[event, true top]`: whether it was found."""
        return np.asarray(self.same_top(truth).any(axis=-1))

    def both_right(self, truth: NDArray[np.int64]) -> NDArray[np.bool_]:
        """`[event]`: what the event efficiency counts."""
        return np.asarray(self.right(truth).all(axis=1))
