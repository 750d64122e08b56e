"""HyPER's inputs, computed from each jet's five numbers.

Each is shifted and scaled to about zero mean and unit spread, which the first layers can undo.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn import ops, qnn
from l1gnn.fixed import Field
from l1gnn.qnn.arithmetic import Arithmetic, Function

# A jet's mass is the small difference of its energy and its momentum, so these need fine steps.
JET_FIELDS = (
    Field("pt", 16, False, -5),
    Field("eta", 15, True, -12),
    Field("phi_over_pi", 12, True, -11),
    Field("energy", 17, False, -5),
    Field("btag", 1, False),
)
NODE_FEATURES, EDGE_FEATURES, GLOBAL_FEATURES = 6, 4, 2
_FEATURE = Field("feature", 8, True, -4)
_ETA = Field("eta", 8, True, -5)
_PHI = Field("phi", 8, True, -7)


def _log(middle: float, gain: float, *, least: float) -> Function:
    return lambda x: gain * (np.log(np.maximum(x, least)) - middle)


def _wrapped(half_turns: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(half_turns - 2 * np.floor((half_turns + 1) / 2))


class Momentum(torch.nn.Module):
    """pT cosh(eta), where cosh comes from a table and the slope between its entries."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__()
        entry, cosh = Field("eta", 9, True, -6), Field("cosh", 18, False, -14)
        self.nearest = arithmetic.round(entry)
        self.level = arithmetic.function(np.cosh, entry, cosh)
        self.slope = arithmetic.function(np.sinh, entry, Field("sinh", 11, True, -6))
        self.rise, self.cosh = arithmetic.product(cosh.exponent), arithmetic.floor(cosh)
        self.product = arithmetic.product(-7)

    def forward(self, pt: Tensor, eta: Tensor) -> Tensor:
        nearest = self.nearest(eta)
        cosh = self.cosh(self.level(nearest) + self.rise(self.slope(nearest), eta - nearest))
        return self.product(pt, cosh)


class JetFeatures(torch.nn.Module):
    """ln pT, eta, phi, ln E, the tag and K = 1 for each jet; the numbers of jets and of tags.

    With `jet_mass`, ln m takes the place of the constant K. Last comes what `PairFeatures` needs of
    each jet: pT, eta, phi, E - p and E + p.
    """

    def __init__(self, arithmetic: Arithmetic, *, jet_mass: bool) -> None:
        super().__init__()
        rounding, function = arithmetic.round, partial(arithmetic.function, between=True)
        self.jet_mass = jet_mass
        self.columns = torch.nn.ModuleList(qnn.Columns([n]) for n in range(len(JET_FIELDS)))
        self.log_pt = function(_log(4, 2, least=8), Field("pt", 10, False, -1), _FEATURE)
        self.log_e = function(_log(4.5, 2, least=8), Field("energy", 10, False), _FEATURE)
        self.log_mass = function(_log(4, 1, least=4), Field("squared", 10, False), _FEATURE)
        self.eta, self.phi = rounding(_ETA), rounding(_PHI)
        self.pt, self.momentum = rounding(Field("pt", 12, False, -1)), Momentum(arithmetic)
        self.fine_excess = arithmetic.floor(Field("excess", 12, True, -7))
        self.fine_total = arithmetic.floor(Field("total", 12, False))
        self.excess = rounding(Field("excess", 8, True, -3))
        self.total = rounding(Field("total", 10, False, 2))
        self.join, self.count = qnn.Concat(), qnn.Global(ops.GlobalSum)

    def forward(self, jets: Tensor, valid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pt, fine_eta, phi, energy, tag = (column(jets) for column in self.columns)
        eta, phi, one = self.eta(fine_eta), self.phi(phi), tag * 0 + 1
        momentum = self.momentum(pt, fine_eta)
        excess, total = self.fine_excess(energy - momentum), self.fine_total(energy + momentum)
        last = self.log_mass(excess * total) if self.jet_mass else one
        nodes = self.join(self.log_pt(pt), eta, phi, self.log_e(energy), tag * 2, last)
        event = self.join(self.count(one, valid) - 7, self.count(tag, valid) - 2)
        kinematics = self.join(self.pt(pt), eta, phi, self.excess(excess), self.total(total))
        return nodes, event, kinematics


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
        self.source, self.target = qnn.Gather("source"), qnn.Gather("target")
        self.columns = torch.nn.ModuleList(qnn.Columns([n]) for n in range(5))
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
        self.cosh = function(np.cosh, d_eta, Field("cosh", 14, False, -7))
        self.cos = function(lambda d: np.cos(np.pi * d), d_phi, Field("cos", 9, True, -7))
        self.opening = arithmetic.floor(Field("opening", 14, False, -7))
        self.hardness = rounding(Field("hardness", 17, False, 5))
        self.product = arithmetic.product(gev_squared.exponent)
        self.massless, self.massive = arithmetic.floor(gev_squared), rounding(gev_squared)
        self.log_mass = function(
            _log(8.8, 2, least=64),
            Field("squared", 10, False, 7),
            _FEATURE,
            between=True,
        )
        self.join = qnn.Concat()

    def forward(self, jets: Tensor, edges: Tensor) -> Tensor:
        source, target = self.source(jets, edges), self.target(jets, edges)
        pt, eta, phi, excess, total = ((each(source), each(target)) for each in self.columns)
        d_eta, d_phi = eta[0] - eta[1], phi[0] - phi[1]
        d_r = self.d_r(self.eta_squared(d_eta) + self.phi_squared(d_phi))
        opening = self.opening(self.cosh(d_eta) - self.cos(d_phi))
        massless = self.massless(self.product(self.hardness(pt[0] * pt[1]), opening) * 2)
        massive = self.massive((excess[0] + excess[1]) * (total[0] + total[1]))
        features: Tensor = self.join(
            self.d_eta(d_eta * 0.5), self.d_phi(d_phi), d_r, self.log_mass(massless + massive)
        )
        return features
