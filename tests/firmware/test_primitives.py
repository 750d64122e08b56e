import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from l1gnn import firmware
from l1gnn.backend import primitives as p
from l1gnn.errors import L1gnnError
from l1gnn.tools.verilator import Simulator, lint

RTL = Path(firmware.__file__).parent
SWEEP = [
    p.Delay(data_w=1, clocks=1),
    p.Delay(data_w=40, clocks=37),
    p.FrameIn(lanes=1, beats=2, lane_w=8, row_w=8, threshold_w=1),
    p.FrameIn(lanes=3, beats=7, lane_w=24, row_w=17, threshold_w=24),
    p.ResultOut(row_w=8, data_w=8),
    p.ResultOut(row_w=21, data_w=24),
    p.Accumulate(beats=2, columns=1, column_w=2, largest=False),
    p.Accumulate(beats=54, columns=3, column_w=34, largest=False),
    p.Sort(lanes=1, beats=2, row_w=6, key_w=2, key_flip=0),
    p.Sort(lanes=3, beats=7, row_w=50, key_w=40, key_flip=2**39 + 255),
    p.Sort(lanes=8, beats=4, row_w=16, key_w=5, key_flip=16),
    p.Sort(lanes=2, beats=64, row_w=20, key_w=9, key_flip=0),
    p.WindowGather(lanes=1, beats=2, slots=7, row_w=5),
    p.WindowGather(lanes=4, beats=5, slots=5, row_w=33),
    p.WindowGather(lanes=2, beats=6, slots=11, row_w=1),
    p.TableGather(lanes=1, beats=2, ports=1, row_w=9, skew=2),
    p.TableGather(lanes=3, beats=5, ports=9, row_w=40, skew=15),
    p.TableGather(lanes=4, beats=4, ports=2, row_w=7, skew=13),
    p.WindowGraph(lanes=4, beats=5, slots=5, dimensions=3, coordinate_w=16, limit=51),
    p.WindowGraph(lanes=1, beats=3, slots=9, dimensions=1, coordinate_w=3, limit=64),
    p.WindowGraph(lanes=3, beats=2, slots=3, dimensions=4, coordinate_w=8, limit=0),
    p.AllPairsGraph(lanes=4, beats=5, slots=9, dimensions=3, coordinate_w=16, limit=51),
    p.AllPairsGraph(lanes=1, beats=2, slots=2, dimensions=1, coordinate_w=4, limit=1),
    p.AllPairsGraph(lanes=3, beats=4, slots=13, dimensions=2, coordinate_w=12, limit=625),
    p.Accumulate(beats=8, columns=5, column_w=4, largest=True),
    p.FixedGather(lanes=1, beats=8, row_w=9, discards=False, taps=(1, 2, 3, 4, 5, 6, 7)),
    p.FixedGather(lanes=2, beats=2, row_w=30, discards=True, taps=(0, 1)),
    p.FixedGather(lanes=9, beats=10, row_w=3, discards=True, taps=(89, 0, 0, 41)),
    p.Broadcast(beats=2, row_w=1),
    p.Broadcast(beats=9, row_w=40),
    p.Places(lanes=1, beats=8),
    p.Places(lanes=3, beats=3),
]


def run_bench(primitive, rtl, folder):
    bench = "radius_graph" if primitive.kind.endswith("_graph") else primitive.kind
    settings = json.dumps({"class": type(primitive).__name__, **asdict(primitive)})
    simulator = Simulator(rtl, f"l1gnn_{primitive.kind}", primitive.rtl_parameters)
    simulator.run(f"bench_{bench}", folder, settings)


@pytest.mark.parametrize("primitive", SWEEP, ids=repr)
def test_primitive_matches_its_reference_and_its_latency(primitive, tmp_path):
    run_bench(primitive, RTL, tmp_path)


@pytest.mark.parametrize(
    ("case", "module", "right", "wrong"),
    [
        (1, "valid_delay", "rst ? '0 :", "1'b0 ? '0 :"),
        (3, "frame_in", "overflow_reg <= overflow_reg || tuser", "overflow_reg <= tuser"),
        (5, "result_out", "if (free) begin", "if (1'b1) begin"),
        (7, "accumulate", "LARGEST != 0 || first_reg ?", "LARGEST != 0 ?"),
        (9, "sort_cell", "KEY_W] < held_reg", "KEY_W] <= held_reg"),
        (13, "window_gather", "slot % 2 == 1 ?", "slot % 2 == 0 ?"),
        (16, "table_gather", "$clog2(1 + (SKEW + BEATS - 1) / BEATS)", "1"),
        (18, "radius_test", "-(LIMIT + 1)", "-LIMIT"),
        (21, "all_pairs_cell", " && !itself", ""),
        (24, "accumulate", "|| first_reg || larger", "|| larger"),
        (26, "fixed_gather", "last && !discard", "last"),
        (29, "broadcast", "if (s_rows_valid) m_rows_data", "m_rows_data"),
        (31, "places", "* LANES + lane", "+ lane"),
    ],
)
def test_bench_catches_a_planted_fault(case, module, right, wrong, tmp_path):
    rtl = shutil.copytree(RTL, tmp_path / "rtl")
    source = rtl / f"l1gnn_{module}.sv"
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    with pytest.raises(L1gnnError, match="AssertionError"):
        run_bench(SWEEP[case], rtl, tmp_path)


@pytest.mark.parametrize("module", sorted(path.stem for path in RTL.glob("*.sv")))
def test_module_passes_lint(module):
    lint(RTL, module)


def test_lint_can_fail(tmp_path):
    (tmp_path / "narrow.sv").write_text(
        "module narrow(input [3:0] a, output [1:0] b); assign b = a; endmodule\n"
    )
    with pytest.raises(L1gnnError, match="WIDTHTRUNC"):
        lint(tmp_path, "narrow")
