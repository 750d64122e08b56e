"""LLPNet: an EdgeConv autoencoder on the radius graph of an event's tracks."""

import numpy as np
import torch
from torch import Tensor

from l1gnn import nn
from l1gnn.data.frames import TrackFraming
from l1gnn.fixed import Field
from l1gnn.models.base import Model
from l1gnn.models.llpnet_config import FeatureScales, Graph, LLPNetConfig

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
THRESHOLD_FIELD = Field("threshold", 24, False, -12)
_FEATURE_BITS, _FEATURE_EXPONENT = 8, -4  # features saturate at 8 times their scale
_ERROR_BITS = 9
_EDGE_FEATURES = 3


def _columns(*names: str) -> list[int]:
    return [[field.name for field in TRACK_FIELDS].index(name) for name in names]


class NodeFeatures(torch.nn.Module):
    """The ten track quantities, scaled and clipped."""

    def __init__(self, scales: FeatureScales) -> None:
        super().__init__()
        self.scale = nn.Scale([1 / getattr(scales, field.name) for field in TRACK_FIELDS])
        self.clip = nn.Quantize(bits=_FEATURE_BITS, exponent=_FEATURE_EXPONENT, signed=True)

    def forward(self, tracks: Tensor) -> Tensor:
        features: Tensor = self.clip(self.scale(tracks))
        return features


class TrackGraph(torch.nn.Module):
    """The radius graph of production points."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.position = nn.Columns(_columns("x", "y", "z"))
        self.search = nn.RadiusGraph(
            graph.radius_mm, search=graph.search, neighbours=graph.neighbours
        )

    def forward(self, tracks: Tensor, valid: Tensor) -> Tensor:
        edge_index: Tensor = self.search(self.position(tracks), valid)
        return edge_index


class EdgeFeatures(torch.nn.Module):
    """The distance in mm, and the base-2 logarithms of the p and pT ratios."""

    def __init__(self, radius_mm: float) -> None:
        super().__init__()
        reach = int(radius_mm * 2**-_LENGTH_EXPONENT)
        self.position = nn.Columns(_columns("x", "y", "z"))
        self.difference = nn.EdgeDifference()
        # No edge is longer than the radius, so this clip changes none; it keeps the squares small.
        self.clip = nn.Quantize(
            bits=max(reach.bit_length() + 1, 2), exponent=_LENGTH_EXPONENT, signed=True
        )
        self.square = nn.SumOfSquares(3)
        square_bits = max(int((radius_mm * 2**-_LENGTH_EXPONENT) ** 2).bit_length(), 1)
        dropped_bits = max(square_bits - 8, 0)
        self.root = nn.Table(
            np.sqrt,
            bits=square_bits - dropped_bits,
            exponent=2 * _LENGTH_EXPONENT + dropped_bits,
            output=Field("distance", 8, False, _FEATURE_EXPONENT),
        )
        self.momenta = nn.Columns(_columns("p", "pt"))
        self.log = nn.Table(
            lambda gev: np.log2(np.maximum(gev, 1)),
            bits=9,
            exponent=_MOMENTUM_EXPONENT,
            output=Field("log", 7, False, _FEATURE_EXPONENT),
        )
        self.join = nn.Concat()

    def forward(self, tracks: Tensor, edge_index: Tensor) -> Tensor:
        apart = self.clip(self.difference(self.position(tracks), edge_index))
        ratios = self.difference(self.log(self.momenta(tracks)), edge_index)
        features: Tensor = self.join(self.root(self.square(apart)), ratios)
        return features


class ReconstructionError(torch.nn.Module):
    """The mean squared error over an event's tracks and features."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Quantize(bits=_ERROR_BITS, exponent=_FEATURE_EXPONENT, signed=True)
        self.square = nn.SumOfSquares(len(TRACK_FIELDS))
        self.mean = nn.GlobalMean(divisor=len(TRACK_FIELDS), exponent=THRESHOLD_FIELD.exponent)

    def forward(self, rebuilt: Tensor, features: Tensor, valid: Tensor) -> Tensor:
        score: Tensor = self.mean(self.square(self.narrow(rebuilt - features)), valid)
        return score


class LLPNet(Model):
    """Frames of tracks in; each event's anomaly score and decision out."""

    batch_events = 32
    config: LLPNetConfig
    framing: TrackFraming

    def __init__(self, config: LLPNetConfig) -> None:
        super().__init__()
        self.config = config
        self.framing = TrackFraming(
            config.selection, config.capacity, TRACK_FIELDS, THRESHOLD_FIELD
        )
        self.tracks = nn.Fields(TRACK_FIELDS)
        self.setting = nn.Fields([THRESHOLD_FIELD])
        if config.graph.search == "window":
            self.sort = nn.SortNodes(_columns("z", "pt"), descending=(False, True))
        else:  # the neighbour limit then keeps the hardest tracks
            self.sort = nn.SortNodes(_columns("pt"), descending=(True,))
        self.features = NodeFeatures(config.network.feature_scales)
        self.graph = TrackGraph(config.graph)
        self.edge_features = EdgeFeatures(config.graph.radius_mm)
        self.encoder1, self.encoder2, self.decoder1, self.decoder2 = _blocks(config)
        self.error = ReconstructionError()
        self.decision = nn.Accept()

    def forward(self, nodes: Tensor, valid: Tensor, threshold: Tensor) -> tuple[Tensor, Tensor]:
        tracks, valid = self.sort(self.tracks(nodes), valid)
        features = self.features(tracks)
        edge_index = self.graph(tracks, valid)
        hidden = self.encoder1(features, edge_index, self.edge_features(tracks, edge_index))
        latent = self.encoder2(hidden, edge_index)
        rebuilt = self.decoder2(self.decoder1(latent, edge_index), edge_index)
        score = self.error(rebuilt, features, valid)
        return score, self.decision(score, self.setting(threshold))


def _blocks(config: LLPNetConfig) -> list[nn.EdgeConv]:
    network, bits = config.network, config.quantization
    widths = (len(TRACK_FIELDS), network.width, network.latent, network.width, len(TRACK_FIELDS))

    def dense(layer: int, inputs: int, outputs: int) -> nn.Dense:
        precision = (
            nn.Precision(bits.weight_bits[layer], bits.activation_bits[layer]) if bits else None
        )
        # The latent and the rebuilt features, which end the second and fourth blocks, are signed.
        return nn.Dense(inputs, outputs, relu=layer % 4 != 3, precision=precision)

    return [
        nn.EdgeConv(
            dense(2 * block, 2 * widths[block] + (_EDGE_FEATURES if block == 0 else 0), hidden),
            dense(2 * block + 1, hidden, widths[block + 1]),
        )
        for block, hidden in enumerate(network.hidden or widths[1:])
    ]
