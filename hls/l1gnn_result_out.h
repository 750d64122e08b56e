// The AXI4-Stream output: BEATS beats for each good frame, and one for a malformed one. The last
// has TUSER = {lost, malformed, overflow}. A beat that finds the port's FIFO full is dropped, and
// the next one through says `lost`.
#ifndef L1GNN_RESULT_OUT_H
#define L1GNN_RESULT_OUT_H

#include "l1gnn_stream.h"

namespace l1gnn {

// Results are {TLAST, TUSER, TDATA}.
template <typename CONFIG>
void result_out(stream<CONFIG::ROW_W> rows[1], stream<2> status[1],
                stream<CONFIG::DATA_W + 4> &results) {
#pragma HLS pipeline II = 1 style = flp
    static ap_uint<2> flags = 0;
    static ap_uint<address_bits(CONFIG::BEATS)> beat = 0;
    static bool waiting = false, lost = false;
#pragma HLS reset variable = beat
#pragma HLS reset variable = waiting
#pragma HLS reset variable = lost

    const bool malformed = flags[1];
    bool done = false;
    if (waiting && (malformed || !rows[0].empty())) {
        ap_uint<CONFIG::DATA_W + 4> result = 0;
        if (!malformed)
            result = rows[0].read();
        done = malformed || count_beat<CONFIG::BEATS>(beat);
        result.range(CONFIG::DATA_W + 3, CONFIG::DATA_W) = 4 * lost + (done ? 8 + flags.to_int() : 0);
        lost = !results.write_nb(result);
    }
    if (done || !waiting)
        waiting = status[0].read_nb(flags);
}

// A process of its own, because Vitis allows no non-blocking write to an AXI4-Stream port.
template <typename CONFIG, typename BEAT>
void offer_results(stream<CONFIG::DATA_W + 4> &results, hls::stream<BEAT> &port) {
#pragma HLS pipeline II = 1 style = flp
    if (results.empty())
        return;
    const ap_uint<CONFIG::DATA_W + 4> result = results.read();
    BEAT word;
    word.data = result;
    word.keep = -1;
    word.strb = -1;
    word.user = field(result, CONFIG::DATA_W, 3);
    word.last = field(result, CONFIG::DATA_W + 3, 1);
    port.write(word);
}

} // namespace l1gnn

#endif
