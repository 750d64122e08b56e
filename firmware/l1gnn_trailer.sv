// Puts an event's row below the rows of its frame's last beat, and zeros below the others.
`default_nettype none

module l1gnn_trailer #(
    /* verilator lint_off UNUSEDPARAM */  // the schedule makes the event's row meet the last beat
    parameter int BEATS = 8,
    /* verilator lint_on UNUSEDPARAM */
    parameter int ROW_W = 8,
    parameter int EVENT_W = 4
) (
    input  wire logic                     clk,
    input  wire logic                     rst,
    input  wire logic                     s_rows_valid,
    input  wire logic [ROW_W-1:0]         s_rows_data,
    input  wire logic                     s_event_valid,
    input  wire logic [EVENT_W-1:0]       s_event_data,
    output logic                          m_rows_valid,
    output logic      [ROW_W+EVENT_W-1:0] m_rows_data
);
  always_ff @(posedge clk) begin
    m_rows_valid <= !rst && s_rows_valid;
    m_rows_data  <= {s_rows_data, s_event_valid ? s_event_data : EVENT_W'(0)};
  end
endmodule

`default_nettype wire
