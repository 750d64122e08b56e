"""The bench of `l1gnn_trailer`."""

from typing import Any

import cocotb
import numpy as np

from .streams import Timeline, assert_same, primitive, random_rows


@cocotb.test()
async def ends_each_frame_with_its_event(dut: Any) -> None:
    trailer, rng = primitive(), np.random.default_rng(0)
    rows = random_rows(rng, 24, trailer.beats, trailer.row_w)
    events = random_rows(rng, len(rows), 1, trailer.event_w)
    joined = rows << trailer.event_w
    joined[:, -1:] |= events
    timeline = Timeline.of(len(rows), trailer.beats, trailer.latency)
    inputs = timeline.stream("rows", rows.tolist())
    inputs |= timeline.stream("event", events.tolist(), trailer.lags[1])
    seen = await timeline.run(dut, inputs)
    assert_same(seen, timeline.transfers(joined.tolist(), trailer.latency))
