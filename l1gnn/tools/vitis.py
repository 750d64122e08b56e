"""Vitis HLS: how it is called, where it leaves its results, and what its report says."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

from l1gnn.errors import L1gnnError
from l1gnn.report.vendor import VendorRun

NAME, SOURCES, SCRIPT = "Vitis HLS", "hls", "build.tcl"
# For each program, newest first: its arguments for the version, and for the script.
PROGRAMS = {
    "vitis-run": ("--version", ("--mode", "hls", "--tcl", SCRIPT)),
    "vitis_hls": ("-version", ("-f", SCRIPT)),
}
VERILOG = "verilog"
_SOURCE = "the HLS C++, as estimated by C synthesis in {}; not placed or routed"


def collect(work: Path, top: str, kept: Path) -> None:
    """Copy the reports and the Verilog out of a project that has been built."""
    if not (found := list(work.glob(f"*/*/syn/report/{top}_csynth.xml"))):
        raise L1gnnError(f"it wrote no {top}_csynth.xml")
    report, verilog = found[0], found[0].parents[1] / "verilog"
    if not (verilog / f"{top}.v").is_file():
        raise L1gnnError(f"it wrote no {top}.v")
    shutil.copyfile(report, kept / "csynth.xml")
    if (readable := report.with_suffix(".rpt")).is_file():
        shutil.copyfile(readable, kept / "csynth.rpt")
    shutil.copytree(verilog, kept / VERILOG)


def figures(kept: Path, version: str) -> VendorRun:
    """The estimates in `csynth.xml`. Its latency is that of one call, not of an event."""
    try:
        report = ElementTree.parse(kept / "csynth.xml").getroot()
    except ElementTree.ParseError as error:
        raise L1gnnError(f"csynth.xml is not XML ({error})") from error

    def count(*names: str) -> int | None:
        texts = (report.findtext(f"AreaEstimates/Resources/{name}", "").strip() for name in names)
        return next((int(text) for text in texts if text.isdecimal()), None)

    if count("LUT") is None:
        raise L1gnnError("csynth.xml has no estimate of LUTs")
    timing = "PerformanceEstimates/SummaryOfTimingAnalysis"
    period = report.findtext(f"{timing}/EstimatedClockPeriod", "").strip()
    in_ns = report.findtext(f"{timing}/unit") == "ns" and period.replace(".", "", 1).isdecimal()
    halves = count("BRAM_18K")
    return VendorRun(
        tool="vitis",
        version=version,
        source=_SOURCE.format(version),
        lut=count("LUT"),
        ff=count("FF"),
        dsp=count("DSP", "DSP48E"),
        bram36=None if halves is None else halves / 2,
        uram=count("URAM"),
        clock_period_ns=(float(period) or None) if in_ns else None,
    )
