"""Features and a graph from Level-1 track words alone.

Tracks of a displaced vertex share neither z0 nor d0, but they fly together. So displaced tracks
are sorted by phi, apart from the prompt ones, and linked if they are near in eta and phi. Along
such an edge d0 changes by R times the change in phi, and z0 by -R times that in tan(lambda), for a
vertex at the radius R. Edge features are like logarithms, so that a layer can compare those ratios.
"""

from typing import get_args

import numpy as np
import torch
from torch import Tensor

from l1gnn import qnn
from l1gnn.data.level1.frames import WORD_FIELDS, Links, WordFraming
from l1gnn.fixed import Field
from l1gnn.models.llp.config import WordConfig, WordFeature, WordGraph
from l1gnn.models.llp.front import FEATURE_BITS, FEATURE_EXPONENT, THRESHOLD_FIELD, Asinh, Front
from l1gnn.qnn.arithmetic import Arithmetic

_TABLES = Arithmetic(quantized=True)
_FEATURE = Field("feature", FEATURE_BITS, True, FEATURE_EXPONENT)
_TANL, _ANGLE = Field("tanl", 9, True, -5), Field("over_pi", 8, True, -7)
# What a difference counts as 1: about the resolution of d0 (0.6 mm) and of z0 (1.6 mm).
_PER_UNIT = {"phi_over_pi": 256, "tanl": 64, "z0": 128, "d0_cm": 16}
_DIFFERENCE, _LOG = Field("difference", 8, True), Field("log", 7, True, -3)


def _place(name: str) -> int:
    return [field.name for field in WORD_FIELDS].index(name)


def _columns(*names: str) -> qnn.Columns:
    return qnn.Columns(list(map(_place, names)))


class NodeFeatures(torch.nn.Module):
    """Those of `WordFeature`. They leave out phi, since the tracker is round."""

    def __init__(self) -> None:
        super().__init__()
        self.columns = torch.nn.ModuleList(
            map(_columns, ("inverse_pt", "tanl", "z0", "d0_cm", "displaced"))
        )
        self.log_pt = _TABLES.function(
            lambda x: -np.log2(x), Field("inverse_pt", 8, False, -8), _FEATURE, between=True
        )
        self.eta = _TABLES.function(np.arcsinh, _TANL, _FEATURE, between=True)
        self.asinh, self.size = Asinh(), _TABLES.function(np.abs, _FEATURE, _FEATURE)
        self.join, self.clip = qnn.Concat(), _TABLES.floor(_FEATURE)

    def forward(self, tracks: Tensor) -> Tensor:
        inverse_pt, tanl, z0, d0_cm, displaced = (column(tracks) for column in self.columns)
        d0 = self.asinh(d0_cm * 4)
        parts = self.log_pt(inverse_pt), self.eta(tanl), z0 * 2, d0, self.size(d0), displaced
        features: Tensor = self.clip(self.join(*parts))
        return features


class TrackGraph(torch.nn.Module):
    """Angles count in pi, so being displaced or not parts two tracks by more than any radius."""

    def __init__(self, graph: WordGraph) -> None:
        super().__init__()
        self.others, self.tanl = _columns("phi_over_pi", "displaced"), _columns("tanl")
        self.eta = _TABLES.function(lambda x: np.arcsinh(x) / np.pi, _TANL, _ANGLE, between=True)
        self.join = qnn.Concat()
        self.coarse = qnn.Quantize(bits=_ANGLE.bits + 1, exponent=_ANGLE.exponent, signed=True)
        self.search = qnn.RadiusGraph(
            graph.radius / np.pi, search="window", neighbours=graph.neighbours
        )

    def forward(self, tracks: Tensor, valid: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        position = self.coarse(self.join(self.others(tracks), self.eta(self.tanl(tracks))))
        return self.search(position, valid)[0], ()


class EdgeFeatures(torch.nn.Module):
    """The asinh of the differences in phi, tan(lambda), z0 and d0, with and without their signs."""

    def __init__(self) -> None:
        super().__init__()
        self.helix, self.scale = _columns(*_PER_UNIT), qnn.Scale(list(_PER_UNIT.values()))
        self.whole = qnn.Quantize(bits=12, exponent=0, signed=True)
        self.difference, self.join = qnn.EdgeDifference(), qnn.Concat()
        self.signed = _TABLES.function(np.arcsinh, _DIFFERENCE, _LOG)
        self.size = _TABLES.function(lambda x: np.abs(np.arcsinh(x)), _DIFFERENCE, _LOG)

    def forward(self, tracks: Tensor, edge_index: Tensor) -> Tensor:
        apart = self.difference(self.whole(self.scale(self.helix(tracks))), edge_index)
        features: Tensor = self.join(self.signed(apart), self.size(apart)) * 0.5
        return features


def word_front(config: WordConfig) -> Front:
    links = Links(displaced_mm=config.graph.displaced_mm, response=config.response)
    shape = config.capacity, WORD_FIELDS, THRESHOLD_FIELD, config.data
    return Front(
        WordFraming(*shape, selection=config.selection, links=links),
        qnn.SortNodes([_place("displaced"), _place("phi_over_pi")], descending=(False, False)),
        NodeFeatures(),
        TrackGraph(config.graph),
        EdgeFeatures(),
        get_args(WordFeature),
        2 * len(_PER_UNIT),
    )
