"""The stream graph as SystemVerilog."""

from l1gnn.backend.compiler import Firmware
from l1gnn.backend.stream_graph import Stream
from l1gnn.backend.writers.rtl_kernel import kernel_module
from l1gnn.backend.writers.text import library, render
from l1gnn.design import OUTPUT_WORD


def rtl_sources(firmware: Firmware) -> dict[str, str]:
    """Every file of the RTL by name, one module in each, and the scripts for Yosys and Vivado."""
    sources = library("l1gnn.firmware", ".sv")
    for stage in firmware.graph.stages:
        if stage.is_map:
            module = f"{firmware.design.name}_{stage.name}"
            sources[f"{module}.sv"] = kernel_module(module, stage)
    sources[f"{firmware.design.top}.sv"] = render("top.sv", firmware, arriving=_arriving)
    if (design := firmware.design).board:
        shift = design.result_fields[0].exponent - OUTPUT_WORD[-1].exponent
        sources[f"{design.outermost}.sv"] = render("board.sv", firmware, score_shift=shift)
    for script in ("synth.ys", "tables.techmap", "vivado.tcl", "timing.xdc"):
        sources[script] = render(script, firmware)
    return sources


def _arriving(stream: Stream) -> str:
    """A stream's name at its reader."""
    return f"{stream.name}_delayed" if stream.delay else stream.name
