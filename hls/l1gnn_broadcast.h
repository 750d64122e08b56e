// Repeats an event's one row in each of a frame's beats.
#ifndef L1GNN_BROADCAST_H
#define L1GNN_BROADCAST_H

#include "l1gnn_stream.h"

namespace l1gnn {

template <typename CONFIG>
void broadcast(stream<CONFIG::ROW_W> rows[1], stream<CONFIG::ROW_W> repeated[1]) {
#pragma HLS pipeline II = 1 style = flp
    static ap_uint<address_bits(CONFIG::BEATS)> beat = 0;
    static ap_uint<CONFIG::ROW_W> held = 0;
#pragma HLS reset variable = beat

    if (beat == 0) {
        if (rows[0].empty())
            return;
        held = rows[0].read();
    }
    repeated[0].write(held);
    count_beat<CONFIG::BEATS>(beat);
}

} // namespace l1gnn

#endif
