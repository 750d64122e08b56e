"""Events as padded tables of jets, with what is known of their origin."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from l1gnn.settings import Selection

# A jet's label: 0 unmatched; the b jet and the two W jets of one top; those of the other.
TOP_LABELS = ((1, 2, 3), (4, 5, 6))
PAPER_SELECTION = Selection(min_pt_gev=25.0, max_abs_eta=2.5)
JETS_OF_TWO_TOPS = 6
PRESELECTED_TAGS = 2

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Jets:
    """Arrays of `[event, place]`, in GeV and radians. A jet keeps the place it has in its file."""

    present: Flags
    pt: Floats
    eta: Floats
    phi: Floats
    energy: Floats
    btag: Flags
    label: NDArray[np.int8]
    flavour: NDArray[np.int8]  # 5, 4 or 0 (light); -1 unless tags may be drawn again from it
    ttbar_mass: Floats  # `[event]`: of the two top quarks; NaN where the file does not say

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, events: slice | NDArray[Any]) -> "Jets":
        return Jets(**{name: array[events] for name, array in vars(self).items()})

    @staticmethod
    def join(parts: Sequence["Jets"]) -> "Jets":
        width = max(part.present.shape[1] for part in parts)
        wide = [part.widened(width) for part in parts]
        names = [field.name for field in fields(Jets)]
        return Jets(*(np.concatenate([getattr(part, name) for part in wide]) for name in names))

    def widened(self, width: int) -> "Jets":
        """The same events with at least `width` places."""
        extra = ((0, 0), (0, max(0, width - self.present.shape[1])))
        return replace(self, **{name: np.pad(array, extra) for name, array in self._per_jet()})

    def at(self, places: NDArray[np.int64]) -> "Jets":
        """The jets at `places[event, :]`, in that order."""
        taken = {name: np.take_along_axis(array, places, 1) for name, array in self._per_jet()}
        return replace(self, **taken)

    def selected(self, cuts: Selection) -> "Jets":
        """Jets that fail the cuts are no longer present. Their labels stay, as losses."""
        passes = (self.pt > cuts.min_pt_gev) & (np.abs(self.eta) < cuts.max_abs_eta)
        return replace(self, present=self.present & passes)

    def without_lost_labels(self) -> "Jets":
        return replace(self, label=self.label * self.present)

    def by_pt(self) -> NDArray[np.int64]:
        """Each event's places by falling pT, the absent last; of equals the earlier first."""
        return np.argsort(np.where(self.present, -self.pt, np.inf), axis=1, kind="stable")

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.asarray(self.present.sum(1))

    @property
    def tags(self) -> NDArray[np.int64]:
        return np.asarray((self.present & self.btag).sum(1))

    @property
    def preselected(self) -> Flags:
        return (self.counts >= JETS_OF_TWO_TOPS) & (self.tags >= PRESELECTED_TAGS)

    @property
    def fully_matched(self) -> Flags:
        return np.asarray((self.truth() >= 0).all(axis=(1, 2)))

    @property
    def has_w(self) -> Flags:
        """Whether both jets of some W are matched."""
        return np.asarray((self.truth()[..., 1:].min(axis=2) >= 0).any(axis=1))

    def truth(self) -> NDArray[np.int64]:
        """`[event, top, (b, W jet, W jet)]`: the place of each matched jet, or -1."""
        found = self.label[:, None, None, :] == np.array(TOP_LABELS)[:, :, None]
        return np.where(found.any(-1), found.argmax(-1), -1)

    def momenta(self) -> NDArray[np.float64]:
        """`[event, place, (E, px, py, pz)]`."""
        pt, phi = self.pt.astype(np.float64), self.phi.astype(np.float64)
        parts = self.energy, pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(self.eta)
        return np.stack(parts, axis=-1)

    def _per_jet(self) -> list[tuple[str, Any]]:
        return [(name, array) for name, array in vars(self).items() if array.ndim == 2]


def mass(momenta: NDArray[np.float64]) -> NDArray[np.float64]:
    """The invariant mass of four-momenta `[..., (E, px, py, pz)]`."""
    squares = np.square(momenta)
    return np.asarray(np.sqrt(np.maximum(squares[..., 0] - squares[..., 1:].sum(-1), 0)))


def energy_of(pt: Floats, eta: Floats, jet_mass: Floats) -> Floats:
    """A negative mass stands, as in ROOT, for a momentum a little above the energy."""
    momentum = pt.astype(np.float64) * np.cosh(eta.astype(np.float64))
    squared = momentum**2 + jet_mass * np.abs(jet_mass)
    return np.asarray(np.sqrt(np.maximum(squared, 0)), np.float32)


def padded(lists: ak.Array, dtype: Any) -> NDArray[Any]:
    """A list for each event as rows of one width, which is at least 1."""
    counts = np.asarray(ak.num(lists))
    rows = np.zeros((len(counts), counts.max(initial=1)), dtype)
    rows[np.arange(rows.shape[1]) < counts[:, None]] = np.asarray(ak.flatten(lists))
    return rows
