"""HyPER's inputs, computed from each jet's five numbers.

Each is shifted and scaled to about zero mean and unit spread, which the first layers can undo.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn import nn, ops
from l1gnn.fixed import Field
from l1gnn.nn.layer import to_numpy

JET_FIELDS = (
    Field("pt", 12, False, -2),
    Field("eta", 12, True, -9),
    Field("phi_over_pi", 12, True, -11),
    Field("energy", 14, False, -2),
    Field("btag", 1, False),
)
NODE_FEATURES, EDGE_FEATURES, GLOBAL_FEATURES = 6, 4, 2
_LEAST_GEV = 8  # below this, logarithms stay level
_FEATURE = Field("feature", 8, True, -4)
_ETA = Field("eta", 8, True, -5)
_PHI = Field("phi", 8, True, -7)
Function = Callable[[NDArray[Any]], NDArray[Any]]


class _Exact(torch.nn.Module):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return torch.as_tensor(self.function(to_numpy(x)), dtype=x.dtype, device=x.device)


class _Round(torch.nn.Module):
    def __init__(self, field: Field) -> None:
        super().__init__()
        self.half_step = field.step / 2
        self.floor = nn.Quantize(bits=field.bits, exponent=field.exponent, signed=field.signed)

    def forward(self, x: Tensor) -> Tensor:
        rounded: Tensor = self.floor(x + self.half_step)
        return rounded


class Arithmetic:
    """Tables and roundings for a quantized model, and for a float one the exact functions."""

    def __init__(self, *, quantized: bool) -> None:
        self.quantized = quantized

    def function(
        self, function: Function, index: Field, output: Field, *, between: bool = False
    ) -> torch.nn.Module:
        """If inputs lie `between` the steps of `index`, each entry is that of its step's middle."""
        if not self.quantized:
            return _Exact(function)
        return nn.Table(
            lambda x: function(x + between * index.step / 2),
            bits=index.bits,
            exponent=index.exponent,
            start=index.codes[0] * index.step,
            output=output,
        )

    def round(self, field: Field) -> torch.nn.Module:
        return _Round(field) if self.quantized else torch.nn.Identity()


def _log(middle: float, gain: float) -> Function:
    return lambda gev: gain * (np.log(np.maximum(gev, _LEAST_GEV)) - middle)


def _wrapped(half_turns: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(half_turns - 2 * np.floor((half_turns + 1) / 2))


class JetFeatures(torch.nn.Module):
    """ln pT, eta, phi, ln E, the tag and K = 1 for each jet; the numbers of jets and of tags.

    Also what `PairFeatures` needs of each jet: pT, eta, phi, E - p and E + p.
    """

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__()
        function, rounding = arithmetic.function, arithmetic.round
        self.columns = torch.nn.ModuleList(nn.Columns([n]) for n in range(len(JET_FIELDS)))
        self.log_pt = function(_log(4, 2), Field("pt", 10, False, -1), _FEATURE, between=True)
        self.log_e = function(_log(4.5, 2), Field("energy", 11, False), _FEATURE, between=True)
        self.cosh = function(np.cosh, JET_FIELDS[1], Field("cosh", 12, False, -8))
        self.eta, self.phi = rounding(_ETA), rounding(_PHI)
        self.pt = rounding(Field("pt", 11, False, -1))
        self.momentum = rounding(Field("momentum", 15, False, -3))
        self.excess = rounding(Field("excess", 8, True, -3))
        self.total = rounding(Field("total", 10, False, 2))
        self.join, self.count = nn.Concat(), nn.Global(ops.GlobalSum)

    def forward(self, jets: Tensor, valid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pt, fine_eta, phi, energy, tag = (column(jets) for column in self.columns)
        eta, phi, one = self.eta(fine_eta), self.phi(phi), tag * 0 + 1
        nodes = self.join(self.log_pt(pt), eta, phi, self.log_e(energy), tag * 2, one)
        event = self.join(self.count(one, valid) - 7, self.count(tag, valid) - 2)
        momentum = self.momentum(pt * self.cosh(fine_eta))
        excess, total = self.excess(energy - momentum), self.total(energy + momentum)
        return nodes, event, self.join(self.pt(pt), eta, phi, excess, total)


class PairFeatures(torch.nn.Module):
    """d-eta, wrapped d-phi, dR and ln m for each edge.

    m**2 = 2 pT pT' (cosh d-eta - cos d-phi) + (sum of E - p) (sum of E + p) holds exactly, and
    unlike E**2 - p**2 it subtracts no large numbers.
    """

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__()
        function, rounding = arithmetic.function, arithmetic.round
        d_eta, d_phi = (Field(f.name, f.bits + 1, True, f.exponent) for f in (_ETA, _PHI))
        square, gev_squared = Field("square", 11, False, -5), Field("gev_squared", 14, True, 5)
        self.source, self.target = nn.Gather("source"), nn.Gather("target")
        self.columns = torch.nn.ModuleList(nn.Columns([n]) for n in range(5))
        self.d_eta = rounding(Field("d_eta", 7, True, -4))
        self.d_phi = function(_wrapped, d_phi, Field("d_phi", 6, True, -5))
        self.eta_squared = function(np.square, d_eta, square)
        self.phi_squared = function(lambda d: np.square(np.pi * _wrapped(d)), d_phi, square)
        self.d_r = function(
            lambda squared: np.sqrt(squared) - 2,
            Field("squared", 9, False, -4),
            Field("d_r", 7, True, -4),
            between=True,
        )
        self.cosh = function(np.cosh, d_eta, Field("cosh", 12, False, -7))
        self.cos = function(lambda d: np.cos(np.pi * d), d_phi, Field("cos", 9, True, -7))
        self.opening = rounding(Field("opening", 12, False, -7))
        self.hardness = rounding(Field("hardness", 12, False, 5))
        self.massless, self.massive = rounding(gev_squared), rounding(gev_squared)
        self.log_mass = function(
            lambda squared: _log(4.4, 4)(np.sqrt(np.maximum(squared, 0))),
            Field("squared", 10, False, 7),
            _FEATURE,
            between=True,
        )
        self.join = nn.Concat()

    def forward(self, jets: Tensor, edges: Tensor) -> Tensor:
        source, target = self.source(jets, edges), self.target(jets, edges)
        pt, eta, phi, excess, total = ((each(source), each(target)) for each in self.columns)
        d_eta, d_phi = eta[0] - eta[1], phi[0] - phi[1]
        d_r = self.d_r(self.eta_squared(d_eta) + self.phi_squared(d_phi))
        opening = self.opening(self.cosh(d_eta) - self.cos(d_phi))
        massless = self.massless(self.hardness(pt[0] * pt[1]) * opening * 2)
        massive = self.massive((excess[0] + excess[1]) * (total[0] + total[1]))
        features: Tensor = self.join(
            self.d_eta(d_eta * 0.5), self.d_phi(d_phi), d_r, self.log_mass(massless + massive)
        )
        return features
