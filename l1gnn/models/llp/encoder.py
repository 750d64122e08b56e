"""What the autoencoder and the tagger share: tracks, their radius graph and two EdgeConv blocks."""

import numpy as np
import torch
from torch import Tensor

from l1gnn import qnn
from l1gnn.data.frames import TrackFraming
from l1gnn.fixed import Field
from l1gnn.models.base import Model
from l1gnn.models.llp.config import Graph, LLPNetConfig, Network, TaggerConfig
from l1gnn.qnn.arithmetic import Arithmetic
from l1gnn.reference import NEIGHBOUR_OVERFLOW, OUTPUTS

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
_FEATURE_BITS, FEATURE_EXPONENT = 8, -4  # features saturate at 8 times their scale
_ASINH_FINE, _ASINH_COARSE = Field("fine", 8, True, -2), Field("coarse", 9, True, 2)
_EDGE_FEATURES = 3


def _columns(*names: str) -> list[int]:
    return [[field.name for field in TRACK_FIELDS].index(name) for name in names]


class Asinh(torch.nn.Module):
    """As two small tables: one with fine steps near zero, and one for what lies beyond that."""

    def __init__(self) -> None:
        super().__init__()
        reach = np.arcsinh(-_ASINH_FINE.codes[0] * _ASINH_FINE.step)
        output, tables = (
            Field("asinh", _FEATURE_BITS, True, FEATURE_EXPONENT),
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


class NodeFeatures(torch.nn.Module):
    """The ten track quantities, scaled and clipped; those that go through asinh come last."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        scales = network.feature_scales
        self.scale = qnn.Scale([1 / getattr(scales, field.name) for field in TRACK_FIELDS])
        self.clip = qnn.Quantize(bits=_FEATURE_BITS, exponent=FEATURE_EXPONENT, signed=True)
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


class Encoder(Model):
    """Frames of tracks in; a few latent values for each track out."""

    batch_events = 32
    config: LLPNetConfig | TaggerConfig
    framing: TrackFraming

    def __init__(self, config: LLPNetConfig | TaggerConfig) -> None:
        super().__init__()
        self.config, network = config, config.network
        self.framing = TrackFraming(
            config.capacity, TRACK_FIELDS, THRESHOLD_FIELD, config.data, selection=config.selection
        )
        self.tracks = qnn.Fields(TRACK_FIELDS)
        self.setting = qnn.Fields([THRESHOLD_FIELD])
        if config.graph.search == "window":
            self.sort = qnn.SortNodes(_columns("z", "pt"), descending=(False, True))
        else:  # the neighbour limit then keeps the hardest tracks
            self.sort = qnn.SortNodes(_columns("pt"), descending=(True,))
            self.output_names = (*OUTPUTS, NEIGHBOUR_OVERFLOW)
        self.features = NodeFeatures(network)
        self.graph = TrackGraph(config.graph)
        self.edge_features = EdgeFeatures(config.graph.radius_mm)
        self.encoder1 = self.block(0, 2 * len(TRACK_FIELDS) + _EDGE_FEATURES, network.width)
        self.encoder2 = self.block(1, 2 * network.width, network.latent, signed=True)
        self.decision = qnn.Accept()

    def dense(self, layer: int, inputs: int, outputs: int, *, signed: bool = False) -> qnn.Dense:
        bits = self.config.quantization
        precision = (
            qnn.Precision(bits.weight_bits[layer], bits.activation_bits[layer]) if bits else None
        )
        return qnn.Dense(inputs, outputs, relu=not signed, precision=precision)

    def block(self, place: int, inputs: int, outputs: int, *, signed: bool = False) -> qnn.EdgeConv:
        hidden = widths[place] if (widths := self.config.network.hidden) else outputs
        first = self.dense(2 * place, inputs, hidden)
        return qnn.EdgeConv(first, self.dense(2 * place + 1, hidden, outputs, signed=signed))

    def encode(self, nodes: Tensor, valid: Tensor) -> tuple[Tensor, ...]:
        """The sorted tracks' latent values and features, their graph, their mask and any flag."""
        tracks, valid = self.sort(self.tracks(nodes), valid)
        features = self.features(tracks)
        edge_index, flags = self.graph(tracks, valid)
        hidden = self.encoder1(features, edge_index, self.edge_features(tracks, edge_index))
        return self.encoder2(hidden, edge_index), features, edge_index, valid, *flags
