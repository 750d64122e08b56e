// Repeats an event's one row in each of a frame's beats.
`default_nettype none

module l1gnn_broadcast #(
    parameter int BEATS = 8,
    parameter int ROW_W = 8
) (
    input  wire logic             clk,
    input  wire logic             rst,
    input  wire logic             s_rows_valid,
    input  wire logic [ROW_W-1:0] s_rows_data,
    output wire logic             m_rows_valid,
    output logic      [ROW_W-1:0] m_rows_data
);
  logic [BEATS-1:0] pending_reg;

  always_ff @(posedge clk) begin
    if (s_rows_valid) m_rows_data <= s_rows_data;
    pending_reg <= rst ? '0 : s_rows_valid ? '1 : pending_reg >> 1;
  end

  assign m_rows_valid = pending_reg[0];
endmodule

`default_nettype wire
