"""From stable particles to jets, with the geometry and resolutions of Delphes' ATLAS card."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import awkward as ak
import fastjet
import numpy as np
from numpy.typing import NDArray

from l1gnn.data import helix
from l1gnn.data.helix import Column
from l1gnn.data.jets.events import Jets, padded
from l1gnn.data.jets.tagging import UNKNOWN

JET_RADIUS = 0.4
_SOLENOID = helix.Solenoid(field_tesla=2.0, radius_mm=1150.0, half_length_mm=3510.0)
_MIN_RAW_JET_PT_GEV = 20.0
_MIN_SIGNIFICANCE = 2.0
_ELECTROMAGNETIC, _MUON, _NEUTRINOS = (11, 22), 13, (12, 14, 16)
_MAX_ABS_MUON_ETA = 2.5
_NEARLY_NEUTRAL = 1e-3  # a charge that lets the helix formulas serve for straight lines


@dataclass(frozen=True)
class Particles:
    """Stable particles, in GeV and mm, each with the index of its event."""

    event: NDArray[np.int64]
    pdg_id: NDArray[np.int32]
    charge: Column
    pt: Column
    eta: Column
    phi: Column
    energy: Column
    x: Column
    y: Column
    z: Column


@dataclass(frozen=True)
class _Layer:
    """Rings of towers out to |eta| = 3, past which nothing joins a jet within 2.5."""

    eta_edges: Column
    towers_per_ring: NDArray[np.int64]
    min_energy_gev: float
    resolution: Callable[[Column, Column], Column]


def _hadronic_resolution(energy: Column, eta: Column) -> Column:
    central = 0.0302**2 * energy**2 + 0.5205**2 * energy + 1.59**2
    return np.sqrt(np.where(np.abs(eta) <= 1.7, central, 0.05**2 * energy**2 + 0.706**2 * energy))


_ECAL = _Layer(
    np.arange(-170.0, 171.0, dtype=np.float64) * 0.0174,
    np.full(340, 360),
    0.5,
    lambda energy, _: np.sqrt(0.0017**2 * energy**2 + 0.101**2 * energy),
)
_HCAL = _Layer(
    np.r_[-3.0, -2.8, np.arange(-26, 27) / 10, 2.8, 3.0],
    np.r_[18, 18, np.full(52, 36), 18, 18],
    1.0,
    _hadronic_resolution,
)


def impacts(particles: Particles) -> Particles:
    """The particles that are seen: muons as they are, others where they reach the calorimeter."""
    born = {name: getattr(particles, name) for name in ("pt", "eta", "phi", "x", "y", "z")}
    charge = np.where(particles.charge == 0, _NEARLY_NEUTRAL, particles.charge)
    outer = helix.propagate(**born, charge=charge, solenoid=_SOLENOID)
    muon = np.abs(particles.pdg_id) == _MUON
    moved = vars(particles) | {
        name: np.where(muon, born[name], outer[f"{name}_outer"]) for name in ("eta", "phi")
    }
    seen = helix.inside_tracker(particles.x, particles.y, particles.z, _SOLENOID)
    seen &= ~np.isin(np.abs(particles.pdg_id), _NEUTRINOS)
    seen &= np.abs(moved["eta"]) < np.where(muon, _MAX_ABS_MUON_ETA, _HCAL.eta_edges[-1])
    return Particles(**{name: column[seen] for name, column in moved.items()})


def measure_jets(hits: Particles, events: int, rng: np.random.Generator) -> Jets:
    """Calibrated anti-kt jets by falling pT, as yet without tags or labels."""
    electromagnetic = np.isin(np.abs(hits.pdg_id), _ELECTROMAGNETIC)
    muon = np.abs(hits.pdg_id) == _MUON
    layers = (
        _towers(_ECAL, hits, electromagnetic, rng),
        _towers(_HCAL, hits, ~electromagnetic & ~muon, rng),
        tuple(column[muon] for column in (hits.event, hits.energy, hits.eta, hits.phi)),
    )
    event, energy, eta, phi = (np.concatenate(parts) for parts in zip(*layers, strict=True))
    pt, order = energy / np.cosh(eta), np.argsort(event, kind="stable")
    momenta = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta), "E": energy}
    towers = ak.unflatten(ak.zip(momenta)[order], np.bincount(event, minlength=events))
    anti_kt = fastjet.JetDefinition(fastjet.antikt_algorithm, JET_RADIUS)
    found = fastjet.ClusterSequence(towers, anti_kt).inclusive_jets(_MIN_RAW_JET_PT_GEV)
    return _calibrated(*(padded(found[name], np.float64) for name in momenta))


def _towers(
    layer: _Layer, hits: Particles, absorbed: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[NDArray[Any], ...]:
    """The event, energy, eta and phi of each tower above its thresholds."""
    rings, most = len(layer.towers_per_ring), layer.towers_per_ring.max()
    ring = np.searchsorted(layer.eta_edges, hits.eta) - 1
    rows = np.flatnonzero(absorbed & (ring >= 0) & (ring < rings))
    turn = (hits.phi[rows] / (2 * np.pi) + 0.5) % 1
    sector = (turn * layer.towers_per_ring[ring[rows]]).astype(np.int64)
    shape = hits.event.max(initial=0) + 1, rings, most
    struck, tower = np.unique(
        np.ravel_multi_index((hits.event[rows], ring[rows], sector), shape), return_inverse=True
    )
    event, ring, sector = np.unravel_index(struck, shape)
    deposit = np.bincount(tower, hits.energy[rows]).astype(np.float64)
    low, high = layer.eta_edges[ring], layer.eta_edges[ring + 1]
    centre = (low + high) / 2
    # Log-normal, with the deposit as its mean, so that no tower is negative.
    spread = np.sqrt(np.log1p((layer.resolution(deposit, centre) / deposit) ** 2))
    energy = deposit * rng.lognormal(-(spread**2) / 2, spread)
    floor = np.maximum(layer.min_energy_gev, _MIN_SIGNIFICANCE * layer.resolution(energy, centre))
    phi = ((sector + rng.random(len(ring))) / layer.towers_per_ring[ring] - 0.5) * 2 * np.pi
    kept = energy >= floor
    return event[kept], energy[kept], rng.uniform(low, high)[kept], phi[kept]


def _calibrated(px: Column, py: Column, pz: Column, energy: Column) -> Jets:
    present = energy > 0
    pt = np.where(present, np.hypot(px, py), 1)
    eta = np.arcsinh(pz / pt)
    scale = present * np.sqrt(1 + (3 - 0.2 * np.abs(eta)) ** 2 / pt)
    measured = (pt * scale, eta, np.arctan2(py, px), energy * scale)
    pt32, eta32, phi32, energy32 = (column.astype(np.float32) for column in measured)
    jets = Jets(
        present,
        pt32,
        eta32,
        phi32,
        energy32,
        btag=np.zeros_like(present),
        label=np.zeros(present.shape, np.int8),
        flavour=np.full(present.shape, UNKNOWN, np.int8),
        ttbar_mass=np.full(len(present), np.nan, np.float32),
    )
    return jets.at(jets.by_pt())
