"""The classic baseline: the assignment whose masses best suit two equal tops and two W bosons."""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from l1gnn.data.jets.events import JETS_OF_TWO_TOPS, PRESELECTED_TAGS, Jets, mass
from l1gnn.data.jets.tops import NO_JET, Tops

W_MASS_GEV, W_WIDTH_GEV, TOP_DIFFERENCE_GEV = 81.3, 12.3, 26.3
MOST_JETS = 14  # the hardest; assignments grow with the fourth power of their number
_BLOCK_ASSIGNMENTS = 1_000_000


def chi_squared_tops(jets: Jets) -> Tops:
    """Both b jets must be tagged, so an event with fewer than two tags has no candidate."""
    order = jets.by_pt()[:, :MOST_JETS]
    hardest = jets.at(order)
    tagged_first = np.argsort(~(hardest.btag & hardest.present), axis=1, kind="stable")
    order, momenta = np.take_along_axis(order, tagged_first, 1), hardest.at(tagged_first).momenta()
    places = np.full((len(jets), 2, 3), NO_JET)
    shapes = np.stack([hardest.counts, hardest.tags], axis=1)
    for count, tags in np.unique(shapes, axis=0).tolist():
        if count >= JETS_OF_TWO_TOPS and tags >= PRESELECTED_TAGS:
            tops, pairs = _assignments(count, tags)
            events = np.flatnonzero((shapes == (count, tags)).all(axis=1))
            for block in np.array_split(events, 1 + len(events) * len(pairs) // _BLOCK_ASSIGNMENTS):
                best = tops[pairs[_chi_squared(momenta[block], tops, pairs).argmin(axis=1)]]
                places[block] = order[block[:, None, None], best]
    return Tops(places)


@cache
def _assignments(count: int, tags: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each possible top as (b, W jet, W jet), and each pair of those that shares no jet."""
    pairs = list(combinations(range(count), 2))
    tops = np.array([(b, *w) for b in range(tags) for w in pairs if b not in w])
    jets = (1 << tops).sum(axis=1)
    return tops, np.argwhere(np.triu(jets[:, None] & jets == 0))


def _chi_squared(
    momenta: NDArray[np.float64], tops: NDArray[np.int64], pairs: NDArray[np.int64]
) -> NDArray[np.float64]:
    w = momenta[:, tops[:, 1]] + momenta[:, tops[:, 2]]
    top_mass, w_term = mass(w + momenta[:, tops[:, 0]]), ((mass(w) - W_MASS_GEV) / W_WIDTH_GEV) ** 2
    one, other = pairs.T
    difference = (top_mass[:, one] - top_mass[:, other]) / TOP_DIFFERENCE_GEV
    return np.asarray(difference**2 + w_term[:, one] + w_term[:, other])
