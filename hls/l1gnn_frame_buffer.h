// Stores each frame, and replays it once it is whole. The top bit of a row abandons the frame.
#ifndef L1GNN_FRAME_BUFFER_H
#define L1GNN_FRAME_BUFFER_H

#include "l1gnn_stream.h"

namespace l1gnn {

template <typename CONFIG>
void frame_buffer(stream<CONFIG::ROW_W> rows[CONFIG::LANES],
                  stream<CONFIG::ROW_W> replayed[CONFIG::LANES]) {
#pragma HLS pipeline II = 1 style = flp
    constexpr int LANES = CONFIG::LANES, BEATS = CONFIG::BEATS, BEAT_W = address_bits(BEATS);
    static ap_uint<CONFIG::ROW_W> pages[LANES][2 << BEAT_W];
    static ap_uint<BEAT_W> write_beat = 0, read_beat = 0;
    static bool write_page = false, replaying = false;
#pragma HLS array_partition variable = pages type = complete dim = 1
#pragma HLS bind_storage variable = pages type = ram_s2p
    // One call never reads the page that it writes.
#pragma HLS dependence variable = pages type = intra false
#pragma HLS reset variable = write_beat
#pragma HLS reset variable = read_beat
#pragma HLS reset variable = replaying

    if (replaying) {
        for (int lane = 0; lane < LANES; lane++) {
#pragma HLS unroll
            replayed[lane].write(pages[lane][!write_page << BEAT_W | read_beat.to_int()]);
        }
        replaying = !count_beat<BEATS>(read_beat);
    }

    // A frame takes as many calls to arrive as to replay, so a page is free by its last beat.
    if (rows[0].empty())
        return;
    bool discard = false;
    for (int lane = 0; lane < LANES; lane++) {
#pragma HLS unroll
        const ap_uint<CONFIG::ROW_W> row = rows[lane].read();
        pages[lane][write_page << BEAT_W | write_beat.to_int()] = row;
        discard = row[CONFIG::ROW_W - 1];
    }
    if (discard) {
        write_beat = 0;
    } else if (count_beat<BEATS>(write_beat)) {
        write_page = !write_page;
        replaying = true;
    }
}

} // namespace l1gnn

#endif
