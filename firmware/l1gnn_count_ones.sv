// How many of a few bits are set. A table takes one LUT for each bit of a count of six.
`default_nettype none

module l1gnn_count_ones #(
    parameter int BITS = 6,
    parameter int COUNT_W = $clog2(BITS + 1)
) (
    input  wire logic [BITS-1:0]    bits,
    output wire logic [COUNT_W-1:0] count
);
  if (BITS > 8) begin : bad_bits
    $error("l1gnn_count_ones: BITS must be at most 8");
  end

  function automatic logic [2**BITS-1:0] count_bits(input integer position);
    integer pattern, ones, i;
    for (pattern = 0; pattern < 2 ** BITS; pattern = pattern + 1) begin
      ones = 0;
      for (i = 0; i < BITS; i = i + 1) ones = ones + (pattern >> i & 1);
      count_bits[pattern] = 1'(ones >> position);
    end
  endfunction

  for (genvar position = 0; position < COUNT_W; position++) begin : positions
    localparam logic [2**BITS-1:0] TABLE = count_bits(position);
    assign count[position] = TABLE[bits];
  end
endmodule

`default_nettype wire
