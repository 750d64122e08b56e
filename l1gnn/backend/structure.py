"""How nodes enter a design: the input port, and then a buffer or a sorter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from l1gnn.backend import primitives
from l1gnn.backend.blocks import Blocks, Column
from l1gnn.backend.circuit import Mover
from l1gnn.backend.kernel import Kernel, Value
from l1gnn.backend.network import Domain, Network
from l1gnn.design import whole_bytes
from l1gnn.errors import L1gnnError
from l1gnn.fixed import Field

_MAX_KEY_BITS = 63
_UNREAD = Field("threshold", 1, False)


class Structure:
    """Starts with the input port. `valid` says which rows of nodes count."""

    def __init__(self, blocks: Blocks, network: Network) -> None:
        self.blocks, self.lanes, self.beats = blocks, blocks.lanes, blocks.beats
        fields, (threshold,) = (
            network.nodes.fields,
            network.threshold.fields if network.threshold else (_UNREAD,),
        )
        row_w, spare = sum(f.bits for f in fields) + 1, self.lanes * self.beats - network.capacity
        port = primitives.FrameIn(
            self.lanes, self.beats, whole_bytes(row_w), row_w, threshold.bits, spare
        )
        mover = blocks.mover("input", "port", Domain.ARRIVALS, [], lambda _: port)
        flags = [Field("valid", 1, False), Field("discard", 1, False)]
        *self.arrivals, self.valid, self._discard = blocks.unpack(mover, [*fields, *flags])
        setting = Value(mover.output(*threshold.codes, "threshold", port=1), threshold.exponent)
        self.status = [mover.output(0, 1, name, port=2) for name in ("overflow", "malformed")]
        self.threshold = blocks.rewire(mover, [setting], Domain.EVENT)

    def buffer(self, layer: str) -> list[Column]:
        """The nodes as they came, in whole frames of consecutive beats."""
        kernel, values = self._arriving(layer, self.arrivals)
        mover = self.blocks.mover(
            layer,
            "buffer",
            Domain.NODES,
            [[values[-1].net]],
            lambda row_w: primitives.FrameBuffer(self.lanes, self.beats, row_w),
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
