"""Cuts a kernel into clock cycles, by a model of how many logic levels each operation takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from l1gnn.backend.circuit import LUT_INPUTS, Net, Op
from l1gnn.fixed import code_range

SHORTEST_SRL = 3  # Yosys makes a shift register of so many flip-flops in a row
_ADDER_LEVELS = 2  # a LUT, then a carry chain


@dataclass(frozen=True)
class Pipeline:
    """A kernel's nets in order, and the clock in which each is computed."""

    clocks: dict[Net, int]
    latency: int


def clips_at_its_width(net: Net) -> bool:
    """Whether a clip needs only to look at its argument's upper bits."""
    (wide,) = net.arguments
    low, high = code_range(net.bits, net.signed)
    return net.low in (low, wide.low) and net.high in (high, wide.high)


def _saturation_levels(net: Net) -> int:
    """LUTs look for a set bit among the upper ones, or a clear one; the last LUT can join two."""
    (wide,) = net.arguments
    upper = wide.bits - wide.signed - (net.bits - net.signed)
    searches = (wide.high > net.high) + (net.signed and wide.low < net.low)
    return 2 if searches * -(-upper // LUT_INPUTS) <= 2 else 3


def levels(net: Net, most: int) -> int:
    """The logic levels that Yosys needs for an operation, at worst."""
    match net.op:
        case Op.INPUT | Op.SHIFT | Op.LOW_BITS | Op.JOIN:
            return 0
        case Op.MASK | Op.OR:
            return 1
        case Op.ADD | Op.SUBTRACT | Op.COMPLEMENT | Op.GREATER:
            return _ADDER_LEVELS
        case Op.MAX:
            return _ADDER_LEVELS + 1
        case Op.CLIP:
            return _saturation_levels(net) if clips_at_its_width(net) else _ADDER_LEVELS + 2
        case Op.TABLE:
            return 1 + max(net.arguments[0].bits - LUT_INPUTS, 0)
    return most  # a DSP has a clock to itself, between registers


def pipeline(nets: Sequence[Net], max_levels: int) -> Pipeline:
    """Compute each net as early as it fits. Outputs are registers, unless all is wiring."""
    ready: dict[Net, tuple[int, int]] = {}
    for net in nets:
        local = () if net.op is Op.INPUT else net.arguments
        clock, level = max((ready[each] for each in local if not each.is_constant), default=(0, 0))
        cost = levels(net, max_levels)
        fits = level == 0 or cost == 0 or level + cost <= max_levels
        ready[net] = (clock, level + cost) if fits else (clock + 1, cost)
    latency = max((clock + (level > 0) for clock, level in ready.values()), default=0)
    return Pipeline({net: clock for net, (clock, _) in ready.items()}, latency)
