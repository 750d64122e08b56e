// Stores each frame, and reads PORTS of its rows in each beat by indices {beat, lane}. With
// LOOP_SLOTS, each lane has so many ports, and the first reads only that lane.
#ifndef L1GNN_TABLE_GATHER_H
#define L1GNN_TABLE_GATHER_H

#include "l1gnn_stream.h"

namespace l1gnn {

template <typename CONFIG> constexpr int index_bits() {
    return address_bits(CONFIG::BEATS) + address_bits(CONFIG::LANES);
}

template <typename CONFIG> constexpr bool has_bank(int port, int lane) {
    return !CONFIG::LOOP_SLOTS || port == lane * CONFIG::LOOP_SLOTS ||
           port * CONFIG::LANES % CONFIG::PORTS;
}

template <typename CONFIG>
void table_gather(stream<CONFIG::ROW_W> rows[CONFIG::LANES],
                  stream<index_bits<CONFIG>()> indices[CONFIG::PORTS],
                  stream<CONFIG::ROW_W> found[CONFIG::PORTS]) {
#pragma HLS pipeline II = 1 style = flp
    constexpr int LANES = CONFIG::LANES, BEATS = CONFIG::BEATS, PORTS = CONFIG::PORTS;
    constexpr int BEAT_W = address_bits(BEATS), LANE_W = address_bits(LANES);
    constexpr int PAGE_W = address_bits(1 + (CONFIG::SKEW + BEATS - 1) / BEATS);
    // A copy for each port and a bank for each lane: every memory has one reader and one writer.
    static ap_uint<CONFIG::ROW_W> banks[PORTS][LANES][1 << (PAGE_W + BEAT_W)];
    static ap_uint<PAGE_W> write_page = 0, read_page = 0;
    static ap_uint<PAGE_W + 1> full_pages = 0;
    static ap_uint<BEAT_W> write_beat = 0, read_beat = 0;
#pragma HLS array_partition variable = banks type = complete dim = 1
#pragma HLS array_partition variable = banks type = complete dim = 2
#pragma HLS bind_storage variable = banks type = ram_s2p
    // One call never reads the page that it writes.
#pragma HLS dependence variable = banks type = intra false
#pragma HLS reset variable = write_page
#pragma HLS reset variable = read_page
#pragma HLS reset variable = full_pages
#pragma HLS reset variable = write_beat
#pragma HLS reset variable = read_beat

    const bool reading = full_pages != 0 && !indices[0].empty();
    const bool writing = full_pages != 1 << PAGE_W && !rows[0].empty();
    if (reading) {
        for (int port = 0; port < PORTS; port++) {
#pragma HLS unroll
            const int index = indices[port].read();
            const int address = read_page.to_int() << BEAT_W | index >> LANE_W;
            ap_uint<CONFIG::ROW_W> row = 0;
            for (int lane = 0; lane < LANES; lane++) {
#pragma HLS unroll
                if (has_bank<CONFIG>(port, lane) && index % (1 << LANE_W) == lane)
                    row = banks[port][lane][address];
            }
            found[port].write(row);
        }
        if (count_beat<BEATS>(read_beat)) {
            read_page++;
            full_pages--;
        }
    }
    if (writing) {
        for (int lane = 0; lane < LANES; lane++) {
#pragma HLS unroll
            const ap_uint<CONFIG::ROW_W> row = rows[lane].read();
            for (int port = 0; port < PORTS; port++) {
#pragma HLS unroll
                if (has_bank<CONFIG>(port, lane))
                    banks[port][lane][write_page.to_int() << BEAT_W | write_beat.to_int()] = row;
            }
        }
        if (count_beat<BEATS>(write_beat)) {
            write_page++;
            full_pages++;
        }
    }
}

} // namespace l1gnn

#endif
