"""Let every quantizer count whole steps, and leave the scaling to the weights around it."""

from dataclasses import replace

import numpy as np

from l1gnn.backend.network import Gather, Linear, Network, Requantize, Tensor, linear
from l1gnn.backend.passes.fuse_linear import fuse_linear


def count_in_steps(network: Network) -> Network:
    """For a processor, where each scaling is a pass over the data; in firmware it is wiring."""
    return fuse_linear(network.rewrite(_count))


def _count(tensor: Tensor) -> Tensor:
    if isinstance(tensor, Gather) and isinstance(rows := tensor.inputs[0], Linear):
        source, weight = rows.inputs[0], rows.weights[0]
        if isinstance(source, Requantize) and len(rows.inputs) == 1 and source.width == rows.width:
            codes = replace(tensor, label=None, inputs=(source, *tensor.inputs[1:]))
            return linear([(codes, weight)], rows.bias, layer=tensor.layer, label=tensor.label)
    if not isinstance(tensor, Requantize):
        return tensor
    if tensor.codes is None:  # it only narrows the firmware's comparisons
        return tensor.inputs[0]
    steps = np.exp2(tensor.exponents)
    counted = linear([(tensor.inputs[0], np.diag(1 / steps))], 0, layer=tensor.layer)
    whole = replace(tensor, label=None, inputs=(counted,), exponents=(0,) * tensor.width)
    return linear([(whole, np.diag(steps))], 0, layer=tensor.layer, label=tensor.label)
