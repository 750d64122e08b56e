// Whether `enable` is set and two points lie within sqrt(LIMIT) of each other, three clocks later;
// four with any period. Only the low bits of each difference are squared; the others just tell
// near from far.
`default_nettype none

module l1gnn_radius_test #(
    parameter int DIMENSIONS = 3,
    parameter int COORDINATE_W = 16,
    parameter int LIMIT = 51,
    parameter logic [DIMENSIONS*16-1:0] PERIODS = 0
) (
    input  wire logic                               clk,
    input  wire logic                               enable,
    input  wire logic [DIMENSIONS*COORDINATE_W-1:0] a,
    input  wire logic [DIMENSIONS*COORDINATE_W-1:0] b,
    output logic                                    in_radius
);
  // A signed number of LOW_W bits holds every difference that can be within the radius.
  localparam int LOW_W = ($clog2(LIMIT + 1) + 1) / 2 + 1;
  localparam int APART_W = COORDINATE_W >= LOW_W ? COORDINATE_W + 1 : LOW_W + 1;
  localparam int SUM_W = $clog2(LIMIT + 2) + 3;
  localparam int MAX_DIMENSIONS = 4;
  localparam int LATE = PERIODS != 0 ? 1 : 0;

  if (DIMENSIONS < 1 || DIMENSIONS > MAX_DIMENSIONS) begin : bad_dimensions
    $error("l1gnn_radius_test: DIMENSIONS must be from 1 to 4");
  end

  // One bit of `offset` plus each difference's square, which stops growing just past the limit.
  function automatic logic [2**LOW_W-1:0] term_bits(input integer offset, input integer position);
    integer code, apart, square;
    for (code = 0; code < 2 ** LOW_W; code = code + 1) begin
      apart = code < 2 ** (LOW_W - 1) ? code : 2 ** LOW_W - code;
      square = apart * apart > LIMIT ? LIMIT + 1 : apart * apart;
      term_bits[code] = 1'((offset + square) >> position);
    end
  endfunction

  logic [DIMENSIONS-1:0] close_reg;
  logic [DIMENSIONS*SUM_W-1:0] terms_reg;
  logic [LATE:0] enable_reg;
  logic candidate_reg;

  for (genvar axis = 0; axis < DIMENSIONS; axis++) begin : axes
    logic signed [COORDINATE_W:0] narrow;
    wire logic [APART_W-1:0] apart = APART_W'(narrow);
    logic [LOW_W-1:0] low_reg;

    l1gnn_difference #(
        .COORDINATE_W(COORDINATE_W), .PERIOD(int'(PERIODS[axis*16+:16])), .LATE(LATE)
    ) difference (
        .clk, .a(a[axis*COORDINATE_W+:COORDINATE_W]), .b(b[axis*COORDINATE_W+:COORDINATE_W]),
        .apart(narrow)
    );

    always_ff @(posedge clk) begin
      low_reg <= apart[LOW_W-1:0];
      close_reg[axis] <= &apart[APART_W-1:LOW_W-1] || !(|apart[APART_W-1:LOW_W-1]);
    end
    for (genvar position = 0; position < SUM_W; position++) begin : term
      // The first term takes the limit off, so that the sum's sign is the answer.
      localparam logic [2**LOW_W-1:0] BITS = term_bits(axis == 0 ? -(LIMIT + 1) : 0, position);
      always_ff @(posedge clk) terms_reg[axis*SUM_W+position] <= BITS[low_reg];
    end
  end

  wire logic [MAX_DIMENSIONS*SUM_W-1:0] terms = (MAX_DIMENSIONS * SUM_W)'(terms_reg);
  wire logic [SUM_W-1:0] sum_next = (terms[0+:SUM_W] + terms[SUM_W+:SUM_W])
      + (terms[2*SUM_W+:SUM_W] + terms[3*SUM_W+:SUM_W]);

  always_ff @(posedge clk) begin
    enable_reg <= (LATE + 1)'({enable_reg, enable});
    candidate_reg <= enable_reg[LATE] && &close_reg;
    in_radius <= candidate_reg && sum_next[SUM_W-1];
  end
endmodule

`default_nettype wire
