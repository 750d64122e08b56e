"""Which slots hold an edge or a hyperedge: all that can, or those that a search finds."""

from fractions import Fraction
from functools import reduce

from l1gnn.backend import primitives
from l1gnn.backend.blocks import A_REPEAT_AGO, Column
from l1gnn.backend.circuit import Net, bits_for, constant
from l1gnn.backend.kernel import Kernel, Value, literal
from l1gnn.backend.network import ENDS, Domain, Graph, Search
from l1gnn.backend.structure import Structure
from l1gnn.errors import L1gnnError
from l1gnn.fixed import Field, code_range
from l1gnn.ops.complete_graph import distinct_turns

_MAX_RADIUS_STEPS = 255
_MAX_PERIOD_STEPS = 65_535
_MAX_NEAREST_BITS = 16  # a difference then fits a DSP


def lower_complete(structure: Structure, graph: Graph) -> Column:
    blocks, domain, capacity = structure.blocks, graph.domain, structure.lanes * structure.beats
    ends = ENDS if domain.is_edges else [(member,) for member in range(domain.members)]
    members = [structure.valid.seen_from(end) for end in ends]
    repeats = not domain.is_edges and distinct_turns(capacity, domain.members).min() < capacity
    places = [structure.places.seen_from(end) for end in (ends[0], A_REPEAT_AGO) if repeats]
    kernel = blocks.kernel(graph.layer, domain, members + places)
    flags = [blocks.bring(kernel, member).net for member in members]
    if repeats:  # a set counts only while the place that would have listed it lies round the end
        own, earlier = (blocks.bring(kernel, place) for place in places)
        flags.append(kernel.table(kernel.greater(own, earlier).net, lambda listed: 1 - listed))
    return Column(Value(reduce(kernel.both, flags)))


def lower_search(structure: Structure, graph: Search, positions: list[Column]) -> list[Column]:
    """Whether each slot holds an edge; and from all pairs, whether its node has more than fit."""
    blocks, domain = structure.blocks, graph.domain
    varying = [column.value for column in positions if not column.value.net.is_constant]
    exponent = min((value.exponent for value in varying), default=0)
    kernel = blocks.kernel(graph.layer, Domain.NODES, [*positions, structure.valid])
    nets = [kernel.floor(blocks.bring(kernel, column), exponent) for column in positions]
    row = _signed_alike(kernel, [constant(0) if net.is_constant else net for net in nets])
    if graph.radius is None and row[0].bits > _MAX_NEAREST_BITS:
        raise L1gnnError(
            f"The coordinates of '{graph.label}' have {row[0].bits} bits in steps of the finest, "
            f"and {_MAX_NEAREST_BITS} is the most; give them coarser steps."
        )
    shape = blocks.lanes, blocks.beats, domain.slots, len(row), row[0].bits
    rule = _limit(graph, exponent), _periods(graph, exponent)
    search = (
        primitives.WindowGraph(*shape, *rule)
        if graph.in_window
        else primitives.AllPairsGraph(*shape, *rule, graph.loop, graph.radius is None)
    )
    row.append(blocks.bring(kernel, structure.valid).net)
    mover = blocks.mover(graph.layer, "search", domain, [row], lambda _: search)
    blocks.searches[domain], present = graph, Field("present", 1, False)
    if graph.in_window:
        return blocks.unpack(mover, [present])
    index_bits = primitives.address_bits(blocks.beats) + primitives.address_bits(blocks.lanes)
    fields = [Field("index", index_bits, False), present, Field("crowded", 1, False)]
    index, *flags = blocks.unpack(mover, fields)
    blocks.indices[domain] = index.value.net
    return flags


def _signed_alike(kernel: Kernel, nets: list[Net]) -> list[Net]:
    """Only differences matter, so an axis that a sign would make the widest is centred."""
    width = max(2, *(net.bits for net in nets))
    too_wide = [bits_for(min(net.low, -1), net.high) > width for net in nets]
    centred = [
        kernel.floor(kernel.add(Value(net), literal(-(1 << width - 1) * moves)), 0)
        for net, moves in zip(nets, too_wide, strict=True)
    ]
    return [kernel.resize(net, *code_range(width, signed=True)) for net in centred]


def _limit(graph: Search, exponent: int) -> int:
    limit = int((Fraction(graph.radius or 0) / Fraction(2) ** exponent) ** 2)
    if limit >= (_MAX_RADIUS_STEPS + 1) ** 2:
        raise L1gnnError(
            f"The radius of '{graph.label}' is more than {_MAX_RADIUS_STEPS} steps of its "
            "coordinates; give the coordinates coarser steps."
        )
    return limit


def _periods(graph: Search, exponent: int) -> tuple[int, ...]:
    steps = [period * 2.0**-exponent for period in graph.periods]
    if not all(each.is_integer() and each <= _MAX_PERIOD_STEPS for each in steps):
        raise L1gnnError(
            f"Each period of '{graph.label}' must be a whole number of its coordinates' steps of "
            f"{2.0**exponent:g}, and at most {_MAX_PERIOD_STEPS:,} of them."
        )
    return tuple(map(int, steps))
