"""Which jet came from which quark of a top pair."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l1gnn.data.jets.events import PAPER_SELECTION, Jets, mass

MATCH_RADIUS = 0.4
_TOP, _W, _HEAVIEST_JET_QUARK = 6, 24, 5


@dataclass(frozen=True)
class Record:
    """Generator particles of consecutive events; `mother` counts from the event's first."""

    counts: NDArray[np.int64]
    pdg_id: NDArray[np.int32]
    mother: NDArray[np.int32]
    pt: NDArray[Any]
    eta: NDArray[Any]
    phi: NDArray[Any]
    mass: NDArray[Any]

    @property
    def event(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.counts)), self.counts)


@dataclass(frozen=True)
class Quarks:
    """The decay quarks `[event, label - 1]` (NaN where there is none), and the pair's mass."""

    eta: NDArray[np.float64]
    phi: NDArray[np.float64]
    ttbar_mass: NDArray[np.float32]


def decay_quarks(record: Record) -> Quarks:
    """The quarks as the tops and their W bosons made them, before they radiate."""
    event, events, pdg_id = record.event, len(record.counts), record.pdg_id
    first_row = np.cumsum(record.counts) - record.counts
    known = (record.mother >= 0) & (record.mother < record.counts[event])
    mother = np.where(known, first_row[event] + record.mother, np.arange(len(event)))
    parent_id = np.where(known, pdg_id[mother], 0)
    # A W may be copied as it recoils; only one whose first copy has a top for mother counts.
    origin = mother.copy()
    copies = np.flatnonzero((np.abs(pdg_id) == _W) & (parent_id == pdg_id))
    for _ in range(len(copies).bit_length()):
        origin[copies] = np.where(
            pdg_id[origin[copies]] == pdg_id[copies], origin[origin[copies]], origin[copies]
        )
    quark = (np.abs(pdg_id) >= 1) & (np.abs(pdg_id) <= _HEAVIEST_JET_QUARK)
    eta, phi = np.full((2, events, 6), np.nan)
    pair = np.zeros((events, 2, 4))
    for top, sign in enumerate((1, -1)):
        # In a pruned record, quarks that a top has radiated seem to be its daughters too.
        decayed = np.zeros(len(event), bool)
        decayed[mother[(pdg_id == sign * _W) & (parent_id == sign * _TOP)]] = True
        from_top = quark & decayed[mother] & (sign * pdg_id > 0)
        from_w = quark & (parent_id == sign * _W) & (pdg_id[origin[mother]] == sign * _TOP)
        for place, found in enumerate((from_top, from_w & (pdg_id > 0), from_w & (pdg_id < 0))):
            rows = np.flatnonzero(found)[np.unique(event[found], return_index=True)[1]]
            eta[event[rows], 3 * top + place] = record.eta[rows]
            phi[event[rows], 3 * top + place] = record.phi[rows]
        pair[:, top] = np.nan
        pair[event[from_top], top] = _momenta(record, mother[from_top])
    return Quarks(eta, phi, mass(pair.sum(1)).astype(np.float32))


def _momenta(record: Record, rows: NDArray[np.int64]) -> NDArray[np.float64]:
    pt, eta, phi = record.pt[rows], record.eta[rows], record.phi[rows]
    energy = np.hypot(pt * np.cosh(eta), record.mass[rows])
    return np.stack([energy, pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)], axis=-1)


def wrapped(angle: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)


def matched(jets: Jets, quarks: Quarks) -> Jets:
    """Each quark labels its closest selected jet within 0.4; of two quarks the closer wins."""
    distance = np.hypot(
        jets.eta[:, None] - quarks.eta[..., None],
        wrapped(jets.phi[:, None] - quarks.phi[..., None]),
    )
    near = jets.selected(PAPER_SELECTION).present[:, None] & (distance < MATCH_RADIUS)
    distance = np.where(near, distance, np.inf)
    claims = near & (np.arange(distance.shape[-1]) == distance.argmin(-1)[..., None])
    winner = np.where(claims, distance, np.inf).argmin(1)
    label = np.where(claims.any(1), winner + 1, 0).astype(np.int8)
    return replace(jets, label=label, ttbar_mass=quarks.ttbar_mass)
