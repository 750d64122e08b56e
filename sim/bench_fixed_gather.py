"""The bench of `l1gnn_fixed_gather`."""

from typing import Any

import cocotb
import numpy as np

from .streams import Timeline, assert_same, beats_of, primitive, random_rows


@cocotb.test()
async def replays_through_its_taps(dut: Any) -> None:
    ring = primitive()
    size = ring.lanes * ring.beats
    rows = random_rows(np.random.default_rng(0), 24, size, ring.row_w)
    places = (np.arange(ring.beats)[:, None] * ring.lanes + ring.taps).ravel() % size
    found = [beats_of(frame[places], ring.beats, ring.row_w) for frame in rows]
    frames = [beats_of(frame, ring.beats, ring.row_w) for frame in rows]
    timeline = Timeline.of(len(rows), ring.beats, ring.latency)
    seen = await timeline.run(dut, timeline.stream("rows", frames))
    assert_same(seen, timeline.transfers(found, ring.latency))
