"""Vivado: how it is called, where it leaves its results, and what its reports say."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from l1gnn.errors import L1gnnError
from l1gnn.report.vendor import VendorRun

NAME, SOURCES, SCRIPT = "Vivado", "rtl", "vivado.tcl"
PROGRAMS = {"vivado": ("-version", ("-mode", "batch", "-nojournal", "-source", SCRIPT))}
_REPORTS = ("utilization.rpt", "timing.rpt", "route_status.rpt", "stages.rpt")
# Rows of the utilisation report, under their names for UltraScale+ and for the 7 series.
_ROWS = {
    "lut": "CLB LUTs|Slice LUTs",
    "ff": "CLB Registers|Slice Registers",
    "dsp": "DSPs",
    "bram36": "Block RAM Tile",
    "uram": "URAM",
}
_NUMBER = r"-?\d+(?:\.\d+)?"


@dataclass(frozen=True)
class Timing:
    """The worst slacks, and the clock and the logic levels of the path with the worst for setup."""

    setup_slack_ns: float | None
    hold_slack_ns: float | None
    pulse_slack_ns: float | None
    period_ns: float | None
    logic_levels: int | None

    @property
    def met(self) -> bool | None:
        slacks = (self.setup_slack_ns, self.hold_slack_ns, self.pulse_slack_ns)
        if any(slack is not None and slack < 0 for slack in slacks):
            return False
        return None if None in slacks else True

    @property
    def shortest_period_ns(self) -> float | None:
        if self.period_ns is None or self.setup_slack_ns is None:
            return None
        return round(self.period_ns - self.setup_slack_ns, 3)


def collect(work: Path, top: str, kept: Path) -> None:
    """Copy the reports out of a folder where the script has run."""
    for name in _REPORTS:
        if not (report := work / "routed" / name).is_file():
            raise L1gnnError(f"it wrote no {name} for {top}")
        shutil.copyfile(report, kept / name)


def figures(kept: Path, version: str) -> VendorRun:
    """The timing of a design with unrouted nets is a guess of Vivado's, and is left out."""
    used, timed, status = ((kept / name).read_text(errors="replace") for name in _REPORTS[:3])
    routed, timing = is_routed(status), read_timing(timed)
    done = "placed and routed" if routed else "placed, but not fully routed,"
    run = VendorRun.model_validate(
        {
            "tool": "vivado",
            "version": version,
            "source": f"the RTL, {done} out of context by {version}",
            "routed": routed,
            "meets_timing": routed and timing.met,
            "logic_levels": timing.logic_levels,
            **read_utilisation(used),
        }
    )
    if routed:
        run.clock_period_ns = timing.shortest_period_ns
        run.setup_slack_ns, run.hold_slack_ns = timing.setup_slack_ns, timing.hold_slack_ns
    return run


def read_utilisation(report: str) -> dict[str, float | None]:
    """A name's first row is for the whole chip; later ones are for its dies."""
    used = {
        resource: _first(rf"^\| *(?:{names})\*? *\| *({_NUMBER}) *\|", report)
        for resource, names in _ROWS.items()
    }
    if used["lut"] is None:
        raise L1gnnError("the utilisation report has no count of LUTs")
    return used


def read_timing(report: str) -> Timing:
    """From `report_timing_summary`, for a design with one clock."""
    summary = report.partition("| Design Timing Summary")[2]
    if not (table := re.search(r"^ *(WNS\(ns\).*)\n[- ]+\n(.*)", summary, re.MULTILINE)):
        raise L1gnnError("the timing report has no summary")
    columns = dict(zip(re.split(r" {2,}", table[1].strip()), table[2].split(), strict=False))
    setup, hold, pulse = (
        _first(f"^({_NUMBER})$", columns.get(f"{name}(ns)", "")) for name in ("WNS", "WHS", "WPWS")
    )
    clocks = summary.partition("| Clock Summary")[2]
    slowest = summary.partition("Max Delay Paths")[2].partition("Min Delay Paths")[0]
    levels = _first(r"Logic Levels: +(\d+)", slowest)
    period = _first(rf"^\S+ +\{{.*\}} +({_NUMBER})", clocks)
    return Timing(setup, hold, pulse, period, None if levels is None else int(levels))


def is_routed(report: str) -> bool:
    """From `report_route_status`."""
    routable, routed, wrong = (
        _first(rf"# of {nets}\.* *: *(\d+)", report)
        for nets in ("routable nets", "fully routed nets", "nets with routing errors")
    )
    if routable is None or wrong is None:
        raise L1gnnError("the route status has no count of nets")
    return routed == routable and not wrong


def _first(pattern: str, text: str) -> float | None:
    found = re.search(pattern, text, re.MULTILINE)
    return float(found[1]) if found else None
