"""Counts on an event's tracks: two simple triggers, and the edges of uncapped graphs."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from l1gnn.data.level1.track_word import decode
from l1gnn.data.tracks import Tracks

_VERTEX_RADIUS_MM, _VERTEX_BEYOND_MM, _DISPLACED_D0_MM = 0.9, 10.0, 2.0
QUANTITIES = {"x", "y", "z", "d0"}
CUTS = {
    "vertex_tracks": f"tracks within {_VERTEX_RADIUS_MM} mm, beyond {_VERTEX_BEYOND_MM:g} mm",
    "displaced_tracks": f"tracks with |d0| > {_DISPLACED_D0_MM:g} mm",
}
# Level-1 tracks have no vertex to count at, so the best of these takes that cut's place.
_D0_MM, _PT_GEV = (1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30), (2, 2.5, 3, 4, 5, 6, 8, 10)
RIVAL_CUTS = {
    f"d0_{d0:g}mm_pt_{pt:g}gev": f"tracks with |d0| > {d0:g} mm and pT > {pt:g} GeV"
    for d0 in _D0_MM
    for pt in _PT_GEV
}
DESCRIPTIONS = CUTS | RIVAL_CUTS


def counting_cuts(tracks: Tracks) -> dict[str, NDArray[np.uint16]]:
    """Each event's count for each of `CUTS`; on track words, for each that they allow."""
    if "word" in tracks.columns:
        return _on_words(tracks)
    far = tracks.select(tracks.quantity("dt") > _VERTEX_BEYOND_MM)
    at_vertex = np.zeros(len(tracks), np.int64)
    np.maximum.at(at_vertex, far.event, _neighbours(far, _VERTEX_RADIUS_MM) + 1)
    displaced = tracks.select(np.abs(tracks.columns["d0"]) > _DISPLACED_D0_MM).counts
    counts = np.minimum([at_vertex, displaced], np.iinfo(np.uint16).max).astype(np.uint16)
    return dict(zip(CUTS, counts, strict=True))


def _on_words(tracks: Tracks) -> dict[str, NDArray[np.uint16]]:
    found = decode(tracks.columns["word"], tracks.columns["link"])
    bins = np.zeros((len(tracks), len(_D0_MM) + 1, len(_PT_GEV) + 1), np.uint16)
    places = np.searchsorted(_D0_MM, np.abs(found["d0"])), np.searchsorted(_PT_GEV, found["pt"])
    np.add.at(bins, (tracks.event, *places), np.uint16(1))
    above = bins[:, ::-1, ::-1].cumsum(1, np.uint16).cumsum(2, np.uint16)[:, ::-1, ::-1]
    counts = dict(zip(RIVAL_CUTS, above[:, 1:, 1:].reshape(len(tracks), -1).T, strict=True))
    return counts | {"displaced_tracks": above[:, 1 + _D0_MM.index(_DISPLACED_D0_MM), 0]}


def radius_edges(tracks: Tracks, radius_mm: float) -> NDArray[np.int64]:
    """Each event's directed edges, without self-loops."""
    return np.bincount(tracks.event, _neighbours(tracks, radius_mm), len(tracks)).astype(np.int64)


def nearest_neighbour_edges(tracks: Tracks, neighbours: int) -> NDArray[np.int64]:
    return tracks.counts * np.clip(tracks.counts - 1, 0, neighbours)


def _neighbours(tracks: Tracks, radius_mm: float) -> NDArray[np.int64]:
    """One tree serves all events, since a fourth coordinate keeps them apart."""
    points = np.column_stack(
        [*(tracks.columns[axis] for axis in "xyz"), tracks.event * 2 * radius_mm]
    )
    found = cKDTree(points).query_ball_point(points, radius_mm, return_length=True)
    return np.asarray(found, np.int64) - 1
