"""The bench of `l1gnn_places`."""

from typing import Any

import cocotb

from l1gnn.backend.primitives import address_bits

from .streams import Timeline, assert_same, beats_of, primitive

_FRAMES = 24


@cocotb.test()
async def numbers_each_frame(dut: Any) -> None:
    counter = primitive()
    rows = counter.lanes * counter.beats
    timeline = Timeline.of(_FRAMES, counter.beats, counter.latency)
    seen = await timeline.run(dut, timeline.stream("rows", [[0] * counter.beats] * _FRAMES))
    places = beats_of(range(rows), counter.beats, address_bits(rows))
    assert_same(seen, timeline.transfers([places] * _FRAMES, counter.latency))
