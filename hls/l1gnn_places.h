// Each row's place in its frame, from 0.
#ifndef L1GNN_PLACES_H
#define L1GNN_PLACES_H

#include "l1gnn_stream.h"

namespace l1gnn {

template <typename CONFIG>
void places(stream<1> rows[CONFIG::LANES],
            stream<address_bits(CONFIG::LANES * CONFIG::BEATS)> numbers[CONFIG::LANES]) {
#pragma HLS pipeline II = 1 style = flp
    static ap_uint<address_bits(CONFIG::BEATS)> beat = 0;
#pragma HLS reset variable = beat

    if (rows[0].empty())
        return;
    for (int lane = 0; lane < CONFIG::LANES; lane++) {
#pragma HLS unroll
        rows[lane].read();
        numbers[lane].write(beat.to_int() * CONFIG::LANES + lane);
    }
    count_beat<CONFIG::BEATS>(beat);
}

} // namespace l1gnn

#endif
