// An exact graph. The whole frame is held while each of its beats is measured against it.
//
// Each slot is {crowded, present, beat, lane}. With LOOP, the first is the node itself. The others
// are its first neighbours within sqrt(LIMIT), and `crowded` says that it has more; or, with a
// DISTANCE_W that holds any squared distance, its nearest.
#ifndef L1GNN_ALL_PAIRS_GRAPH_H
#define L1GNN_ALL_PAIRS_GRAPH_H

#include "l1gnn_radius_test.h"

namespace l1gnn {

template <typename CONFIG> struct search {
    static constexpr int NODES = CONFIG::LANES * CONFIG::BEATS;
    static constexpr int NEIGHBOURS = CONFIG::SLOTS - CONFIG::LOOP;
    static constexpr int MARKS = CONFIG::DISTANCE_W ? 2 * NODES : NODES;
    static constexpr int SLOT_W = 2 + address_bits(CONFIG::BEATS) + address_bits(CONFIG::LANES);
    using node = words<node_bits<CONFIG>()>;

    static int slot_of(bool present, int beat, int lane) {
#pragma HLS inline
        return present << (SLOT_W - 2) | beat << address_bits(CONFIG::LANES) | lane;
    }

    static long long squared_distance(const node &a, const node &b) {
#pragma HLS inline
        long long sum = 0;
        for (int axis = 0; axis < CONFIG::DIMENSIONS; axis++) {
#pragma HLS unroll
            const long long apart = difference<CONFIG>(a, b, axis).to_int64();
            sum += apart * apart;
        }
        return sum;
    }

    // The first marks say which nodes count. They become those nearer than the NEIGHBOURS-th
    // nearest, and the second marks those just as far. Its distance is found bit by bit.
    static void mark_nearest(const long long distances[NODES], bool marks[2 * NODES]) {
#pragma HLS inline
        bool *nearer = marks, *open = marks + NODES;
        for (int other = 0; other < NODES; other++) {
#pragma HLS unroll
            open[other] = marks[other];
            nearer[other] = false;
        }
        for (int position = CONFIG::DISTANCE_W - 1; position >= 0; position--) {
#pragma HLS unroll
            int within = 0;
            for (int other = 0; other < NODES; other++) {
#pragma HLS unroll
                within += nearer[other] | (open[other] & ~distances[other] >> position);
            }
            const bool enough = within >= NEIGHBOURS;
            for (int other = 0; other < NODES; other++) {
#pragma HLS unroll
                const bool far = distances[other] >> position & 1;
                nearer[other] |= open[other] & !far & !enough;
                open[other] &= far != enough;
            }
        }
    }

    // Fills `found` with the first nodes that are marked; true if there are more.
    static bool first_places(const bool marks[MARKS], int found[NEIGHBOURS]) {
#pragma HLS inline
        int total[MARKS];
#pragma HLS array_partition variable = total type = complete
        for (int mark = 0; mark < MARKS; mark++) {
#pragma HLS unroll
            total[mark] = marks[mark];
        }
        // Running counts in a logarithmic number of steps.
        constexpr int STEPS = address_bits(MARKS);
        for (int step = 0; step < STEPS; step++) {
#pragma HLS unroll
            for (int mark = 0; mark < MARKS; mark++) {
#pragma HLS unroll
                if (mark >> step & 1)
                    total[mark] += total[(mark >> step << step) - 1];
            }
        }
        for (int place = 0; place < NEIGHBOURS; place++) {
#pragma HLS unroll
            found[place] = 0;
            for (int mark = 0; mark < MARKS; mark++) {
#pragma HLS unroll
                if (marks[mark] && total[mark] == place + 1)
                    found[place] |= slot_of(true, mark % NODES / CONFIG::LANES, mark % CONFIG::LANES);
            }
        }
        return total[MARKS - 1] > NEIGHBOURS;
    }

    static void answer(const node frame[NODES], const node &query, int beat, int lane,
                       stream<SLOT_W> slots[CONFIG::LANES * CONFIG::SLOTS]) {
#pragma HLS inline
        bool marks[2 * NODES];
        long long distances[NODES];
        int found[CONFIG::SLOTS] = {slot_of(both_valid<CONFIG>(query, query), beat, lane)};
#pragma HLS array_partition variable = marks type = complete
#pragma HLS array_partition variable = distances type = complete
#pragma HLS array_partition variable = found type = complete
        for (int other = 0; other < NODES; other++) {
#pragma HLS unroll
            const bool itself = other / CONFIG::LANES == beat && other % CONFIG::LANES == lane;
            marks[other] = !itself && (CONFIG::DISTANCE_W ? both_valid<CONFIG>(query, frame[other])
                                                          : in_radius<CONFIG>(query, frame[other]));
            distances[other] = CONFIG::DISTANCE_W ? squared_distance(query, frame[other]) : 0;
        }
        if (CONFIG::DISTANCE_W)
            mark_nearest(distances, marks);
        const bool crowded = first_places(marks, found + CONFIG::LOOP) && !CONFIG::DISTANCE_W;
        for (int slot = 0; slot < CONFIG::SLOTS; slot++) {
#pragma HLS unroll
            slots[lane * CONFIG::SLOTS + slot].write(crowded << (SLOT_W - 1) | found[slot]);
        }
    }
};

template <typename CONFIG>
void all_pairs_graph(stream<node_bits<CONFIG>()> rows[CONFIG::LANES],
                     stream<search<CONFIG>::SLOT_W> slots[CONFIG::LANES * CONFIG::SLOTS]) {
#pragma HLS pipeline II = 1 style = flp
    constexpr int LANES = CONFIG::LANES, BEATS = CONFIG::BEATS, NODES = LANES * BEATS;
    static ap_uint<node_bits<CONFIG>()> line[NODES], held[NODES];
    static ap_uint<address_bits(BEATS)> write_beat = 0, asking_beat = 0;
    static bool asking = false;
#pragma HLS array_partition variable = line type = complete
#pragma HLS array_partition variable = held type = complete
#pragma HLS reset variable = write_beat
#pragma HLS reset variable = asking_beat
#pragma HLS reset variable = asking
    ap_uint<node_bits<CONFIG>()> beat[LANES] = {};
    typename search<CONFIG>::node frame[NODES];
#pragma HLS array_partition variable = beat type = complete
#pragma HLS array_partition variable = frame type = complete

    // Between frames the line moves on without input, which brings out the last frame's queries.
    const bool fresh = !rows[0].empty();
    if (!fresh && (write_beat != 0 || !asking))
        return;
    if (asking) {
        for (int row = 0; row < NODES; row++) {
#pragma HLS unroll
            frame[row] = typename search<CONFIG>::node(held[row]);
        }
        for (int lane = 0; lane < LANES; lane++) {
#pragma HLS unroll
            const typename search<CONFIG>::node query(line[lane]);
            search<CONFIG>::answer(frame, query, asking_beat.to_int(), lane, slots);
        }
        asking = !count_beat<BEATS>(asking_beat);
    }

    if (fresh)
        read_beat<LANES>(rows, beat);
    shift_in<NODES, LANES>(line, beat);
    if (fresh && count_beat<BEATS>(write_beat)) {
        for (int row = 0; row < NODES; row++) {
#pragma HLS unroll
            held[row] = line[row];
        }
        asking = true;
    }
}

} // namespace l1gnn

#endif
