"""Proof by interval analysis that a network's reference arithmetic never rounds by accident."""

from dataclasses import astuple, dataclass

import numpy as np

from l1gnn.backend import network as net
from l1gnn.backend.network import Array, lowest_bits
from l1gnn.errors import L1gnnError
from l1gnn.fixed import FLOAT32_BITS
from l1gnn.ops.events import reciprocals

_FLOAT64_BITS = 53
_LARGEST_EXPONENT = 100  # keeps every value a normal float32


@dataclass(frozen=True)
class _Extent:
    """For each column: its values are multiples of `2**exponent` from `low` to `high`."""

    low: Array
    high: Array
    exponent: Array

    @property
    def size(self) -> Array:
        return np.maximum(-self.low, self.high)


def check_exact(network: net.Network) -> None:
    """Refuse a tensor or an accumulator that float32 cannot hold exactly."""
    extents: dict[net.Tensor, _Extent] = {}
    for tensor in network:
        extent = _extent(tensor, [extents[each] for each in tensor.inputs], network.capacity)
        _check_width(tensor, extent.size, extent.exponent)
        # Empty slots and absent nodes hold zero.
        extents[tensor] = _Extent(
            np.minimum(extent.low, 0), np.maximum(extent.high, 0), extent.exponent
        )


def _check_width(
    tensor: net.Tensor, size: Array, exponent: Array, most: int = FLOAT32_BITS
) -> None:
    if np.any(np.abs(exponent[np.isfinite(exponent)]) > _LARGEST_EXPONENT):
        raise L1gnnError(f"Tensor '{tensor.label}' has a step too extreme for float32; rescale it.")
    steps = np.max(size * np.exp2(-exponent))
    if steps > 2.0**most:
        raise L1gnnError(
            f"Tensor '{tensor.label}' needs {np.log2(steps):.1f} bits, and the reference is exact "
            f"to {most} only. Quantize every weight, bias and constant that enters it to a "
            "power-of-two step, or give them and its inputs fewer bits."
        )


def _extent(tensor: net.Tensor, inputs: list[_Extent], capacity: int) -> _Extent:
    ones = np.ones(tensor.width)
    match tensor:
        case net.Port(fields=fields):
            low, high = np.array([np.multiply(field.codes, field.step) for field in fields]).T
            return _Extent(low, high, ones * [field.exponent for field in fields])
        case net.Linear():
            return _linear(tensor, inputs)
        case net.Requantize(exponents=exponents, codes=(low_code, high_code)):
            step = np.exp2(exponents)
            low = np.clip(np.floor(inputs[0].low / step), low_code, high_code)
            high = np.clip(np.ceil(inputs[0].high / step), low_code, high_code)
            return _Extent(low * step, high * step, ones * exponents)
        case net.Relu():
            return _Extent(0 * ones, inputs[0].high, inputs[0].exponent)
        case net.Product():
            a, b = inputs
            corners = np.array([x * y for x in (a.low, a.high) for y in (b.low, b.high)])
            low, finest = corners.min(axis=0), a.exponent + b.exponent
            if tensor.exponent is not None:
                low, finest = low - 2.0**tensor.exponent, np.maximum(finest, tensor.exponent)
            return _Extent(low, corners.max(axis=0), finest)
        case net.Lookup(entries=entries):
            finest = lowest_bits(entries).min()
            return _Extent(ones * entries.min(), ones * entries.max(), ones * finest)
        case net.Mean(divisor=divisor, exponent=exponent):
            codes, code_exponent = reciprocals(tensor.terms, divisor)
            gain = max(count * code for count, code in enumerate(codes))
            _check_width(tensor, inputs[0].size * gain, inputs[0].exponent, _FLOAT64_BITS)
            scale = gain * 2.0**code_exponent
            return _Extent(inputs[0].low * scale, inputs[0].high * scale, ones * exponent)
        case net.Reduce(combine=net.Combine.SUM, terms=terms):
            return _Extent(inputs[0].low * terms, inputs[0].high * terms, inputs[0].exponent)
        case net.BestOf(width=width):
            low, high, finest = (part.reshape(-1, width) for part in astuple(inputs[0]))
            return _Extent(low.min(axis=0), high.max(axis=0), finest.min(axis=0))
        case net.Places():
            return _Extent(0 * ones, ones * (capacity - 1), 0 * ones)
        case net.Graph() | net.Greater() | net.Crowded():
            return _Extent(0 * ones, ones, 0 * ones)
        case _:
            return inputs[0]


def _linear(tensor: net.Linear, inputs: list[_Extent]) -> _Extent:
    """Every input's range holds zero, so these bounds hold for the partial sums too."""
    low, high = np.minimum(tensor.bias, 0), np.maximum(tensor.bias, 0)
    exponent = lowest_bits(tensor.bias)
    for extent, weight in zip(inputs, tensor.weights, strict=True):
        rising, falling = np.maximum(weight, 0), np.minimum(weight, 0)
        low = low + extent.low @ rising + extent.high @ falling
        high = high + extent.high @ rising + extent.low @ falling
        exponent = np.minimum(exponent, (extent.exponent[:, None] + lowest_bits(weight)).min(0))
    return _Extent(low, high, exponent)
