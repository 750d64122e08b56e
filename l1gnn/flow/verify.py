"""Co-simulation: every form of a written design against the Python reference, bit for bit."""

import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from l1gnn.data.frames import Frames
from l1gnn.design import Design
from l1gnn.errors import L1gnnError
from l1gnn.files import Files, as_paths, digest
from l1gnn.flow.engine import Engine
from l1gnn.flow.probes import first_differing_layers, probed_streams
from l1gnn.flow.rtl import RtlModel
from l1gnn.folder import add_files, settle
from l1gnn.progress import progress
from l1gnn.reference import Reference, read_qonnx
from l1gnn.report.verification import Verification
from l1gnn.stimulus.beats import Beats, Results, decode, encode, to_beats
from l1gnn.stimulus.corners import Events, corner_events
from l1gnn.stimulus.protocol import Scenario, expected_results, scenarios
from l1gnn.tools.gxx import HlsLibrary

WAVEFORM = "mismatch.vcd"
_FAILURES_LISTED = 5


def verify(
    folder: str | Path, data: Files | None = None, brevitas: Engine | None = None
) -> Verification:
    """Check the design in `folder` on the corner events, the port protocol and `data`.

    Without `data`, a shipped sample that suits the model takes its place.
    """
    settle(folder := Path(folder))
    design, model = Design.read(folder), folder / "model.onnx"
    if missing := [name for name in ("model.onnx", "hls", "rtl") if not (folder / name).exists()]:
        raise L1gnnError(f"{folder} lacks {', '.join(missing)}; run `l1gnn synth` again.")
    if digest(model) != design.model_sha256:
        raise L1gnnError(
            f"{model} is not the model that this design was built from; synthesise it."
        )
    reference = Reference(read_qonnx(model))
    data = [reference.framing.sample] if data is None else as_paths(data)
    events = reference.framing.count(data)
    verifier = _Verifier(folder, design, reference, brevitas)
    verifier.check_corners()
    with progress("Co-simulation", events) as advance:
        for frames in reference.framing.read(data):
            verifier.check_data(frames)
            advance(len(frames))
    if not verifier.report.mismatches:  # else it would only repeat them, with less to say
        verifier.hls.run_testbench()
    return verifier.report


class _Verifier:
    def __init__(
        self, folder: Path, design: Design, reference: Reference, brevitas: Engine | None
    ) -> None:
        self.folder, self.design, self.reference, self.brevitas = (
            folder,
            design,
            reference,
            brevitas,
        )
        with ThreadPoolExecutor() as pool:
            hls = pool.submit(HlsLibrary, folder / "hls", self.design)
            self.rtl, self.hls = RtlModel(folder / "rtl", self.design), hls.result()
        self.report = Verification(
            forms=["Brevitas"] * bool(brevitas) + ["QONNX", "HLS C++", "RTL"]
        )
        self.wrong: set[str] = set()

    def check_corners(self) -> None:
        events = corner_events(self.design, self.reference)
        self.report.corner_events = len(events.names)
        beats = to_beats(self.design, events.frames, events.thresholds)
        results, layers = self._look_inside(events.frames, events.thresholds)
        self._measure(results)
        self._check_forms(events, Scenario("back-to-back events", beats), results)
        # A wrong value inside may not reach the score of any event here, and is wrong all the same.
        for event in sorted(layers):
            self._fail(events, event, "the RTL differs inside the design", in_rtl=True)
        for scenario in scenarios(self.design, beats):
            self._check_ports(events, scenario, self.rtl.play(scenario.beats))

    def check_data(self, frames: Frames) -> None:
        first = self.report.events
        thresholds = self.reference.framing.thresholds(
            self.reference.stamp.threshold or 0, len(frames)
        )
        beats = to_beats(self.design, frames, thresholds)
        with ThreadPoolExecutor() as pool:
            simulated = pool.submit(self.rtl.play, beats)
            words = encode(self.reference.outputs(frames, thresholds), self.design.result_fields)
        names = tuple(map(str, range(first, first + len(frames))))
        events = Events(names, frames, thresholds, words)
        self._check_forms(events, Scenario("back-to-back events", beats), simulated.result())
        self.report.events += len(frames)

    def _measure(self, results: Results) -> None:
        """The worst latency and interval seen; a difference from the schedule fails elsewhere."""
        if len(results) > 1:
            starts = np.arange(len(results)) * self.design.beats
            self.report.latency_cycles = int((results.clock - starts).max())
            self.report.interval_cycles = int(np.diff(results.clock).max())

    def _check_forms(self, events: Events, scenario: Scenario, rtl: Results) -> None:
        self._check_ports(events, scenario, rtl)
        if self.brevitas:
            values = self.brevitas(events.frames, events.thresholds)
            for event in np.flatnonzero(
                encode(values, self.design.result_fields) != events.words
            ).tolist():
                got = ", ".join(f"{name} {column[event]:.9g}" for name, column in values.items())
                wanted = self._describe(events.words[event])
                self._fail(events, event, f"Brevitas gives {got}, the reference {wanted}")

    def _check_ports(self, events: Events, scenario: Scenario, rtl: Results) -> None:
        if scenario.name not in self.report.scenarios:
            self.report.scenarios.append(scenario.name)
        expected, owners = expected_results(self.design, scenario.beats, events.words)
        for index, fault in self._faults(expected, rtl, timed=True):
            self._fail(
                events, owners[index], f"the RTL differs with {scenario.name}: {fault}", in_rtl=True
            )
        if not scenario.needs_clocks:
            for index, fault in self._faults(expected, self.hls.play(scenario.beats), timed=False):
                self._fail(
                    events, owners[index], f"the HLS C++ differs with {scenario.name}: {fault}"
                )

    def _faults(
        self, expected: Results, seen: Results, *, timed: bool
    ) -> Iterable[tuple[int, str]]:
        for index in range(len(expected)):
            if index >= len(seen):
                yield index, "no result came"
            elif timed and seen.clock[index] != expected.clock[index]:
                late = seen.clock[index] - expected.clock[index]
                yield index, f"the result came {late:+d} clocks from when the schedule says"
            elif seen.word[index] != expected.word[index]:
                got, wanted = (self._describe(each.word[index]) for each in (seen, expected))
                yield index, f"it gives {got}, the reference {wanted}"
            elif seen.flags[index] != expected.flags[index]:
                yield index, f"TUSER is {seen.flags[index]:03b}, not {expected.flags[index]:03b}"
        if len(seen) > len(expected):
            yield len(expected) - 1, f"{len(seen) - len(expected)} results too many came"

    def _describe(self, word: np.uint64) -> str:
        values = decode(np.array([word]), self.design.result_fields)
        return ", ".join(f"{name} {value[0]:.9g}" for name, value in values.items())

    def _fail(self, events: Events, event: int, fault: str, *, in_rtl: bool = False) -> None:
        if (name := events.names[event]) in self.wrong:
            return
        self.wrong.add(name)
        self.report.mismatches += 1
        if len(self.report.failures) < _FAILURES_LISTED:
            where = f"; {self._locate(events, event)}" if in_rtl else ""
            self.report.failures.append(f"Event {name}: {fault}{where}.")

    def _locate(self, events: Events, event: int) -> str:
        """Replay an event after its predecessor, in case the one leaks into the other."""
        pair = slice(max(event - 1, 0), event + 1)
        with tempfile.TemporaryDirectory() as scratch:
            waveform = None if self.report.waveform else Path(scratch) / WAVEFORM
            _, layers = self._look_inside(events.frames[pair], events.thresholds[pair], waveform)
            if waveform:
                add_files(self.folder, {WAVEFORM: waveform.read_bytes()})
        self.report.waveform = WAVEFORM
        return layers.get(min(event, 1), "every layer agrees when it is replayed back to back")

    def _look_inside(
        self, frames: Frames, thresholds: NDArray[np.float32], waveform: Path | None = None
    ) -> tuple[Results, dict[int, str]]:
        beats: Beats = to_beats(self.design, frames, thresholds)
        observed = self.rtl.observe(beats, probed_streams(self.design), waveform)
        tensors = self.reference.tensors(frames, thresholds)
        layers = first_differing_layers(
            self.design, self.reference, frames.valid, tensors, observed.streams
        )
        return observed.results, layers
