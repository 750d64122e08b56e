"""The bench of `l1gnn_frame_buffer`."""

from typing import Any

import cocotb
import numpy as np

from .streams import Timeline, assert_same, beats_of, primitive, random_rows


@cocotb.test()
async def replays_whole_frames(dut: Any) -> None:
    buffer = primitive()
    rows = random_rows(np.random.default_rng(0), 24, buffer.lanes * buffer.beats, buffer.row_w - 1)
    frames, found = (
        [beats_of(frame, buffer.beats, buffer.row_w) for frame in rows] for _ in range(2)
    )
    for number in range(2, len(frames), 3):  # every third frame ends early, or at its last beat
        frames[number], found[number] = frames[number][: 1 + number % buffer.beats], []
        frames[number][-1] |= 1 << buffer.row_w - 1
    timeline = Timeline.of(len(rows), buffer.beats, buffer.latency)
    seen = await timeline.run(dut, timeline.stream("rows", frames))
    assert_same(seen, timeline.transfers(found, buffer.latency))
