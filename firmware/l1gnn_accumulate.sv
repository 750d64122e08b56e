// For each column, the sum of a frame's beats, or the LARGEST of them as unsigned numbers; one
// clock after the last. Sums wrap, so they serve signed columns too.
`default_nettype none

module l1gnn_accumulate #(
    parameter int BEATS = 54,
    parameter int COLUMNS = 1,
    parameter int COLUMN_W = 14,
    parameter int LARGEST = 0
) (
    input  wire logic                        clk,
    input  wire logic                        rst,
    input  wire logic                        s_rows_valid,
    input  wire logic [COLUMNS*COLUMN_W-1:0] s_rows_data,
    output logic                             m_rows_valid,
    output logic      [COLUMNS*COLUMN_W-1:0] m_rows_data
);
  logic first_reg, last;

  /* verilator lint_off PINCONNECTEMPTY */
  l1gnn_beat_counter #(.BEATS(BEATS)) counter (
      .clk, .rst, .valid(s_rows_valid), .restart(1'b0), .beat(), .last
  );
  /* verilator lint_on PINCONNECTEMPTY */

  for (genvar column = 0; column < COLUMNS; column++) begin : columns
    wire logic [COLUMN_W-1:0] term = s_rows_data[column*COLUMN_W+:COLUMN_W];
    wire logic [COLUMN_W-1:0] held = m_rows_data[column*COLUMN_W+:COLUMN_W];
    wire logic larger = 1'(({1'b0, held} - {1'b0, term}) >> COLUMN_W);

    always_ff @(posedge clk) begin
      if (s_rows_valid && (LARGEST == 0 || first_reg || larger)) begin
        m_rows_data[column*COLUMN_W+:COLUMN_W] <= (LARGEST != 0 || first_reg ? '0 : held) + term;
      end
    end
  end

  always_ff @(posedge clk) begin
    m_rows_valid <= !rst && s_rows_valid && last;
    first_reg <= rst || (s_rows_valid ? last : first_reg);
  end
endmodule

`default_nettype wire
