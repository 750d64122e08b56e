"""Co-simulation of a whole board, from link frames to the output word."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from l1gnn.data.level1.board import Sent, contrast, expected_output
from l1gnn.data.level1.frames import WordFraming
from l1gnn.data.level1.links import link_words, to_pattern
from l1gnn.data.level1.patterns import END, ORBIT, START, VALID, Pattern, is_pattern
from l1gnn.data.level1.read import read_input_pattern
from l1gnn.design import SCORE_STEP, Design
from l1gnn.flow.tally import Tally
from l1gnn.reference import Reference
from l1gnn.stimulus.link_corners import link_corners
from l1gnn.tools.verilator import Simulator

FORM = "the board's RTL"
_FLAG_PORTS = {"in_valid": VALID, "in_start": START, "in_start_of_orbit": ORBIT}
_WARM_UP_CLOCKS = 200  # of traffic that a reset of one clock must leave no trace of


class BoardRtl:
    def __init__(self, folder: Path, design: Design) -> None:
        driven = ("ap_clk", "ap_rst_n", "in_*", "threshold")
        self._design, self._simulator = design, Simulator(folder, design.outermost, driven=driven)

    def play(self, pattern: Pattern, threshold: float) -> Sent:
        """Play the pattern's start, reset, play all of it, and wait for what comes late."""
        field = self._design.threshold_field
        assert field
        lead = min(_WARM_UP_CLOCKS, len(pattern)) + 2
        clocks = np.r_[0, : lead - 2, 0, : len(pattern)]
        idle = ((0, 2 * self._design.whole_latency_cycles), (0, 0))
        flags = np.pad(pattern.flags[clocks], idle)
        running = np.ones((len(flags), 1), np.uint8)
        running[[0, lead - 1]] = 0
        inputs: dict[str, Any] = {
            "ap_rst_n": running,
            "in_data": np.pad(pattern.data[clocks], idle),
            "threshold": np.full((len(flags), 1), threshold // field.step, np.uint32),
        }
        for port, flag in _FLAG_PORTS.items():
            inputs[port] = np.packbits(flags & flag, axis=1, bitorder="little")
        with tempfile.TemporaryDirectory() as scratch:
            np.savez(Path(scratch) / "stimulus.npz", **inputs)
            self._simulator.run("bench_board", Path(scratch))
            captured = np.load(Path(scratch) / "captured.npy")
        clock, words, start, last, orbit = captured[captured[:, 0] >= lead].T
        marks = VALID | START * start | END * last | ORBIT * orbit
        return Sent(clock.astype(np.int64) - lead, words, marks.astype(np.uint8))


class BoardVerifier:
    def __init__(self, folder: Path, design: Design, reference: Reference, tally: Tally) -> None:
        assert isinstance(reference.framing, WordFraming)
        self.design, self.reference, self.framing = design, reference, reference.framing
        self.rtl, self.tally = BoardRtl(folder / "rtl", design), tally

    def check_all(self, data: Sequence[Path]) -> None:
        """The latency and the interval that it measures replace the core's."""
        assert self.design.board
        for number, (name, pattern) in enumerate(
            link_corners(self.design.capacity, self.design.board)
        ):
            scores = (self._expected(pattern, 0).words >> np.uint64(32)) * SCORE_STEP
            middle = float(np.quantile(scores, 0.5, method="lower"))  # so both decisions occur
            expected, seen = self._check(name, pattern, middle, f"'{name}' ")
            self.tally.report.corner_events += len(scores)
            if not number and len(seen.clocks) == len(scores):
                self.tally.report.latency_cycles = int((seen.clocks - expected.clocks).max())
                self.tally.report.interval_cycles = int(np.diff(seen.clocks).max())
        first = 0
        for pattern in self._patterns(data):
            threshold = self.reference.stamp.threshold or 0
            first += len(self._check("link frames", pattern, threshold, "", first)[0].clocks)

    def _patterns(self, data: Sequence[Path]) -> Iterator[Pattern]:
        for path in data:
            if is_pattern(path):
                yield read_input_pattern(path)
            else:
                yield from (to_pattern(link_words(each)) for each in self.framing.tracks(path))

    def _expected(self, pattern: Pattern, threshold: float) -> Sent:
        return expected_output(pattern, self.framing, self.reference.outputs, threshold)

    def _check(
        self, scenario: str, pattern: Pattern, threshold: float, prefix: str, first: int = 0
    ) -> tuple[Sent, Sent]:
        self.tally.played(scenario)
        check = self.tally.check(FORM, scenario)
        expected, seen = self._expected(pattern, threshold), self.rtl.play(pattern, threshold)
        for event, how in _differences(expected, seen, self.design.whole_latency_cycles):
            self.tally.fail(check, f"{prefix}{first + event}", f"{FORM} differs: {how}")
        return expected, seen


def _differences(expected: Sent, seen: Sent, latency: int) -> Iterator[tuple[int, str]]:
    for event, word in enumerate(expected.words):
        if event >= len(seen.words):
            yield event, "no word came"
        elif late := seen.clocks[event] - expected.clocks[event] - latency:
            yield event, f"the word came {late:+d} clocks from when the schedule says"
        elif seen.words[event] != word:
            yield event, f"it gives {contrast(seen.words[event], word)}"
        elif seen.flags[event] != expected.flags[event]:
            yield event, "the packet's flags are wrong"
    if extra := len(seen.words[len(expected.words) :]):
        yield len(expected.words) - 1, f"{extra} words too many came"
