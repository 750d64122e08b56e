"""Run the steps that keep the order of values once for each node, after the max."""

from dataclasses import replace

import numpy as np

from l1gnn.backend.network import (
    Combine,
    Domain,
    Linear,
    Masked,
    Network,
    Reduce,
    Relu,
    Requantize,
    Rounding,
    Search,
    Tensor,
    linear,
    lowest_bits,
)


def move_past_max(network: Network) -> Network:
    """`max(f(x))` becomes `f(max(x))` for a bias, a ReLU or a quantizer.

    A self-loop leaves every valid node at least one edge; without, those with none are masked.
    """
    return network.rewrite(_rewrite)


def _rewrite(tensor: Tensor) -> Tensor:
    match tensor:
        case Reduce(combine=Combine.MAX, domain=Domain.NODES, inputs=(_, Search() as graph)):
            if graph.loop:
                return _move(tensor)
            moved = _move(replace(tensor, label=None))
            has_edges = replace(tensor, label=None, width=1, inputs=(graph, graph))
            return Masked(
                label=tensor.label,
                layer=tensor.layer,
                domain=Domain.NODES,
                width=tensor.width,
                inputs=(moved, has_edges),
            )
    return tensor


def _move(largest: Reduce, rounded_by: Requantize | None = None) -> Tensor:
    edges, graph = largest.inputs
    if isinstance(edges, Relu | Requantize):
        inner = replace(largest, label=None, inputs=(edges.inputs[0], graph))
        moved = _move(inner, edges if isinstance(edges, Requantize) else None)
        return replace(
            edges, label=largest.label, layer=largest.layer, domain=Domain.NODES, inputs=(moved,)
        )
    if not isinstance(edges, Linear):
        return largest
    unbiased: Tensor = replace(edges, label=None, bias=np.zeros(edges.width))
    if rounded_by and rounded_by.rounding is Rounding.FLOOR:
        # Bits below both the bias and the output's step decide nothing: compare without them.
        exponents = np.minimum(rounded_by.exponents, lowest_bits(edges.bias)).astype(int).tolist()
        unbiased = replace(
            rounded_by, label=None, inputs=(unbiased,), exponents=tuple(exponents), codes=None
        )
    inner = replace(largest, label=None, inputs=(unbiased, graph))
    return linear(
        [(inner, np.eye(edges.width))], edges.bias, layer=largest.layer, label=largest.label
    )
