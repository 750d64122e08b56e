"""Operators on all pairs and all triplets of an event's nodes.

Both are listed round a ring of places, so each slot is the same few steps on from every node.
"""

from functools import cache
from itertools import combinations

import numpy as np

from l1gnn.ops.base import Operator, Tensor
from l1gnn.ops.radius_graph import NO_NEIGHBOUR

MEMBERS = 3


def edge_sources(capacity: int) -> Tensor:
    """`[node, slot]`: the place that each edge comes from."""
    return (np.arange(capacity)[:, None] + np.arange(1, capacity)) % capacity


@cache
def triplet_members(capacity: int) -> Tensor:
    """`[node, slot, member]`: places. A slot holds one shape of triplet, turned round the ring."""
    shapes = [
        (0, a, b)
        for a, b in combinations(range(1, capacity), 2)
        if (a, b) <= min((b - a, capacity - a), (capacity - b, capacity - b + a))
    ]
    return np.asarray((np.arange(capacity)[:, None, None] + np.array(shapes)) % capacity)


def repeated_triplets(capacity: int) -> Tensor:
    """`[node, slot]`: where an evenly spaced triplet comes round for the second or third time."""
    members = triplet_members(capacity)
    even = (members[0] * MEMBERS == np.arange(MEMBERS) * capacity).all(axis=-1)
    return np.asarray(even & (members[..., -1] < members[..., 0]))


def side_edges(capacity: int, source: int, target: int) -> Tensor:
    """`[node, slot]`: the edge between two members of each triplet, counted through all nodes."""
    members = triplet_members(capacity)
    start, end = members[..., source], members[..., target]
    return np.asarray(end * (capacity - 1) + (start - end - 1) % capacity)


class Places(Operator):
    """Each node's place in its frame."""

    @staticmethod
    def compute(valid: Tensor) -> Tensor:
        return np.broadcast_to(np.arange(valid.shape[1])[:, None], (*valid.shape, 1))


class CompleteGraph(Operator):
    """For each valid node, every other one."""

    @staticmethod
    def compute(valid: Tensor) -> Tensor:
        sources, valid = edge_sources(valid.shape[1]), valid != 0
        return np.where(valid[..., None] & valid[:, sources], sources, NO_NEIGHBOUR)


class Triplets(Operator):
    """Every set of three valid nodes, once."""

    @staticmethod
    def compute(valid: Tensor) -> Tensor:
        members = triplet_members(valid.shape[1])
        present = (valid != 0)[:, members].all(axis=-1) & ~repeated_triplets(valid.shape[1])
        return np.where(present, members[..., 0], NO_NEIGHBOUR)


class GatherMembers(Operator):
    """For each triplet, the row of one of its members."""

    attributes = {"member": "i"}

    @staticmethod
    def compute(nodes: Tensor, triplets: Tensor, *, member: int) -> Tensor:
        rows = nodes[:, triplet_members(nodes.shape[1])[..., member]]
        return np.where(triplets[..., None] >= 0, rows, 0)


class GatherSides(Operator):
    """For each triplet, the row of the edge from one of its members to another."""

    attributes = {"source": "i", "target": "i"}

    @staticmethod
    def compute(edges: Tensor, triplets: Tensor, *, source: int, target: int) -> Tensor:
        events, capacity, _, columns = edges.shape
        rows = edges.reshape(events, -1, columns)[:, side_edges(capacity, source, target)]
        return np.where(triplets[..., None] >= 0, rows, 0)
