// Puts an event's row below the rows of its frame's last beat, and zeros below the others.
#ifndef L1GNN_TRAILER_H
#define L1GNN_TRAILER_H

#include "l1gnn_stream.h"

namespace l1gnn {

template <typename CONFIG>
void trailer(stream<CONFIG::ROW_W> rows[1], stream<CONFIG::EVENT_W> event[1],
             stream<CONFIG::ROW_W + CONFIG::EVENT_W> joined[1]) {
#pragma HLS pipeline II = 1 style = flp
    static ap_uint<address_bits(CONFIG::BEATS)> beat = 0;
#pragma HLS reset variable = beat

    if (rows[0].empty() || (beat == CONFIG::BEATS - 1 && event[0].empty()))
        return;
    ap_uint<CONFIG::ROW_W + CONFIG::EVENT_W> row = 0;
    if (count_beat<CONFIG::BEATS>(beat))
        row = event[0].read();
    row.range(CONFIG::ROW_W + CONFIG::EVENT_W - 1, CONFIG::EVENT_W) = rows[0].read();
    joined[0].write(row);
}

} // namespace l1gnn

#endif
