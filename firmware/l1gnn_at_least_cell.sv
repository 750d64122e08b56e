// Whether fewer than LEAST of the bits are set, CLOCKS later. A level of logic may come before it.
`default_nettype none

module l1gnn_at_least_cell #(
    parameter int BITS = 129,
    parameter int LEAST = 8,
    parameter int CLOCKS = 2
) (
    input  wire logic            clk,
    input  wire logic [BITS-1:0] bits,
    output wire logic            too_few
);
  localparam int SIXES = (BITS + 5) / 6;
  localparam int GROUPS = (SIXES + 3) / 4;
  localparam int SUM_W = $clog2((BITS > LEAST ? BITS : LEAST) + 32) + 1;

  wire logic [6*SIXES-1:0] padded = (6 * SIXES)'(bits);
  logic [3*SIXES-1:0] counts;
  wire logic [12*GROUPS-1:0] all_counts = (12 * GROUPS)'(counts);
  logic [(GROUPS+1)*SUM_W-1:0] terms;
  /* verilator lint_off UNUSEDSIGNAL */  // only the sign matters
  logic [SUM_W-1:0] surplus;
  /* verilator lint_on UNUSEDSIGNAL */

  for (genvar six = 0; six < SIXES; six++) begin : sixes
    l1gnn_count_ones #(.BITS(6)) counter (.bits(padded[6*six+:6]), .count(counts[3*six+:3]));
  end
  for (genvar group = 0; group < GROUPS; group++) begin : groups
    wire logic [3:0] low = 4'(all_counts[12*group+:3]) + 4'(all_counts[12*group+3+:3]);
    wire logic [3:0] high = 4'(all_counts[12*group+6+:3]) + 4'(all_counts[12*group+9+:3]);
    logic [4:0] count_reg;
    always_ff @(posedge clk) count_reg <= 5'(low) + 5'(high);
    assign terms[group*SUM_W+:SUM_W] = SUM_W'(count_reg);
  end
  assign terms[GROUPS*SUM_W+:SUM_W] = SUM_W'(-LEAST);

  l1gnn_sum_tree #(.TERMS(GROUPS + 1), .TERM_W(SUM_W), .SUM_W(SUM_W), .CLOCKS(CLOCKS - 1)) tree (
      .clk, .terms, .sum(surplus)
  );
  assign too_few = surplus[SUM_W-1];
endmodule

`default_nettype wire
