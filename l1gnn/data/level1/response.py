"""What Level-1 tracking makes of true tracks: acceptance, efficiency, resolution and fakes."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from l1gnn.data.tracks import Tracks, place_in_event
from l1gnn.settings import Settings

MEASURED = ("pt", "eta", "phi", "d0", "z0", "charge")
TRUTH = {*MEASURED, "x", "y"}
_FAKE_Z0_MM = 150.0
_GOLDEN = 0x9E3779B97F4A7C15

DisplacedMm = Annotated[float, Field(ge=0.1, le=150)]  # the |d0| from which a track is displaced
Keys = NDArray[np.uint64]


class Response(Settings):
    """Efficiency falls linearly, from the beam to `far_efficiency` at the largest radius."""

    min_pt_gev: float = Field(default=2.0, gt=0)
    max_abs_eta: float = Field(default=2.4, gt=0)
    max_radius_mm: float = Field(default=500.0, gt=0)
    max_abs_d0_mm: float = Field(default=100.0, gt=0)
    efficiency: float = Field(default=1.0, ge=0, le=1)
    far_efficiency: float | None = Field(default=None, ge=0, le=1)
    d0_sigma_mm: float = Field(default=0.5, ge=0)
    z0_sigma_mm: float = Field(default=1.5, ge=0)
    pt_sigma: float = Field(default=0.02, ge=0, le=0.5)
    phi_sigma: float = Field(default=0.0, ge=0)
    eta_sigma: float = Field(default=0.0, ge=0)
    fakes: float = Field(default=0.0, ge=0, le=1000)
    seed: int = Field(default=0, ge=0, lt=2**32)

    def __call__(self, true: Tracks) -> Tracks:
        """Chance is drawn from each track's own values, so an event always gives the same."""
        keys = np.full(len(true.event), self.seed, np.uint64)
        for name in ("pt", "phi", "z0"):
            keys = _mixed(keys + true.columns[name].view(np.uint32))
        found = Tracks(self._smeared(true, keys), true.counts)
        reach = true.quantity("dt") / self.max_radius_mm
        far = self.efficiency if self.far_efficiency is None else self.far_efficiency
        found = found.select(
            (reach < 1)
            & (np.abs(true.columns["d0"]) < self.max_abs_d0_mm)
            & (_uniform(keys, 0) < self.efficiency + (far - self.efficiency) * reach)
            & (found.columns["pt"] > self.min_pt_gev)
            & (np.abs(found.columns["eta"]) < self.max_abs_eta)
        )
        if not self.fakes:
            return found
        event_keys = np.full(len(true), self.seed, np.uint64)
        np.add.at(event_keys, true.event, keys)
        return _shuffled_together(found, self._fakes(_mixed(event_keys)))

    def _smeared(self, true: Tracks, keys: Keys) -> dict[str, NDArray[np.float32]]:
        from scipy.special import ndtri

        def error(draw: int, sigma: float) -> Any:
            return sigma and (sigma * ndtri(_uniform(keys, draw))).astype(np.float32)

        columns = {name: true.columns[name] for name in MEASURED}
        sigmas = {"d0": self.d0_sigma_mm, "z0": self.z0_sigma_mm}
        sigmas |= {"phi": self.phi_sigma, "eta": self.eta_sigma}
        for draw, (name, sigma) in enumerate(sigmas.items(), 2):
            columns[name] = columns[name] + error(draw, sigma)
        return columns | {"pt": columns["pt"] * (1 + error(1, self.pt_sigma))}

    def _fakes(self, event_keys: Keys) -> Tracks:
        """Chance alignments of stubs: flat in every helix parameter."""
        from scipy.stats import poisson

        counts = poisson.ppf(_uniform(event_keys, 0), self.fakes).astype(np.int64)
        keys = _mixed(np.repeat(event_keys, counts) + place_in_event(counts).astype(np.uint64))
        curvature, eta, phi, d0, z0 = (2 * _uniform(keys, draw) - 1 for draw in range(5))
        columns = {
            "pt": self.min_pt_gev / np.abs(curvature),
            "eta": eta * self.max_abs_eta,
            "phi": phi * np.pi,
            "d0": d0 * self.max_abs_d0_mm,
            "z0": z0 * _FAKE_Z0_MM,
            "charge": np.sign(curvature),
        }
        return Tracks({name: each.astype(np.float32) for name, each in columns.items()}, counts)


def _mixed(keys: Keys) -> Keys:
    """The finaliser of SplitMix64."""
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> 31, np.uint64)


def _uniform(keys: Keys, draw: int) -> NDArray[np.float64]:
    """Each key's number `draw`, strictly between 0 and 1."""
    return ((_mixed(keys + np.uint64((draw + 1) * _GOLDEN % 2**64)) >> 12) + 0.5) * 2.0**-52


def _shuffled_together(real: Tracks, fakes: Tracks) -> Tracks:
    """Else fakes would come last on their links, and be the first to go when an event overflows."""
    columns = {name: np.r_[real.columns[name], fakes.columns[name]] for name in MEASURED}
    chance = _mixed(columns["phi"].view(np.uint32).astype(np.uint64))
    order = np.lexsort((chance, np.r_[real.event, fakes.event]))
    return Tracks({name: x[order] for name, x in columns.items()}, real.counts + fakes.counts)
