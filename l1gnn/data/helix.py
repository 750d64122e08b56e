"""Charged particles as helices in the solenoid's field, with Delphes' conventions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64]


@dataclass(frozen=True)
class Solenoid:
    """A cylinder of uniform field."""

    field_tesla: float
    radius_mm: float
    half_length_mm: float


CMS = Solenoid(field_tesla=3.8, radius_mm=1160.0, half_length_mm=3000.0)
_GEV_PER_TESLA_MM = 0.299792458e-3


def inside_tracker(x: Column, y: Column, z: Column, solenoid: Solenoid = CMS) -> NDArray[np.bool_]:
    """Whether a particle born here leaves a track."""
    return (np.hypot(x, y) < solenoid.radius_mm) & (np.abs(z) < solenoid.half_length_mm)


def propagate(
    *,
    pt: Column,
    eta: Column,
    phi: Column,
    charge: Column,
    x: Column,
    y: Column,
    z: Column,
    solenoid: Solenoid = CMS,
) -> dict[str, Column]:
    """Track parameters from the momentum at, and the place of, each particle's birth.

    `phi`, `d0` and `z0` hold at the closest approach to the beam line; `eta_outer` and
    `phi_outer` give the point where the helix leaves the tracker.
    """
    sign = np.sign(charge)
    radius = pt / (_GEV_PER_TESLA_MM * solenoid.field_tesla * np.abs(charge))
    centre_x, centre_y = x + sign * radius * np.sin(phi), y - sign * radius * np.cos(phi)
    centre = np.hypot(centre_x, centre_y)
    z_per_radian = radius * np.sinh(eta)

    phi_closest = np.arctan2(sign * centre_x, -sign * centre_y)
    turn_to_closest = sign * ((phi - phi_closest + np.pi) % (2 * np.pi) - np.pi)
    cosine = (centre**2 + radius**2 - solenoid.radius_mm**2) / (2 * centre * radius)
    with np.errstate(divide="ignore", invalid="ignore"):  # a track may miss the barrel or the cap
        turn_to_barrel = turn_to_closest + np.arccos(cosine)
        turn_to_cap = np.abs((np.copysign(solenoid.half_length_mm, eta) - z) / z_per_radian)
    turn = np.fmin(turn_to_barrel, turn_to_cap)

    outer_x = centre_x - sign * radius * np.sin(phi - sign * turn)
    outer_y = centre_y + sign * radius * np.cos(phi - sign * turn)
    return {
        "p": pt * np.cosh(eta),
        "phi": phi_closest,
        "d0": sign * (centre - radius),
        "z0": z + z_per_radian * turn_to_closest,
        "eta_outer": np.arcsinh((z + z_per_radian * turn) / np.hypot(outer_x, outer_y)),
        "phi_outer": np.arctan2(outer_y, outer_x),
    }
