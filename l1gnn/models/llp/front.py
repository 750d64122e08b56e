"""What turns a frame of tracks into a graph with features, for either kind of track."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from l1gnn import qnn
from l1gnn.data.frames import TrackFraming
from l1gnn.fixed import Field
from l1gnn.qnn.arithmetic import Arithmetic

THRESHOLD_FIELD = Field("threshold", 24, False, -12)
FEATURE_BITS, FEATURE_EXPONENT = 8, -4  # features saturate at 8 times their scale
_ASINH_FINE, _ASINH_COARSE = Field("fine", 8, True, -2), Field("coarse", 9, True, 2)


@dataclass(frozen=True)
class Front:
    """Layers with nothing to learn. `graph` gives the edges, and a tuple of any flags."""

    framing: TrackFraming
    sort: qnn.SortNodes
    features: torch.nn.Module
    graph: torch.nn.Module
    edge_features: torch.nn.Module
    feature_names: tuple[str, ...]
    edge_width: int


class Asinh(torch.nn.Module):
    """As two small tables: one with fine steps near zero, and one for what lies beyond that."""

    def __init__(self) -> None:
        super().__init__()
        reach = np.arcsinh(-_ASINH_FINE.codes[0] * _ASINH_FINE.step)
        output, tables = (
            Field("asinh", FEATURE_BITS, True, FEATURE_EXPONENT),
            Arithmetic(quantized=True),
        )
        self.near = tables.function(np.arcsinh, _ASINH_FINE, output)
        self.far = tables.function(
            lambda x: np.sign(x) * np.maximum(np.arcsinh(np.abs(x)) - reach, 0),
            _ASINH_COARSE,
            output,
            between=True,
        )

    def forward(self, x: Tensor) -> Tensor:
        compressed: Tensor = self.near(x) + self.far(x)
        return compressed
