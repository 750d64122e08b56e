"""Events as flat columns of tracks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

# What every track file holds, in GeV, mm and radians, with its Delphes branch.
DELPHES_BRANCHES = {
    "pt": "Track.PT",
    "p": "Track.P",
    "eta": "Track.Eta",
    "phi": "Track.Phi",
    "x": "Track.X",
    "y": "Track.Y",
    "z": "Track.Z",
    "d0": "Track.D0",
    "z0": "Track.DZ",
    "eta_outer": "Track.EtaOuter",
    "phi_outer": "Track.PhiOuter",
    "charge": "Track.Charge",
}
UNITS = dict.fromkeys(DELPHES_BRANCHES, "") | dict.fromkeys(("pt", "p"), "GeV")
UNITS |= dict.fromkeys(("x", "y", "z", "d0", "z0"), "mm") | {"phi": "rad", "phi_outer": "rad"}


@dataclass(frozen=True)
class Tracks:
    """The tracks of consecutive events; event `i` owns the next `counts[i]` rows of each column."""

    columns: Mapping[str, NDArray[Any]]
    counts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def event(self) -> NDArray[np.int64]:
        """The event that each track belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    def quantity(self, name: str) -> NDArray[np.float32]:
        """A stored column, or `dt`: the production point's distance from the beam line."""
        if name == "dt":
            return np.asarray(np.hypot(self.columns["x"], self.columns["y"]))
        return self.columns[name]

    def select(self, keep: NDArray[np.bool_]) -> "Tracks":
        """The same events with only the tracks that `keep` marks."""
        rows = np.flatnonzero(keep)
        counts = np.diff(np.searchsorted(rows, np.cumsum(self.counts)), prepend=0)
        return Tracks({name: x.take(rows, axis=0) for name, x in self.columns.items()}, counts)


def stored_columns(quantities: set[str]) -> list[str]:
    """The columns that a file must hold to give these quantities."""
    return sorted(quantities - {"dt"} | ({"x", "y"} if "dt" in quantities else set()))


def place_in_event(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """0, 1, 2... for the rows of each event in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
