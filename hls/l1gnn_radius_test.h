// How two nodes {valid, coordinates} lie to each other.
#ifndef L1GNN_RADIUS_TEST_H
#define L1GNN_RADIUS_TEST_H

#include "l1gnn_stream.h"

namespace l1gnn {

template <typename CONFIG> constexpr int node_bits() {
    return CONFIG::DIMENSIONS * CONFIG::COORDINATE_W + 1;
}

// On one axis; where that has a period, the shorter way round.
template <typename CONFIG>
ap_int<CONFIG::COORDINATE_W + 1> difference(const words<node_bits<CONFIG>()> &a,
                                            const words<node_bits<CONFIG>()> &b, int axis) {
#pragma HLS inline
    constexpr int WIDTH = CONFIG::COORDINATE_W;
    const ap_int<WIDTH> of_a = a.from(axis * WIDTH), of_b = b.from(axis * WIDTH);
    const long long apart = of_a.to_int64() - of_b.to_int64(), period = CONFIG::PERIODS(axis);
    return apart > period / 2 ? apart - period : apart < -(period / 2) ? apart + period : apart;
}

template <typename CONFIG>
bool both_valid(const words<node_bits<CONFIG>()> &a, const words<node_bits<CONFIG>()> &b) {
#pragma HLS inline
    return a.from(node_bits<CONFIG>() - 1) & b.from(node_bits<CONFIG>() - 1) & 1;
}

// Whether both are valid, and within sqrt(LIMIT) of each other.
template <typename CONFIG>
bool in_radius(const words<node_bits<CONFIG>()> &a, const words<node_bits<CONFIG>()> &b) {
#pragma HLS inline
    // A signed number of LOW_W bits holds every difference that can be within the radius.
    constexpr int LOW_W = (address_bits(CONFIG::LIMIT + 1) + 1) / 2 + 1;

    bool close = both_valid<CONFIG>(a, b);
    ap_uint<2 * LOW_W + 1> sum = 0;
    for (int axis = 0; axis < CONFIG::DIMENSIONS; axis++) {
#pragma HLS unroll
        const long long apart = difference<CONFIG>(a, b, axis).to_int64();
        const ap_int<LOW_W> low = apart;
        ap_uint<2 * LOW_W> square = low.to_int() * low.to_int();
#pragma HLS bind_op variable = square op = mul impl = fabric
        close = close && low.to_int() == apart;
        sum = sum.to_int() + square.to_int();
    }
    return close && sum.to_int() <= CONFIG::LIMIT;
}

} // namespace l1gnn

#endif
