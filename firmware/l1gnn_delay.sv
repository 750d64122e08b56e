// Delays a stream by a fixed number of clocks. Only `valid` is reset.
`default_nettype none

module l1gnn_delay #(
    parameter int DATA_W = 8,
    parameter int CLOCKS = 3
) (
    input  wire logic              clk,
    input  wire logic              rst,
    input  wire logic              s_rows_valid,
    input  wire logic [DATA_W-1:0] s_rows_data,
    output wire logic              m_rows_valid,
    output wire logic [DATA_W-1:0] m_rows_data
);
  l1gnn_valid_delay #(.CLOCKS(CLOCKS)) valid_delay (
      .clk, .rst, .s_valid(s_rows_valid), .m_valid(m_rows_valid)
  );
  l1gnn_data_delay #(.DATA_W(DATA_W), .CLOCKS(CLOCKS)) data_delay (
      .clk, .s_data(s_rows_data), .m_data(m_rows_data)
  );
endmodule

`default_nettype wire
