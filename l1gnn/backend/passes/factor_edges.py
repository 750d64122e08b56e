"""Multiply by a first layer's weights once for each node, not for each edge or hyperedge."""

from collections import defaultdict
from functools import partial

import numpy as np

from l1gnn.backend.network import (
    FROM_EVENT,
    Array,
    Domain,
    End,
    Gather,
    Linear,
    Network,
    Search,
    Tensor,
    linear,
)

Terms = list[tuple[Tensor, Array]]
_PRODUCT_GROWTH = 1.75  # a product's column has about so many times the bits of its input's


def factor_edges(network: Network, *, spare_memory: bool = False) -> Network:
    """`gather(x) @ W` becomes `gather(x @ W)`; each edge or hyperedge then only adds its parts.

    To `spare_memory`, what is fetched from a table stays `x` wherever that is the narrower.
    """
    return network.rewrite(partial(_factor, spare_memory))


def _factor(spare_memory: bool, tensor: Tensor) -> Tensor:
    if not isinstance(tensor, Linear) or not tensor.domain.graph:
        return tensor
    own: Terms = []
    by_end: dict[End, Terms] = defaultdict(list)
    for source, weight in zip(tensor.inputs, tensor.weights, strict=True):
        if isinstance(source, Gather) and not source.inputs[0].domain.graph:
            by_end[source.end].append((source.inputs[0], weight))
            graph = source.inputs[1]
        else:
            own.append((source, weight))
    if spare_memory and "source" in by_end and isinstance(graph, Search) and not graph.in_window:
        fetched = sum(np.count_nonzero(weight.any(axis=1)) for _, weight in by_end["source"])
        if fetched < _PRODUCT_GROWTH * tensor.width:
            own += [
                (_gather(rows, "source", graph), weight) for rows, weight in by_end.pop("source")
            ]
    products = sum(np.count_nonzero(w, axis=0) for terms in by_end.values() for _, w in terms)
    if np.max(products) <= len(by_end):
        return tensor

    identity, bias = np.eye(tensor.width), tensor.bias
    parts = _per_node(tensor, {end: by_end[end] for end in by_end if end != FROM_EVENT})
    if FROM_EVENT in by_end:
        per_event = linear(by_end[FROM_EVENT], bias, layer=tensor.layer)
        parts[FROM_EVENT], bias = (per_event, identity), 0 * bias
    if "target" in parts:
        # All that a node's edges share is added once. The event's part comes late, and so joins
        # in a step of its own, which keeps the other end's gather from waiting for it.
        shared = [parts["target"]]
        if FROM_EVENT in parts:
            spread = _gather(parts.pop(FROM_EVENT)[0], FROM_EVENT)
            shared.append((spread, identity))
        parts["target"], bias = (linear(shared, bias, layer=tensor.layer), identity), 0 * bias
    own += [(_gather(rows, end, graph), picks) for end, (rows, picks) in parts.items()]
    return linear(own, bias, layer=tensor.layer, label=tensor.label)


def _per_node(tensor: Linear, by_end: dict[End, Terms]) -> dict[End, tuple[Tensor, Array]]:
    """One product with all ends' parts side by side, so that they share partial sums.

    Gives each end that product and the matrix that picks its part; equal parts are made once.
    """
    keys = {end: tuple((x, w.tobytes()) for x, w in terms) for end, terms in by_end.items()}
    distinct = {key: by_end[end] for end, key in keys.items()}
    if not distinct:
        return {}
    blocks = np.split(np.eye(len(distinct) * tensor.width), len(distinct))
    place = dict(zip(distinct, blocks, strict=True))
    terms = [(x, weight @ place[key]) for key, each in distinct.items() for x, weight in each]
    product = linear(terms, 0, layer=tensor.layer)
    return {end: (product, place[key].T) for end, key in keys.items()}


def _gather(rows: Tensor, end: End, *graph: Tensor) -> Gather:
    domain, inputs = graph[0].domain if graph else Domain.NODES, (rows, *graph)
    return Gather(
        label=None, layer=rows.layer, domain=domain, width=rows.width, inputs=inputs, end=end
    )
