// a - b on one axis; with a PERIOD, the shorter way round. LATE gives it a clock, which a period
// needs.
`default_nettype none

module l1gnn_difference #(
    parameter int COORDINATE_W = 10,
    parameter int PERIOD = 804,
    parameter int LATE = 1
) (
    /* verilator lint_off UNUSEDSIGNAL */  // unless LATE
    input  wire logic                           clk,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire logic signed [COORDINATE_W-1:0] a,
    input  wire logic signed [COORDINATE_W-1:0] b,
    output wire logic signed [COORDINATE_W:0]   apart
);
  if (PERIOD != 0 && LATE == 0) begin : bad_period
    $error("l1gnn_difference: a PERIOD needs LATE");
  end

  localparam int W = COORDINATE_W + 1;
  localparam int HALF = PERIOD / 2;
  wire logic signed [W-1:0] direct = W'(a) - W'(b);

  if (LATE == 0) begin : at_once
    assign apart = direct;
  end else begin : late
    logic [W-1:0] direct_reg;
    always_ff @(posedge clk) direct_reg <= direct;

    if (PERIOD == 0 || HALF >= 2 ** COORDINATE_W - 1) begin : straight
      assign apart = direct_reg;
    end else begin : round
      logic over_reg, under_reg;
      always_ff @(posedge clk) begin
        over_reg  <= 1'(((W + 1)'(HALF) - (W + 1)'(direct)) >> W);
        under_reg <= 1'(((W + 1)'(HALF) + (W + 1)'(direct)) >> W);
      end
      assign apart = direct_reg + (over_reg ? W'(-PERIOD) : under_reg ? W'(PERIOD) : '0);
    end
  end
endmodule

`default_nettype wire
