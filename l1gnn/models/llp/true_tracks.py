"""The paper's inputs: tracks with their true production points, as features and a graph."""

import numpy as np
import torch
from torch import Tensor

from l1gnn import qnn
from l1gnn.data.frames import TrackFraming
from l1gnn.fixed import Field
from l1gnn.models.llp.config import Graph, LLPNetConfig, Network, TaggerConfig
from l1gnn.models.llp.front import FEATURE_BITS, FEATURE_EXPONENT, THRESHOLD_FIELD, Asinh, Front

_LENGTH_EXPONENT = -3  # steps of 0.125 mm, well below any useful radius
_MOMENTUM_EXPONENT = -3
TRACK_FIELDS = (
    Field("pt", 10, False, _MOMENTUM_EXPONENT),
    Field("p", 11, False, _MOMENTUM_EXPONENT),
    Field("d0", 14, True, _LENGTH_EXPONENT),
    Field("x", 15, True, _LENGTH_EXPONENT),
    Field("y", 15, True, _LENGTH_EXPONENT),
    Field("z", 16, True, _LENGTH_EXPONENT),
    Field("eta_outer", 8, True, -5),
    Field("phi_outer", 8, True, -5),
    Field("z0", 15, True, _LENGTH_EXPONENT),
    Field("dt", 14, False, _LENGTH_EXPONENT),
)
_EDGE_FEATURES = 3


def _columns(*names: str) -> list[int]:
    return [[field.name for field in TRACK_FIELDS].index(name) for name in names]


class NodeFeatures(torch.nn.Module):
    """The ten track quantities, scaled and clipped; those that go through asinh come last."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        scales = network.feature_scales
        self.scale = qnn.Scale([1 / getattr(scales, field.name) for field in TRACK_FIELDS])
        self.clip = qnn.Quantize(bits=FEATURE_BITS, exponent=FEATURE_EXPONENT, signed=True)
        wide = sorted(set(_columns(*network.asinh)))
        linear = [column for column in range(len(TRACK_FIELDS)) if column not in wide]
        self.wide, self.linear = qnn.Columns(wide), qnn.Columns(linear)
        self.asinh, self.join = Asinh(), qnn.Concat()

    def forward(self, tracks: Tensor) -> Tensor:
        scaled = self.scale(tracks)
        if self.wide.columns:
            compressed = self.asinh(self.wide(scaled))
            scaled = (
                self.join(self.linear(scaled), compressed) if self.linear.columns else compressed
            )
        features: Tensor = self.clip(scaled)
        return features


class TrackGraph(torch.nn.Module):
    """The radius graph of production points."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.position = qnn.Columns(_columns("x", "y", "z"))
        self.search = qnn.RadiusGraph(
            graph.radius_mm, search=graph.search, neighbours=graph.neighbours
        )

    def forward(self, tracks: Tensor, valid: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Its edges and, from a search of all pairs, whether a track has too many neighbours."""
        links = self.search(self.position(tracks), valid)
        return links[0], () if self.search.rule["search"] == "window" else (links[2],)


class EdgeFeatures(torch.nn.Module):
    """The distance in mm, and the base-2 logarithms of the p and pT ratios."""

    def __init__(self, radius_mm: float) -> None:
        super().__init__()
        reach = int(radius_mm * 2**-_LENGTH_EXPONENT)
        self.position = qnn.Columns(_columns("x", "y", "z"))
        self.difference = qnn.EdgeDifference()
        # No edge is longer than the radius, so this clip changes none; it keeps the squares small.
        self.clip = qnn.Quantize(
            bits=max(reach.bit_length() + 1, 2), exponent=_LENGTH_EXPONENT, signed=True
        )
        self.square = qnn.SumOfSquares(3)
        square_bits = max(int((radius_mm * 2**-_LENGTH_EXPONENT) ** 2).bit_length(), 1)
        dropped_bits = max(square_bits - 8, 0)
        self.root = qnn.Table(
            np.sqrt,
            bits=square_bits - dropped_bits,
            exponent=2 * _LENGTH_EXPONENT + dropped_bits,
            output=Field("distance", 8, False, FEATURE_EXPONENT),
        )
        self.momenta = qnn.Columns(_columns("p", "pt"))
        self.log = qnn.Table(
            lambda gev: np.log2(np.maximum(gev, 1)),
            bits=9,
            exponent=_MOMENTUM_EXPONENT,
            output=Field("log", 7, False, FEATURE_EXPONENT),
        )
        self.join = qnn.Concat()

    def forward(self, tracks: Tensor, edge_index: Tensor) -> Tensor:
        apart = self.clip(self.difference(self.position(tracks), edge_index))
        ratios = self.difference(self.log(self.momenta(tracks)), edge_index)
        features: Tensor = self.join(self.root(self.square(apart)), ratios)
        return features


def true_front(config: LLPNetConfig | TaggerConfig) -> Front:
    if config.graph.search == "window":
        sort = qnn.SortNodes(_columns("z", "pt"), descending=(False, True))
    else:  # the neighbour limit then keeps the hardest tracks
        sort = qnn.SortNodes(_columns("pt"), descending=(True,))
    return Front(
        TrackFraming(
            config.capacity, TRACK_FIELDS, THRESHOLD_FIELD, config.data, selection=config.selection
        ),
        sort,
        NodeFeatures(config.network),
        TrackGraph(config.graph),
        EdgeFeatures(config.graph.radius_mm),
        tuple(field.name for field in TRACK_FIELDS),
        _EDGE_FEATURES,
    )
