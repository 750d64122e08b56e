"""What the benches of the primitives share: their parameters, and streams of rows in time."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l1gnn.backend import primitives

from .player import Transfers, play

Rows = Sequence[int]


def primitive() -> Any:
    """The primitive under test, as the compiler would describe it."""
    settings = json.loads(os.environ["L1GNN_BENCH"])
    settings = {key: tuple(v) if isinstance(v, list) else v for key, v in settings.items()}
    return getattr(primitives, settings.pop("class"))(**settings)


def pack(rows: Rows, bits: int) -> int:
    """A beat's rows, or a row's fields, as one word; the first is lowest."""
    return sum(int(row) % (1 << bits) << bits * place for place, row in enumerate(rows))


def random_rows(rng: np.random.Generator, frames: int, rows: int, bits: int) -> NDArray[np.int64]:
    """Frames of random rows; the first is all ones and the second all zeros."""
    values = rng.integers(0, 1 << bits, (frames, rows))
    values[0], values[1] = (1 << bits) - 1, 0
    return values


def beats_of(frame: Rows, beats: int, bits: int) -> list[int]:
    rows = len(frame) // beats
    return [pack(frame[beat * rows : (beat + 1) * rows], bits) for beat in range(beats)]


@dataclass(frozen=True)
class Timeline:
    """When frames start: a reset cuts off the first, and the rest come with and without gaps."""

    starts: list[int]
    reset_at: int
    clocks: int

    @staticmethod
    def of(frames: int, beats: int, latency: int) -> "Timeline":
        reset_at = 1 + beats // 2
        gaps = np.resize([0, 0, 0, 0, 0, 0, 1, 2, beats - 1, 3 * beats], frames - 1)
        later = reset_at + 1 + np.arange(frames - 1) * beats + gaps.cumsum()
        return Timeline([1, *later.tolist()], reset_at, int(later[-1]) + 2 * (beats + latency))

    def stream(self, role: str, frames: Sequence[Rows], after: int = 0) -> dict[str, list[int]]:
        """An input that offers each frame's beats `after` clocks from the frame's start."""
        valid, data = [0] * self.clocks, [frames[0][0]] * self.clocks
        for clock, word in self.transfers(frames, after, cut_too=True):
            valid[clock], data[clock] = 1, word
        return {f"s_{role}_valid": valid, f"s_{role}_data": data}

    def transfers(self, frames: Sequence[Rows], after: int, *, cut_too: bool = False) -> Transfers:
        cut: Transfers = [(1 + after + beat, word) for beat, word in enumerate(frames[0])]
        whole: Transfers = [
            (start + after + beat, word)
            for start, frame in zip(self.starts[1:], frames[1:], strict=True)
            for beat, word in enumerate(frame)
        ]
        return [each for each in cut if cut_too and each[0] < self.reset_at] + whole

    async def run(self, dut: Any, inputs: Mapping[str, Sequence[int]]) -> Transfers:
        """All that leaves `m_rows` after the reset."""
        reset = [clock in (0, self.reset_at) for clock in range(self.clocks)]
        (seen,) = await play(
            dut, "clk", {"rst": reset, **inputs}, [("m_rows_valid", "m_rows_data")]
        )
        return [transfer for transfer in seen if transfer[0] > self.reset_at]


def assert_same(seen: Transfers, expected: Transfers) -> None:
    """Every bit of every beat, at its clock, with nothing left over."""
    assert expected, "the bench expects nothing"
    for got, wanted in zip(seen, expected, strict=False):
        assert got == wanted, f"(clock, data) is {got}, not {wanted}"
    assert len(seen) == len(expected), f"{len(seen)} beats came, not {len(expected)}"
