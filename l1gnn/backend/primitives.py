"""The primitives that move rows. Each is one header in `hls/` and one module in `firmware/`.

A primitive's fields, in capitals, are its module's parameters and its C++ config's members.
"""

from dataclasses import asdict, dataclass
from typing import ClassVar

_RADIUS_TEST_CLOCKS = 3
_TABLE_READ_CLOCKS = 3
_SUM_TREE_FAN_IN = 8


def address_bits(count: int) -> int:
    """Bits for a number below `count`; never none, which SystemVerilog cannot declare."""
    return max((count - 1).bit_length(), 1)


def _literal(value: int | tuple[int, ...]) -> str:
    if isinstance(value, tuple):
        return f"{8 * len(value)}'h{bytes(value[::-1]).hex()}"
    return str(value) if value < 2**31 else f"64'd{value}"


@dataclass(frozen=True)
class Primitive:
    """`inputs` and `outputs` name its streams, in the order of the C++ arguments."""

    kind: ClassVar[str]
    inputs: ClassVar[tuple[str, ...]] = ("rows",)
    outputs: ClassVar[tuple[str, ...]] = ("rows",)

    @property
    def parameters(self) -> dict[str, int | tuple[int, ...]]:
        values = asdict(self).items()
        return {name.upper(): v if isinstance(v, tuple) else int(v) for name, v in values}

    @property
    def rtl_parameters(self) -> dict[str, str]:
        """As SystemVerilog literals. A list has a byte for each entry, the first lowest."""
        return {name: _literal(value) for name, value in self.parameters.items()}

    @property
    def latency(self) -> int:
        """Clocks from the first beat of its last input to the first beat of its first output."""
        raise NotImplementedError


@dataclass(frozen=True)
class FrameIn(Primitive):
    """The AXI4-Stream input: unpacks lanes, and checks each frame's length."""

    kind = "frame_in"
    inputs = ()
    outputs = ("rows", "threshold", "status")
    lanes: int
    beats: int
    lane_w: int
    row_w: int
    threshold_w: int

    @property
    def latency(self) -> int:
        return 1


@dataclass(frozen=True)
class ResultOut(Primitive):
    """The AXI4-Stream output: one beat for each input frame."""

    kind = "result_out"
    inputs = ("rows", "status")
    outputs = ()
    row_w: int
    data_w: int

    @property
    def latency(self) -> int:
        return 1


@dataclass(frozen=True)
class Sort(Primitive):
    """Orders rows by their low `key_w` bits, with the bits of `key_flip` inverted."""

    kind = "sort"
    lanes: int
    beats: int
    row_w: int
    key_w: int
    key_flip: int

    @property
    def latency(self) -> int:
        terms, tree_clocks = self.beats - 1 + self.lanes, 1
        while terms > _SUM_TREE_FAN_IN**tree_clocks:
            tree_clocks += 1
        return self.beats - 1 + 5 + tree_clocks + _TABLE_READ_CLOCKS


@dataclass(frozen=True)
class WindowGather(Primitive):
    """For each row, the rows in its window's slots."""

    kind = "window_gather"
    lanes: int
    beats: int
    slots: int
    row_w: int

    @property
    def latency(self) -> int:
        return -(-(self.slots // 2) // self.lanes)


@dataclass(frozen=True)
class TableGather(Primitive):
    """Stores a frame, and reads `ports` of its rows each beat by indices that come `skew` later."""

    kind = "table_gather"
    inputs = ("rows", "index")
    lanes: int
    beats: int
    ports: int
    row_w: int
    skew: int

    @property
    def latency(self) -> int:
        return _TABLE_READ_CLOCKS


@dataclass(frozen=True)
class FixedGather(Primitive):
    """Stores a frame; each port then reads a fixed number of rows on from each beat's first."""

    kind = "fixed_gather"
    lanes: int
    beats: int
    row_w: int
    discards: bool
    taps: tuple[int, ...]

    @property
    def parameters(self) -> dict[str, int | tuple[int, ...]]:
        return {"PORTS": len(self.taps)} | super().parameters

    @property
    def latency(self) -> int:
        return self.beats


@dataclass(frozen=True)
class Broadcast(Primitive):
    """An event's row, in each beat of a frame."""

    kind = "broadcast"
    beats: int
    row_w: int

    @property
    def latency(self) -> int:
        return 1


@dataclass(frozen=True)
class Places(Primitive):
    """Each row's place in its frame."""

    kind = "places"
    lanes: int
    beats: int

    @property
    def latency(self) -> int:
        return 1


@dataclass(frozen=True)
class _RadiusSearch(Primitive):
    """Rows are `dimensions` signed coordinates and a valid bit; `limit` is the radius squared."""

    lanes: int
    beats: int
    slots: int
    dimensions: int
    coordinate_w: int
    limit: int


@dataclass(frozen=True)
class WindowGraph(_RadiusSearch):
    """For each slot of each row's window, whether it holds a neighbour."""

    kind = "window_graph"

    @property
    def latency(self) -> int:
        return WindowGather(self.lanes, self.beats, self.slots, 0).latency + _RADIUS_TEST_CLOCKS


@dataclass(frozen=True)
class AllPairsGraph(_RadiusSearch):
    """For each slot of each row, a neighbour's index and whether there is one."""

    kind = "all_pairs_graph"

    @property
    def latency(self) -> int:
        return self.beats + _RADIUS_TEST_CLOCKS + 1


@dataclass(frozen=True)
class Accumulate(Primitive):
    """For each column, the sum of a frame's beats, or the `largest` as unsigned numbers."""

    kind = "accumulate"
    beats: int
    columns: int
    column_w: int
    largest: bool

    @property
    def latency(self) -> int:
        return self.beats


@dataclass(frozen=True)
class Delay(Primitive):
    """Holds a stream back until its reader starts. In the C++, a FIFO's depth does this."""

    kind = "delay"
    data_w: int
    clocks: int

    @property
    def latency(self) -> int:
        return self.clocks
