"""The bench of `l1gnn_accumulate`."""

from typing import Any

import cocotb
import numpy as np

from .streams import Timeline, assert_same, beats_of, pack, primitive, random_rows


@cocotb.test()
async def reduces_each_frame(dut: Any) -> None:
    reducer = primitive()
    beats, bits = reducer.beats, reducer.column_w
    rows = random_rows(np.random.default_rng(0), 24, beats * reducer.columns, bits)
    columns = rows.reshape(len(rows), beats, -1)
    results = columns.max(axis=1) if reducer.largest else columns.sum(axis=1)
    timeline = Timeline.of(len(rows), beats, reducer.latency)
    frames = [beats_of(frame, beats, bits) for frame in rows]
    seen = await timeline.run(dut, timeline.stream("rows", frames))
    assert_same(seen, timeline.transfers([[pack(row, bits)] for row in results], reducer.latency))
