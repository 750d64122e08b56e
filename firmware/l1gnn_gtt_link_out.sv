// The output link: a packet of one frame for each event, a clock after the core's result.
// Each event's note from the collectors waits in a queue, whatever the core's latency up to 16 events.
`default_nettype none

module l1gnn_gtt_link_out (
    input  wire logic        clk,
    input  wire logic        rst,
    input  wire logic        note_valid,
    input  wire logic [12:0] note,
    input  wire logic        result_valid,
    input  wire logic [31:0] score,
    input  wire logic        accept,
    input  wire logic        overflow,
    output logic      [63:0] data,
    output logic             valid,
    output logic             orbit
);
  logic [12:0] notes[16];
  logic [3:0] write_reg, read_reg;
  wire logic [12:0] own = notes[read_reg];
  wire logic sends = !rst && result_valid;

  always_ff @(posedge clk) begin
    if (note_valid) notes[write_reg] <= note;
    write_reg <= rst ? '0 : write_reg + 4'(note_valid);
    read_reg <= rst ? '0 : read_reg + 4'(result_valid);
    data <= sends ? {score, 5'b0, own[12:2], 13'b0, own[1], overflow, accept} : '0;
    valid <= sends;
    orbit <= sends && own[0];
  end
endmodule

`default_nettype wire
