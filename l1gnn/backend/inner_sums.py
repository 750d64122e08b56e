"""The sums that need not have their true value, since a later sum adds a constant anyway."""

from collections.abc import Iterator

import numpy as np

from l1gnn.backend.network import Gather, Linear, Network, Reduce, Requantize, Tensor


def inner_sums(network: Network) -> set[Tensor]:
    """Only the passes make such sums, without a label, and each for the one sum that follows."""
    found: set[Tensor] = set()
    for tensor in network:
        if isinstance(tensor, Reduce) and not tensor.label:  # its bias was moved past it
            rows = tensor.inputs[0]
            only_floors = isinstance(rows, Requantize) and rows.codes is None
            found.add(rows.inputs[0] if only_floors else rows)
        elif isinstance(tensor, Linear) and tensor.domain.graph and _has_own_products(tensor):
            found.update(_factored_out(tensor))
    return {each for each in found if not each.label}


def _has_own_products(tensor: Linear) -> bool:
    """Whether most of its columns have an excess of their own to take off."""
    pairs = zip(tensor.inputs, tensor.weights, strict=True)
    own = sum((w < 0).sum(axis=0) for source, w in pairs if not isinstance(source, Gather))
    return 2 * int(np.count_nonzero(own)) > tensor.width


def _factored_out(tensor: Tensor) -> Iterator[Tensor]:
    for source in tensor.inputs:
        source = source.inputs[0] if isinstance(source, Gather) else source
        if isinstance(source, Linear) and not source.label:
            yield source
            yield from _factored_out(source)
