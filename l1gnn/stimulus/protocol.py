"""Ways to drive the ports, and the results that the port protocol promises for any of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from l1gnn.design import Design
from l1gnn.stimulus.beats import LOST, MALFORMED, NOT_LAST, OVERFLOW, Beats, Results, Words

BACK_TO_BACK, NOT_TAKEN = "back-to-back events", "results not taken"
_FRAMES = 12


@dataclass(frozen=True)
class Scenario:
    name: str
    beats: Beats

    @property
    def needs_clocks(self) -> bool:
        """Whether only the RTL can play it: C simulation has no reset, and is always ready."""
        return bool(self.beats.reset.any() or not self.beats.ready.all())


def scenarios(design: Design, events: Beats) -> Iterator[Scenario]:
    """The first of the back-to-back `events`, played in every other way."""
    rng, size = np.random.default_rng(0), design.beats
    frames = [events[size * n : size * (n + 1)] for n in range(_FRAMES)]
    gaps = [events.idle(gap) for gap in (1, 2, 3, size - 1, size, 3 * size)]
    spaced = [part for n, frame in enumerate(frames) for part in (frame, gaps[n % len(gaps)])]
    yield Scenario("idle gaps between events", Beats.join(spaced))

    paused = Beats.join(frames)
    clocks = np.repeat(np.arange(len(paused)), rng.geometric(0.7, len(paused)))
    paused = paused[clocks]
    paused.valid[:] = np.diff(clocks, append=-1) != 0
    yield Scenario("pauses inside events", paused)

    lengths = (
        1,
        1,
        1,
        size - 1,
        size,
        size + 1,
        size,
        2 * size,
        size,
        size // 2,
        3 * size + 1,
        size,
    )
    cut = [frame[np.arange(length) % size] for frame, length in zip(frames, lengths, strict=True)]
    for frame in cut:
        frame.last[:] = np.arange(len(frame)) == len(frame) - 1
    yield Scenario("short and long frames", Beats.join(cut))

    reset = events.in_reset(1)
    # Cut off an event at its input, then others at every few clocks along the pipeline.
    parts = [frames[3], frames[4][: size // 2], reset]
    for wait in range(0, design.latency_cycles, max(design.latency_cycles // 16, 1)):
        parts += [
            frames[5],
            events.idle(wait),
            reset,
            frames[6],
            events.idle(design.latency_cycles),
        ]
    yield Scenario("reset in mid-event", Beats.join(parts))

    stalled = Beats.join([*frames, events.idle(design.latency_cycles)])
    first = design.latency_cycles
    stalled.ready[first : first + size - 1] = False  # late, but just in time
    stalled.ready[first + 3 * size : first + 6 * size + 1] = False
    yield Scenario(NOT_TAKEN, stalled)


def expected_results(
    design: Design, beats: Beats, words: Words
) -> tuple[Results, NDArray[np.int64]]:
    """The result beats that `beats` must give, and the event that each comes from."""
    wait = design.latency_cycles - (design.beats - 1)
    ready = np.flatnonzero(np.append(beats.ready, np.ones(wait + 1, bool)))
    rows, start, busy_until, lost = [], 0, -1, False
    for clock in np.flatnonzero(beats.reset | beats.valid & beats.last).tolist():
        frame, start = np.flatnonzero(beats.valid[start : clock + 1]) + start, clock + 1
        whole, event = len(frame) == design.beats, beats.event[clock]
        status = OVERFLOW * beats.user[frame].any() | MALFORMED * (not whole)
        for to_come in reversed(range(design.result_beats if whole else 1)):
            if beats.reset[clock : (due := clock + wait - to_come)].any():
                lost = False
            elif due <= busy_until:
                lost = True
            else:
                flags = (NOT_LAST if to_come else status) | LOST * lost
                busy_until, lost = ready[np.searchsorted(ready, due)], False
                rows.append((busy_until, event, flags, whole, -1 - to_come))
    clocks, events, all_flags, wholes, beat = np.array(rows, np.int64).reshape(-1, 5).T
    found = np.where(wholes, words[events, beat], 0)
    return Results(clocks, found, all_flags.astype(np.uint8)), events
