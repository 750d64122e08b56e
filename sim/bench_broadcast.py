"""The bench of `l1gnn_broadcast`."""

from typing import Any

import cocotb
import numpy as np

from .streams import Timeline, assert_same, primitive, random_rows


@cocotb.test()
async def repeats_each_row(dut: Any) -> None:
    repeater = primitive()
    rows = random_rows(np.random.default_rng(0), 24, 1, repeater.row_w)
    timeline = Timeline.of(len(rows), repeater.beats, repeater.latency)
    seen = await timeline.run(dut, timeline.stream("rows", rows.tolist()))
    repeated = rows.repeat(repeater.beats, axis=1).tolist()
    assert_same(seen, timeline.transfers(repeated, repeater.latency))
