"""The operator that finds each node's neighbours."""

import numpy as np

from l1gnn.ops.base import Operator, Tensor

NO_NEIGHBOUR = -1
SEARCHES = ("window", "all_pairs")


def window_offsets(neighbours: int) -> list[int]:
    """How many places from its node each slot of a window looks: 0, -1, +1, -2, +2..."""
    return [-(slot + 1) // 2 if slot % 2 else slot // 2 for slot in range(neighbours + 1)]


class RadiusGraph(Operator):
    """For each node, itself and up to `neighbours` others that lie within the radius."""

    attributes = {"radius": "f", "search": "s", "neighbours": "i"}

    @staticmethod
    def compute(
        positions: Tensor, valid: Tensor, *, radius: float, search: str, neighbours: int
    ) -> Tensor:
        # Squares of float32 values are exact in float64, and NaN is near nothing.
        points = np.where(valid[..., None] != 0, positions.astype(np.float64), np.nan)
        limit = float(np.float32(radius)) ** 2
        if search == "window":
            return _window(points, limit, neighbours)
        return np.stack([_all_pairs(event, limit, neighbours) for event in points])


def _window(points: Tensor, limit: float, neighbours: int) -> Tensor:
    events, places, _ = points.shape
    slots = np.full((events, places, neighbours + 1), NO_NEIGHBOUR)
    for slot, offset in enumerate(window_offsets(neighbours)):
        start, stop = max(0, -offset), min(places, places - offset)
        if start < stop:
            apart = points[:, start:stop] - points[:, start + offset : stop + offset]
            near = np.einsum("epd,epd->ep", apart, apart) <= limit
            slots[:, start:stop, slot] = np.where(near, np.arange(start, stop) + offset, -1)
    return slots


def _all_pairs(points: Tensor, limit: float, neighbours: int) -> Tensor:
    slots = np.full((len(points), neighbours + 1), NO_NEIGHBOUR)
    present = np.flatnonzero(~np.isnan(points[:, 0]))
    near = np.asarray(sum((axis[:, None] - axis) ** 2 for axis in points[present].T)) <= limit
    slots[present, 0] = np.where(near.diagonal(), present, NO_NEIGHBOUR)
    np.fill_diagonal(near, False)
    slot = near.cumsum(axis=1)
    node, other = np.nonzero(near & (slot <= neighbours))
    slots[present[node], slot[node, other]] = present[other]
    return slots
