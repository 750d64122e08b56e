"""Ties nets to the reference's tensors: for their names, and for the verifier's look inside."""

from collections.abc import Sequence

import numpy as np

from l1gnn.backend.blocks import Column
from l1gnn.backend.frontend import identifier
from l1gnn.backend.network import Domain, Graph, Linear, Requantize, Rounding, Tensor
from l1gnn.design import Expected

Terms = tuple[tuple[str, int, float], ...]


def label_nets(tensor: Tensor, columns: Sequence[Column], order: int) -> None:
    if tensor.domain is Domain.ARRIVALS:
        return
    for index, column in enumerate(columns):
        net = column.value.net
        if not (net.is_constant or net.probe or column.end) and (found := _sum(tensor, index)):
            what = f"'{tensor.label}'" if tensor.label else f"a sum on {tensor.domain.name}"
            net.name = net.name or identifier(f"{tensor.layer} {index}")
            net.probe = Expected(
                layer=tensor.layer,
                description=f"column {index} of {what}",
                order=order,
                terms=found[0],
                offset=found[1] + column.excess,
                scale=column.value.scale,
                is_graph=isinstance(tensor, Graph),
            )


def _sum(tensor: Tensor, column: int) -> tuple[Terms, float] | None:
    """A column in terms of QONNX tensors.

    The sums that the passes made are in no such tensor, and are checked all the same: behind
    them, a ReLU or a max could hide a wrong weight.
    """
    if tensor.label:
        return ((tensor.label, column, 1.0),), 0.0
    match tensor:
        case Requantize(rounding=Rounding.FLOOR, codes=None):
            return _sum(tensor.inputs[0], column)
        case Linear() if all(source.label for source in tensor.inputs):
            terms = [
                (str(source.label), row, float(weight[row, column]))
                for source, weight in zip(tensor.inputs, tensor.weights, strict=True)
                for row in np.flatnonzero(weight[:, column]).tolist()
            ]
            return tuple(terms), float(tensor.bias[column])
    return None
