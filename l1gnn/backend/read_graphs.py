"""Handlers of the operators that order, connect, gather and reduce rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from l1gnn.backend import network as net
from l1gnn.backend.network import ENDS, FROM_EVENT, Combine, Domain, Tensor
from l1gnn.backend.reading import Reader
from l1gnn.ops.complete_graph import MEMBERS, triplet_members
from l1gnn.ops.radius_graph import SEARCHES

_MAX_DIMENSIONS = 4
_MAX_COMPLETE_NODES = 16  # a ring's taps are bytes


def _sort(reader: Reader) -> Tensor:
    if reader.mask or reader.node.inputs[1] != reader.valid_input:
        reader.refuse("must be the only SortNodes, and take the model's valid input")
    reader.mask = reader.node.outputs[1]
    source = reader.tensor(0, Domain.ARRIVALS)
    keys = tuple(reader.columns("keys", source))
    descending = tuple(map(bool, reader.attribute("descending")))
    if len(descending) != len(keys):
        reader.refuse("needs a direction for each key")
    return reader.make(net.Sorted, source, domain=Domain.NODES, keys=keys, descending=descending)


def _places(reader: Reader) -> Tensor:
    reader.check_mask(0)
    return reader.make(net.Places, domain=Domain.NODES, width=1)


def _only_graph(reader: Reader, graph: net.Graph) -> Tensor:
    if reader.graphs.setdefault(graph.domain, graph) is not graph:
        reader.refuse("is a second graph; a model may have one")
    return graph


def _radius_graph(reader: Reader) -> Tensor:
    reader.check_mask(1)
    positions = reader.tensor(0, Domain.NODES)
    radius, search, neighbours = map(reader.attribute, ("radius", "search", "neighbours"))
    if search not in SEARCHES or not 0 <= radius < np.inf or positions.width > _MAX_DIMENSIONS:
        reader.refuse(f"needs a search among {SEARCHES}, a radius, and 1 to 4 coordinates")
    if neighbours < 1 or (search == "window" and neighbours % 2):
        reader.refuse("needs one neighbour or more, and an even number for a window")
    rule = {"radius": radius, "search": search, "slots": neighbours + 1}
    graph = reader.make(net.RadiusGraph, positions, domain=Domain.EDGES, width=1, **rule)
    return _only_graph(reader, graph)


def _complete(domain: Domain, reader: Reader) -> Tensor:
    reader.check_mask(0)
    if not MEMBERS <= (nodes := reader.capacity) <= _MAX_COMPLETE_NODES:
        reader.refuse(f"needs a capacity from {MEMBERS} to {_MAX_COMPLETE_NODES}, not {nodes}")
    slots = nodes - 1 if domain is Domain.EDGES else triplet_members(nodes).shape[1]
    return _only_graph(reader, reader.make(net.Graph, domain=domain, width=1, slots=slots))


def _gather_nodes(reader: Reader) -> Tensor:
    if (end := reader.attribute("end")) not in ENDS:
        reader.refuse(f"needs an end among {ENDS}")
    nodes, graph = reader.tensor(0, Domain.NODES), reader.graph_input(Domain.EDGES)
    return reader.make(net.Gather, nodes, graph, domain=Domain.EDGES, end=end)


def _gather_for_triplets(origin: Domain, roles: tuple[str, ...], reader: Reader) -> Tensor:
    end = tuple(map(reader.attribute, roles))
    if len(set(end) & set(range(MEMBERS))) < len(end):
        reader.refuse(f"needs {' and '.join(roles)} from 0 to {MEMBERS - 1}, and not alike")
    rows, triplets = reader.tensor(0, origin), reader.graph_input(Domain.TRIPLETS)
    if origin is Domain.EDGES and isinstance(reader.graphs[origin], net.RadiusGraph):
        reader.refuse("needs the edges of a CompleteGraph")
    return reader.make(net.Gather, rows, triplets, domain=Domain.TRIPLETS, end=end)


def _broadcast(reader: Reader) -> Tensor:
    row, mask = reader.tensor(0, Domain.EVENT), reader.tensors.get(reader.node.inputs[1])
    domain = mask.domain if mask else Domain.NODES
    return reader.make(net.Gather, row, *reader.masking(domain), domain=domain, end=FROM_EVENT)


def _per_node(kind: type[net.Reduce], reader: Reader, **rule: Any) -> Tensor:
    edges, graph = reader.tensor(0, Domain.EDGES), reader.graph_input(Domain.EDGES)
    return reader.make(kind, edges, graph, domain=Domain.NODES, terms=graph.slots, **rule)


def _per_event(kind: type[net.Reduce], reader: Reader, **rule: Any) -> Tensor:
    rows = reader.tensor(0)
    if rows.domain in (Domain.EVENT, Domain.ARRIVALS):
        reader.refuse(f"needs rows of nodes, edges or triplets, not of {rows.domain.value}")
    graphs = reader.masking(rows.domain)
    terms = reader.capacity * (graphs[0].slots if graphs else 1)
    return reader.make(kind, rows, *graphs, domain=Domain.EVENT, terms=terms, **rule)


def _global_mean(reader: Reader) -> Tensor:
    divisor, exponent = reader.attribute("divisor"), reader.attribute("exponent")
    if divisor < 1:
        reader.refuse("needs a divisor of 1 or more")
    reader.tensor(0, Domain.NODES)
    return _per_event(net.Mean, reader, divisor=divisor, exponent=exponent)


HANDLERS: dict[str, Callable[[Reader], Tensor]] = {
    "AggregateMax": partial(_per_node, net.Reduce, combine=Combine.MAX),
    "AggregateMean": lambda r: _per_node(net.Mean, r, divisor=1, exponent=r.attribute("exponent")),
    "Broadcast": _broadcast,
    "CompleteGraph": partial(_complete, Domain.EDGES),
    "GatherMembers": partial(_gather_for_triplets, Domain.NODES, ("member",)),
    "GatherNodes": _gather_nodes,
    "GatherSides": partial(_gather_for_triplets, Domain.EDGES, ("source", "target")),
    "GlobalBest": partial(_per_event, net.Reduce, combine=Combine.BEST),
    "GlobalMax": partial(_per_event, net.Reduce, combine=Combine.MAX),
    "GlobalMean": _global_mean,
    "GlobalSum": partial(_per_event, net.Reduce, combine=Combine.SUM),
    "Places": _places,
    "RadiusGraph": _radius_graph,
    "SortNodes": _sort,
    "Triplets": partial(_complete, Domain.TRIPLETS),
}
