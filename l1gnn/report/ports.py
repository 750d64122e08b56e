"""The top's signals, as an integrator needs them."""

from l1gnn.design import Design
from l1gnn.report.figures import Port


def ports(design: Design) -> list[Port]:
    lanes = (
        f"{design.lanes} x {design.lane_bits} bits, lane 0 lowest; {design.beats} beats an event"
    )
    lanes += f", whose last {design.spare} lanes are ignored" * bool(design.spare)
    threshold, has_rows = filter(None, [design.threshold_field]), bool(design.row_fields)
    beats = f"{design.beats} beats" if has_rows else "one beat"
    rows = [
        ("ap_clk", "in", 1, "the one clock"),
        ("ap_rst_n", "in", 1, "synchronous reset, active low; drops every event in flight"),
        ("nodes_TDATA", "in", design.node_bits, lanes),
        ("nodes_TVALID", "in", 1, "may pause anywhere"),
        ("nodes_TREADY", "out", 1, "always high"),
        ("nodes_TLAST", "in", 1, "on an event's last beat"),
        ("nodes_TUSER", "in", 1, "on any beat: the event was cut to the capacity"),
        ("nodes_TKEEP", "in", design.node_bits // 8, "ignored"),
        ("nodes_TSTRB", "in", design.node_bits // 8, "ignored"),
        *(("threshold", "in", each.bits, "read with an event's last beat") for each in threshold),
        ("result_TDATA", "out", design.result_bits, f"{beats} for each event"),
        ("result_TVALID", "out", 1, "stays high until the result is taken"),
        ("result_TREADY", "in", 1, "while it is low, later results are lost"),
        ("result_TLAST", "out", 1, "on a result's last beat" if has_rows else "always high"),
        ("result_TUSER", "out", 3, "bit 0 overflow; bit 1 malformed frame; bit 2 results lost"),
        ("result_TKEEP", "out", design.result_bits // 8, "all high"),
        ("result_TSTRB", "out", design.result_bits // 8, "all high"),
    ]
    return [Port(**dict(zip(Port.model_fields, row, strict=True))) for row in rows]  # type: ignore[arg-type]
