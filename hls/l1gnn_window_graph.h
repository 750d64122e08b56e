// For each slot of each row's window, whether it holds a valid node within the radius.
#ifndef L1GNN_WINDOW_GRAPH_H
#define L1GNN_WINDOW_GRAPH_H

#include "l1gnn_radius_test.h"
#include "l1gnn_window_gather.h"

namespace l1gnn {

template <typename CONFIG>
void window_graph(stream<node_bits<CONFIG>()> rows[CONFIG::LANES],
                  stream<1> present[CONFIG::LANES * CONFIG::SLOTS]) {
#pragma HLS pipeline II = 1 style = flp
    static ap_uint<address_bits(CONFIG::BEATS)> beat = 0;
#pragma HLS reset variable = beat
    ap_uint<node_bits<CONFIG>()> window[CONFIG::LANES][CONFIG::SLOTS];
#pragma HLS array_partition variable = window type = complete dim = 0

    if (!slide_window<CONFIG>(rows, window))
        return;
    for (int lane = 0; lane < CONFIG::LANES; lane++) {
#pragma HLS unroll
        for (int slot = 0; slot < CONFIG::SLOTS; slot++) {
#pragma HLS unroll
            const int place = beat.to_int() * CONFIG::LANES + lane + window_offset(slot);
            const bool inside = place >= 0 && place < CONFIG::BEATS * CONFIG::LANES;
            const words<node_bits<CONFIG>()> node(window[lane][0]), other(window[lane][slot]);
            const bool close = in_radius<CONFIG>(node, other);
            present[lane * CONFIG::SLOTS + slot].write(inside && close);
        }
    }
    count_beat<CONFIG::BEATS>(beat);
}

} // namespace l1gnn

#endif
