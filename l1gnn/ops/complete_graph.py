"""Operators on all pairs, triplets and quadruplets of an event's nodes.

All are listed round a ring of places, so each slot is the same few steps on from every node.
"""

from functools import cache
from itertools import combinations

import numpy as np

from l1gnn.ops.base import Operator, Tensor
from l1gnn.ops.events import kept
from l1gnn.ops.searches import NO_NEIGHBOUR

MEMBERS = 3


def edge_sources(capacity: int) -> Tensor:
    """`[node, slot]`: the place that each edge comes from."""
    return (np.arange(capacity)[:, None] + np.arange(1, capacity)) % capacity


def _turns(shape: tuple[int, ...], capacity: int) -> list[tuple[int, ...]]:
    """The shape as each of its members sees it."""
    return [tuple(sorted((place - first) % capacity for place in shape)) for first in shape]


@cache
def hyperedge_members(capacity: int, order: int = MEMBERS) -> Tensor:
    """`[node, slot, member]`: places. A slot holds one shape of set, turned round the ring."""
    shapes = ((0, *others) for others in combinations(range(1, capacity), order - 1))
    distinct = [shape for shape in shapes if shape == min(_turns(shape, capacity))]
    return np.asarray((np.arange(capacity)[:, None, None] + np.array(distinct)) % capacity)


@cache
def distinct_turns(capacity: int, order: int) -> Tensor:
    """`[slot]`: after how many nodes a symmetric shape starts to repeat itself."""
    shapes = map(tuple, hyperedge_members(capacity, order)[0].tolist())
    return np.array([capacity // _turns(shape, capacity).count(shape) for shape in shapes])


@cache
def side_edges(capacity: int, source: int, target: int) -> Tensor:
    """`[node, slot]`: the edge between two members of each triplet, counted through all nodes."""
    members = hyperedge_members(capacity)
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


def _hyperedges(valid: Tensor, order: int) -> Tensor:
    members = hyperedge_members(valid.shape[1], order)
    is_new = members[..., 0] < distinct_turns(valid.shape[1], order)
    return np.where((valid != 0).T[members.T].all(axis=0).T & is_new, members[..., 0], NO_NEIGHBOUR)


class Triplets(Operator):
    """Every set of three valid nodes, once."""

    @staticmethod
    def compute(valid: Tensor) -> Tensor:
        return _hyperedges(valid, 3)


class Quadruplets(Operator):
    """Every set of four valid nodes, once."""

    @staticmethod
    def compute(valid: Tensor) -> Tensor:
        return _hyperedges(valid, 4)


def at_places(nodes: Tensor, places: Tensor) -> Tensor:
    """`nodes[:, places]`, with events innermost in memory."""
    return np.asarray(nodes.T.take(places.T, axis=1).T)


def at_sides(edges: Tensor, source: int, target: int) -> Tensor:
    events, capacity, slots, columns = edges.shape
    node, slot = np.divmod(side_edges(capacity, source, target), slots)
    return at_places(edges.reshape(events, -1, columns, order="F"), slot * capacity + node)


class GatherMembers(Operator):
    """For each set of `order` nodes, the row of one of its members."""

    attributes = {"member": "i", "order": "i"}
    defaults = {"order": MEMBERS}

    @staticmethod
    def compute(nodes: Tensor, sets: Tensor, *, member: int, order: int = MEMBERS) -> Tensor:
        places = hyperedge_members(nodes.shape[1], order)[..., member]
        return kept(at_places(nodes, places), sets >= 0)


class GatherSides(Operator):
    """For each triplet, the row of the edge from one of its members to another."""

    attributes = {"source": "i", "target": "i"}

    @staticmethod
    def compute(edges: Tensor, triplets: Tensor, *, source: int, target: int) -> Tensor:
        return kept(at_sides(edges, source, target), triplets >= 0)
