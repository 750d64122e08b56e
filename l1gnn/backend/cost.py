"""What Yosys will make of each stage, counted from its structure without synthesis."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil

from l1gnn.backend import primitives as p
from l1gnn.backend.circuit import LUT_INPUTS, Net, Op, bits_for
from l1gnn.backend.pipeline import SHORTEST_SRL, Pipeline, clips_at_its_width
from l1gnn.backend.stream_graph import Stage

Cost = Counter[str]  # of lut, ff, dsp and bram18
_SRL_DEPTH = 32
_LUT_RAM_WORDS, _LUT_RAM_BITS = 64, 7  # eight LUTs hold so many words of so many bits
_BRAM18_WORDS, _BRAM18_BITS = 512, 36
_LUTS_FOR_A_BRAM18 = 90  # with more, Yosys takes the block RAM
_WIDEST_TABLE_OF_SQUARES = 7


def resources(stages: Iterable[Stage]) -> dict[str, float]:
    """By the names of a budget's limits."""
    total: Cost = sum(map(_stage, stages), Counter())
    return {name: total[name] for name in ("lut", "ff", "dsp")} | {"bram36": total["bram18"] / 2}


def _stage(stage: Stage) -> Cost:
    """With the delay lines in front of it, as the report counts them."""
    if isinstance(stage.work, Pipeline):
        cost = _times(stage.block.rows, _kernel(stage, stage.work))
    else:
        cost = _primitive(stage.work)
    for stream in stage.inputs:
        cost += _delay(stream.rows * stream.row_bits, stream.delay)
    return cost


def _times(copies: int, cost: Cost) -> Cost:
    return Counter({name: copies * count for name, count in cost.items()})


def _delay(bits: int, clocks: int) -> Cost:
    """The last step is a flip-flop, and enough before it become shift registers."""
    if clocks <= SHORTEST_SRL:
        return Counter(ff=bits * clocks)
    return Counter(ff=bits, lut=bits * ceil((clocks - 1) / _SRL_DEPTH))


def _kernel(stage: Stage, pipeline: Pipeline) -> Cost:
    cost: Cost = Counter()
    uses: dict[Net, set[int]] = defaultdict(set)
    for net in (net for stream in stage.outputs for net in stream.nets):
        uses[net].add(pipeline.latency)
    for net, clock in reversed(pipeline.clocks.items()):
        for argument in net.arguments:
            uses[argument].add(clock)
        for start, stop in pairwise(sorted({clock, *uses[net]})):
            cost += _delay(net.bits, stop - start)
        cost += Counter(lut=_luts(net), dsp=int(net.op is Op.MULTIPLY))
    return cost


def _luts(net: Net) -> int:
    match net.op:
        case Op.ADD | Op.SUBTRACT:
            return _adder_luts(net)
        case Op.COMPLEMENT:
            return max(min(net.arguments[1].bits, net.bits - net.settings[1]), 0)
        case Op.MASK | Op.OR:
            return net.bits
        case Op.GREATER:
            return max(each.bits for each in net.arguments) + 1
        case Op.MAX:
            return 2 * net.bits
        case Op.CLIP:
            (wide,) = net.arguments
            if not clips_at_its_width(net):
                return net.bits + wide.bits
            if net.high == wide.high and not net.low:  # mostly a flip-flop's reset does a ReLU
                return ceil(net.bits / 3)
            return net.bits + (wide.bits - net.bits) // LUT_INPUTS
        case Op.TABLE:
            # Smooth functions' runs have much in common, and Yosys finds that.
            return _table_luts(net.settings) // (1 + (net.arguments[0].bits > LUT_INPUTS))
    return 0


def _table_luts(entries: Sequence[int]) -> int:
    """A LUT for each distinct run of 64 entries' bits, and one to choose among four of those."""
    runs, choices, size = set[tuple[int, ...]](), 0, 1 << LUT_INPUTS
    for bit in range(bits_for(min(entries), max(entries))):
        bits = [entry >> bit & 1 for entry in entries]
        own = {tuple(bits[start : start + size]) for start in range(0, len(bits), size)}
        runs |= {run for run in own if len(set(run)) > 1}
        choices += (len(own) + 1) // 4
    return len(runs) + choices


def _squares(bits: int, most: int) -> list[int]:
    return [min(min(code, (1 << bits) - code) ** 2, most) for code in range(1 << bits)]


def _adder_luts(net: Net) -> int:
    """A LUT for each place where both operands have a bit, or where one must be inverted."""
    (a, b), (shift_a, shift_b) = net.arguments, net.settings
    if b.is_constant or (a.is_constant and net.op is Op.ADD):
        return ((b if b.is_constant else a).low % (1 << net.bits)).bit_count() // 2
    top_a, top_b = (net.bits if x.signed else x.bits + s for x, s in ((a, shift_a), (b, shift_b)))
    if net.op is Op.SUBTRACT:
        return max(net.bits - shift_b, 0)
    return max(min(top_a, top_b, net.bits) - shift_a - shift_b, 0)


def _primitive(work: p.Primitive) -> Cost:
    match work:
        case p.Sort():
            return _sort(work)
        case p.TableGather():
            return _table_gather(work)
        case p.AllPairsGraph():
            return _all_pairs(work)
        case p.WindowGraph(lanes=lanes, slots=slots):
            row_w = work.dimensions * work.coordinate_w + 1
            window = _primitive(p.WindowGather(lanes, work.beats, slots, row_w))
            return window + _times(lanes * (slots - 1), _radius_test(work))
        case p.WindowGather(lanes=lanes, slots=slots, row_w=row_w):
            return Counter(ff=(slots // 2 + work.latency * lanes) * row_w)
        case p.FixedGather(lanes=lanes, beats=beats, row_w=row_w):
            return Counter(lut=beats * lanes * row_w, ff=(2 * beats - 1) * lanes * row_w)
        case p.FrameBuffer(lanes=lanes, beats=beats, row_w=row_w):
            return _lut_memory(2 << p.address_bits(beats), lanes * row_w) + Counter(lut=30, ff=20)
        case p.Trailer(row_w=row_w, event_w=event_w):
            return Counter(ff=row_w + event_w + 1)
        case p.Accumulate(columns=columns, column_w=column_w, largest=largest):
            return Counter(lut=(2 - largest) * columns * column_w + 10, ff=columns * column_w + 8)
        case p.FrameIn(lanes=lanes, row_w=row_w, threshold_w=threshold_w):
            return Counter(lut=20, ff=lanes * row_w + threshold_w + 16)
        case p.ResultOut(row_w=row_w):
            return Counter(lut=row_w + 6, ff=row_w + 6)
        case p.Broadcast(row_w=row_w):
            return Counter(lut=10, ff=row_w + 6)
    return Counter(lut=10, ff=10)


def _sort(sort: p.Sort) -> Cost:
    """Each row is compared with each lane's new key, and keeps two counters."""
    rows, rank_w = sort.lanes * sort.beats, p.address_bits(sort.lanes * sort.beats)
    each_row = Counter(
        lut=sort.lanes * (2 * sort.key_w // 3 + 5) + 3 * rank_w,
        ff=sort.key_w + sort.lanes + 2 * rank_w + 16,
    )
    stored = p.TableGather(sort.lanes, sort.beats, sort.lanes, sort.row_w, skew=sort.beats + 6)
    return _times(rows, each_row) + _table_gather(stored)


def _table_gather(gather: p.TableGather) -> Cost:
    """A memory for each port and lane, and a multiplexer for each port."""
    pages = 1 + ceil(gather.skew / gather.beats)
    words = 1 << p.address_bits(pages) + p.address_bits(gather.beats)
    memory = _lut_memory(words, gather.row_w) + Counter(ff=gather.row_w)
    blocks = ceil(gather.row_w / _BRAM18_BITS) * ceil(words / _BRAM18_WORDS)
    if words > _LUT_RAM_WORDS and memory["lut"] > blocks * _LUTS_FOR_A_BRAM18:
        memory = Counter(bram18=blocks, ff=gather.row_w)
    select = Counter(lut=gather.row_w * ceil((gather.lanes - 1) / 3), ff=gather.row_w)
    loops = gather.lanes if gather.loop_slots else 0
    others = _times(gather.ports - loops, _times(gather.lanes, memory) + select)
    return others + _times(loops, memory + Counter(ff=gather.row_w))


def _lut_memory(words: int, bits: int) -> Cost:
    """With the register that it is read into. Half as many words can be twice as wide."""
    banks, wide = ceil(words / _LUT_RAM_WORDS), 1 + (2 * words <= _LUT_RAM_WORDS)
    return Counter(
        lut=banks * 8 * ceil(bits / (wide * _LUT_RAM_BITS)) + bits * ceil((banks - 1) / 3), ff=bits
    )


def _differences(search: p.WindowGraph | p.AllPairsGraph) -> Cost:
    """A period takes two comparisons and one more addition, in a clock of their own."""
    width, periodic = search.coordinate_w + 1, sum(map(bool, search.periods))
    return Counter(
        lut=search.dimensions * (width - 1) + periodic * 2 * width,
        ff=search.wrap_clocks * search.dimensions * width + 2 * periodic,
    )


def _radius_test(search: p.WindowGraph | p.AllPairsGraph) -> Cost:
    low_w, sum_w = (search.limit.bit_length() + 1) // 2 + 1, (search.limit + 1).bit_length() + 3
    far = ceil(max(search.coordinate_w + 2 - low_w, 0) / 4)
    squares = _table_luts(_squares(low_w, search.limit + 1))
    axis = Counter(lut=far + squares + sum_w // 2, ff=low_w + sum_w)
    return _differences(search) + _times(search.dimensions, axis)


def _distance(search: p.AllPairsGraph) -> Cost:
    width = search.coordinate_w
    square = Counter(ff=3 * width + 1)
    if width < _WIDEST_TABLE_OF_SQUARES:
        square["lut"] = _table_luts(_squares(width + 1, 4**width - 1)) - 1
    else:
        square["dsp"] = 1
    total = Counter(lut=(search.dimensions - 1) * 2 * width + 1, ff=search.distance_w + 3)
    return _differences(search) + _times(search.dimensions, square) + total


def _rounds(search: p.AllPairsGraph) -> Cost:
    """For each bit of the distances, each node waits its turn, makes a trial, and is counted."""
    nodes, clocks, cost = search.lanes * search.beats, search.clocks["ROUND_CLOCKS"], Counter[str]()
    for waited in range(search.distance_w):
        cost += _delay(nodes, waited * clocks) + Counter(lut=2 * nodes, ff=3 * clocks * nodes)
        cost += Counter(lut=nodes + 8 * ceil(nodes / 24), ff=nodes // 4 + 8)
    return cost


def _first_places(search: p.AllPairsGraph) -> Cost:
    """Running counts over the groups; then each place picks its group, and a mark in there."""
    groups, places = search.groups, search.slots - search.loop
    marks = (1 + search.nearest) * search.lanes * search.beats
    counting = marks + 3 * groups * p.address_bits(groups)
    each_place = Counter(lut=marks // 2 + 4 * groups + 15, ff=groups + 30)
    waiting = _delay(marks, search.clocks["SUM_CLOCKS"] + 2)
    return Counter(lut=counting, ff=14 * groups) + waiting + _times(places, each_place)


def _all_pairs(search: p.AllPairsGraph) -> Cost:
    """The frame is held twice, and each lane's query is measured against all its nodes."""
    nodes = search.lanes * search.beats
    pair = _distance(search) if search.nearest else _radius_test(search)
    lane = _times(nodes, pair) + _rounds(search) + _first_places(search)
    held = 2 * nodes * (search.dimensions * search.coordinate_w + 1)
    return _times(search.lanes, lane) + Counter(lut=30, ff=held + search.beats + search.latency)
