"""The bench of `l1gnn_table_gather`."""

from typing import Any

import cocotb
import numpy as np

from l1gnn.backend.primitives import address_bits

from .streams import Timeline, assert_same, beats_of, primitive, random_rows


@cocotb.test()
async def reads_by_index(dut: Any) -> None:
    table, rng = primitive(), np.random.default_rng(0)
    nodes, lane_bits = table.lanes * table.beats, address_bits(table.lanes)
    rows = random_rows(rng, 24, nodes, table.row_w)
    places = rng.integers(nodes, size=(len(rows), table.ports * table.beats))
    places[:, 0], places[:, -1] = nodes - 1, 0  # the newest row first, the oldest last
    if table.loop_slots:
        places[:, :: table.loop_slots] = np.arange(nodes)
    indices = places // table.lanes << lane_bits | places % table.lanes

    def beats(frames: Any, bits: int) -> list[list[int]]:
        return [beats_of(frame, table.beats, bits) for frame in frames]

    timeline = Timeline.of(len(rows), table.beats, table.skew + table.latency)
    inputs = timeline.stream("rows", beats(rows, table.row_w))
    inputs |= timeline.stream(
        "index", beats(indices, address_bits(table.beats) + lane_bits), table.skew
    )
    found = beats(np.take_along_axis(rows, places, axis=1), table.row_w)
    assert_same(
        await timeline.run(dut, inputs), timeline.transfers(found, table.skew + table.latency)
    )
