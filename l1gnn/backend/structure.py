"""What gives an event its structure in hardware: the ports, the order of nodes, and the graph."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, reduce

from l1gnn.backend import primitives
from l1gnn.backend.blocks import LAST_IF_REPEATED, Blocks, Column
from l1gnn.backend.circuit import Mover, Net, bits_for
from l1gnn.backend.frontend import identifier
from l1gnn.backend.kernel import Kernel, Value
from l1gnn.backend.network import ENDS, Domain, Graph, RadiusGraph
from l1gnn.design import whole_bytes
from l1gnn.errors import L1gnnError
from l1gnn.fixed import Field, code_range
from l1gnn.ops.complete_graph import MEMBERS

_MAX_KEY_BITS = 63
_MAX_RESULT_BITS = 63
_MAX_RADIUS_STEPS = 255


class Structure:
    """Starts with the input port. `valid` says which rows of nodes count."""

    def __init__(self, blocks: Blocks, fields: Sequence[Field], threshold: Field) -> None:
        self.blocks, self.lanes, self.beats = blocks, blocks.lanes, blocks.beats
        row_w = sum(field.bits for field in fields) + 1
        port = primitives.FrameIn(self.lanes, self.beats, whole_bytes(row_w), row_w, threshold.bits)
        mover = blocks.mover("input", "port", Domain.ARRIVALS, [], lambda _: port)
        flags = [Field("valid", 1, False), Field("discard", 1, False)]
        *self.arrivals, self.valid, self._discard = self._unpack(mover, [*fields, *flags])
        setting = Value(mover.output(*threshold.codes, "threshold", port=1), threshold.exponent)
        self._status = [mover.output(0, 1, name, port=2) for name in ("overflow", "malformed")]
        self.threshold = blocks.rewire(mover, [setting], Domain.EVENT)

    def result_out(self, nets: list[Net]) -> None:
        if (bits := sum(net.bits for net in nets)) > _MAX_RESULT_BITS:
            raise L1gnnError(f"The outputs have {bits} bits; {_MAX_RESULT_BITS} is the most.")
        self.blocks.mover(
            "output",
            "port",
            Domain.EVENT,
            [nets, self._status],
            lambda row_w: primitives.ResultOut(row_w, whole_bytes(row_w)),
        )

    def buffer(self, layer: str) -> list[Column]:
        """The nodes as they came, in whole frames of consecutive beats."""
        kernel, values = self._arriving(layer, self.arrivals)
        mover = self.blocks.mover(
            layer,
            "buffer",
            Domain.NODES,
            [[values[-1].net]],
            lambda row_w: primitives.FixedGather(
                self.lanes, self.beats, row_w, discards=True, taps=tuple(range(self.lanes))
            ),
        )
        return self._whole_frames(kernel, mover, values)

    def sort(
        self, layer: str, columns: list[Column], keys: Sequence[int], descending: Sequence[bool]
    ) -> list[Column]:
        kernel, values = self._arriving(layer, columns)
        # Invalid rows go last, then each key in turn; the most significant bits come last.
        ranking = [(values[key], down) for key, down in zip(keys, descending, strict=True)]
        ranking = [
            (value, down) for value, down in (*ranking[::-1], (values[-1], True)) if value.net.block
        ]
        key_w = key_flip = 0
        for value, down in ranking:
            bits = value.net.bits
            flip = ((1 << bits) - 1) * (down != value.negated) ^ (value.net.signed << bits - 1)
            key_w, key_flip = key_w + bits, key_flip | flip << key_w
        if key_w > _MAX_KEY_BITS:
            raise L1gnnError(
                f"The keys of '{layer}' have {key_w} bits; {_MAX_KEY_BITS} is the most."
            )
        mover = self.blocks.mover(
            layer,
            "sorter",
            Domain.NODES,
            [[value.net for value, _ in ranking]],
            lambda row_w: primitives.Sort(self.lanes, self.beats, row_w, key_w, key_flip),
        )
        return self._whole_frames(kernel, mover, values)

    @cached_property
    def places(self) -> Column:
        counter = primitives.Places(self.lanes, self.beats)
        needs = [[self.valid.value.net]]
        mover = self.blocks.mover("input", "places", Domain.NODES, needs, lambda _: counter)
        place = mover.output(0, self.lanes * self.beats - 1, "place")
        return self.blocks.rewire(mover, [Value(place)])[0]

    def graph(self, graph: Graph, positions: list[Column]) -> Column:
        """Whether each slot holds an edge, or a triplet."""
        self.blocks.slots[graph.domain] = graph.slots
        if isinstance(graph, RadiusGraph):
            return self._search(graph, positions)
        on_edges = graph.domain is Domain.EDGES
        ends = ENDS if on_edges else [(member,) for member in range(MEMBERS)]
        members = [self.valid.seen_from(end) for end in ends]
        repeats = not on_edges and self.lanes * self.beats % MEMBERS == 0
        places = [self.places.seen_from(end) for end in (ends[0], LAST_IF_REPEATED) if repeats]
        kernel = self.blocks.kernel(graph.layer, graph.domain, members + places)
        flags = [self.blocks.bring(kernel, member).net for member in members]
        if repeats:  # a triplet counts only until its last member has gone round the ring's end
            first, last = (self.blocks.bring(kernel, place) for place in places)
            flags.append(kernel.table(kernel.greater(first, last).net, lambda gone: 1 - gone))
        return Column(Value(reduce(kernel.both, flags)))

    def _search(self, graph: RadiusGraph, positions: list[Column]) -> Column:
        exponent = min(column.value.exponent for column in positions)
        limit = int((Fraction(graph.radius) / Fraction(2) ** exponent) ** 2)
        if limit >= (_MAX_RADIUS_STEPS + 1) ** 2:
            raise L1gnnError(
                f"The radius of '{graph.label}' is more than {_MAX_RADIUS_STEPS} steps of its "
                "coordinates; give the coordinates coarser steps."
            )
        blocks = self.blocks
        blocks.search = graph.search
        kernel = blocks.kernel(graph.layer, Domain.NODES, [*positions, self.valid])
        nets = [kernel.floor(blocks.bring(kernel, column), exponent) for column in positions]
        width = max(bits_for(min(net.low, -1), net.high) for net in nets)
        row = [kernel.resize(net, *code_range(width, signed=True)) for net in nets]
        row.append(blocks.bring(kernel, self.valid).net)
        kind = primitives.WindowGraph if graph.search == "window" else primitives.AllPairsGraph
        search = kind(self.lanes, self.beats, graph.slots, len(nets), width, limit)
        mover = blocks.mover(graph.layer, "search", Domain.EDGES, [row], lambda _: search)
        if graph.search == "window":
            return self._unpack(mover, [Field("present", 1, False)])[0]
        index_bits = primitives.address_bits(self.beats) + primitives.address_bits(self.lanes)
        fields = [Field("index", index_bits, False), Field("present", 1, False)]
        index, present = self._unpack(mover, fields)
        blocks.index = index.value.net
        return present

    def _arriving(self, layer: str, columns: list[Column]) -> tuple[Kernel, list[Value]]:
        """The columns and then the valid bit, in one kernel."""
        kernel = self.blocks.kernel(layer, Domain.ARRIVALS, [*columns, self.valid])
        return kernel, [self.blocks.bring(kernel, column) for column in (*columns, self.valid)]

    def _whole_frames(self, kernel: Kernel, mover: Mover, values: list[Value]) -> list[Column]:
        """Through a mover that absorbs pauses and drops malformed frames."""
        mover.carries, mover.last = True, [self.blocks.bring(kernel, self._discard).net]
        carried = [replace(value, net=mover.carried(value.net)) for value in values]
        *columns, self.valid = self.blocks.rewire(mover, carried)
        return columns

    def _unpack(self, mover: Mover, fields: Sequence[Field]) -> list[Column]:
        nets = [mover.output(*field.codes, identifier(field.name)) for field in fields]
        return self.blocks.rewire(mover, list(map(Value, nets, (f.exponent for f in fields))))
