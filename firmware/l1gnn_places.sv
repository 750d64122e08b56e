// Each row's place in its frame, from 0.
`default_nettype none

module l1gnn_places #(
    parameter int LANES = 1,
    parameter int BEATS = 8,
    parameter int PLACE_W = $clog2(LANES * BEATS)
) (
    input  wire logic                     clk,
    input  wire logic                     rst,
    input  wire logic                     s_rows_valid,
    /* verilator lint_off UNUSEDSIGNAL */  // only the beats count
    input  wire logic [LANES-1:0]         s_rows_data,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic                          m_rows_valid,
    output logic      [LANES*PLACE_W-1:0] m_rows_data
);
  logic [$clog2(BEATS)-1:0] beat;

  /* verilator lint_off PINCONNECTEMPTY */
  l1gnn_beat_counter #(.BEATS(BEATS)) counter (
      .clk, .rst, .valid(s_rows_valid), .restart(1'b0), .beat, .last()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  always_ff @(posedge clk) begin
    for (int lane = 0; lane < LANES; lane++) begin
      m_rows_data[lane*PLACE_W+:PLACE_W] <= PLACE_W'(int'(beat) * LANES + lane);
    end
    m_rows_valid <= !rst && s_rows_valid;
  end
endmodule

`default_nettype wire
