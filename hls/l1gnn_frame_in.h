// The AXI4-Stream input. Each row leaves with a `discard` bit on top, set on the beat where a
// frame turns out short or long; the rest of a long frame goes no further. Every frame gives a
// status {malformed, overflow}; a good one also gives the threshold, if there is one. The last
// SPARE lanes of the last beat lie past the capacity, and lose their valid bit.
#ifndef L1GNN_FRAME_IN_H
#define L1GNN_FRAME_IN_H

#include "l1gnn_stream.h"

namespace l1gnn {

// True if the beat ends a good frame.
template <typename CONFIG, typename BEAT>
bool take_beat(hls::stream<BEAT> &port, stream<CONFIG::ROW_W + 1> rows[CONFIG::LANES],
               stream<2> status[1]) {
#pragma HLS inline
    static ap_uint<address_bits(CONFIG::BEATS)> beat = 0;
    static bool too_long = false, overflow = false;
#pragma HLS reset variable = beat
#pragma HLS reset variable = too_long
#pragma HLS reset variable = overflow

    if (port.empty())
        return false;
    const BEAT word = port.read();
    const bool ends = word.last;
    const bool complete = !too_long && count_beat<CONFIG::BEATS>(beat);
    overflow = overflow || word.user;

    if (!too_long) {
        for (int lane = 0; lane < CONFIG::LANES; lane++) {
#pragma HLS unroll
            const int low = lane * CONFIG::LANE_W;
            ap_uint<CONFIG::ROW_W + 1> row = word.data.range(low + CONFIG::ROW_W - 1, low);
            row[CONFIG::ROW_W] = ends != complete;
            if (complete && lane >= CONFIG::LANES - CONFIG::SPARE)
                row[CONFIG::ROW_W - 1] = 0;
            rows[lane].write(row);
        }
    }
    too_long = !ends && (too_long || complete);
    if (ends) {
        status[0].write(2 * !complete + overflow);
        beat = 0;
        overflow = false;
    }
    return ends && complete;
}

template <typename CONFIG, typename BEAT>
void frame_in(hls::stream<BEAT> &port, stream<CONFIG::ROW_W + 1> rows[CONFIG::LANES],
              stream<2> status[1]) {
#pragma HLS pipeline II = 1 style = flp
    take_beat<CONFIG>(port, rows, status);
}

template <typename CONFIG, typename BEAT>
void frame_in(hls::stream<BEAT> &port, ap_uint<CONFIG::THRESHOLD_W> threshold,
              stream<CONFIG::ROW_W + 1> rows[CONFIG::LANES],
              stream<CONFIG::THRESHOLD_W> thresholds[1], stream<2> status[1]) {
#pragma HLS pipeline II = 1 style = flp
    if (take_beat<CONFIG>(port, rows, status))
        thresholds[0].write(threshold);
}

} // namespace l1gnn

#endif
