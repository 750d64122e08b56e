import os
import re
from functools import partial

import numpy as np
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from l1gnn.backend.convert import convert
from l1gnn.data.jets.tops import JET_OUTPUTS
from l1gnn.design import Design
from l1gnn.flow.predict import predict
from l1gnn.flow.verify import verify
from l1gnn.models.export import to_qonnx
from l1gnn.models.score import outputs
from l1gnn.reference import Reference
from l1gnn.settings import Target
from l1gnn.shipped import JET_SAMPLE
from l1gnn.stimulus.corners import corner_events
from l1gnn.tools.verilator import lint
from tests.jets import SMALL, hyper, random_jets, read, write_flat, write_random_jets


def random_hyper(seed):
    """Capacities go from 6 to 10 in turn. Even seeds have the paper's form, odd ones our extras."""
    rng, capacity, extras = np.random.default_rng(seed), 6 + seed % 5, bool(seed % 2)

    def parts(low, high):
        values = rng.integers(low, high + 1, 3).tolist()
        return dict(zip(("edges", "nodes", "hyperedges"), values, strict=True))

    network = {"steps": 1 + (seed % 5 == 1), "width": 3, "hyperedge_width": 3, "depth": parts(1, 2)}
    settings = {
        "capacity": capacity,
        "network": network | {"jet_mass": extras, "hyperedge_pairs": extras},
        "quantization": {"weight_bits": parts(3, 5), "activation_bits": parts(5, 7)},
    }
    return hyper(settings, seed), {6: 2}.get(capacity, 1)


@pytest.mark.parametrize("seed", range(int(os.environ.get("L1GNN_RANDOM_NETWORKS", "3"))))
def test_a_random_hyper_is_exact_in_all_four_forms(seed, tmp_path):
    model, lanes = random_hyper(seed)
    convert(to_qonnx(model), tmp_path, "net", Target(lanes=lanes)).write()
    lint(tmp_path / "rtl", "net_top")
    data = write_random_jets(tmp_path / "s", np.resize(range(13), 130), seed)
    report, design = verify(tmp_path, [data], partial(outputs, model)), Design.read(tmp_path)
    assert (report.failures, report.events) == ([], 130)
    assert (report.latency_cycles, report.interval_cycles) == (design.latency_cycles, design.beats)
    assert len(set((tmp_path / "hls" / "tb_data" / "results.txt").read_text().splitlines())) > 20


def test_the_corners_have_every_jet_count_and_catch_a_wrong_tie_rule(tmp_path):
    model, _ = random_hyper(1)
    exported = to_qonnx(model)
    convert(exported, tmp_path, "net", Target()).write()
    events = corner_events(Design.read(tmp_path), Reference(exported))
    assert set(events.frames.valid.sum(axis=1)) == set(range(8))

    # Without this rule only ties come out differently.
    header = tmp_path / "hls" / "src" / "kernels" / "candidates_nodes.h"
    text, count = re.subn(
        r"\{1, 2, 4, 8, 16, 32, 64, 1\}", "{64, 32, 16, 8, 4, 2, 1, 1}", header.read_text()
    )
    assert count == 1
    header.write_text(text)
    failures = verify(tmp_path, []).failures
    assert "Event '7 jets, tied in 1 kinds': the HLS C++ differs" in "\n".join(failures)


def test_stock_qonnx_gives_the_references_results():
    model = hyper({"network": SMALL | {"steps": 1, "hyperedge_pairs": True}, "quantization": {}})
    frames, zero = model.framing.frame_jets(random_jets([7])), np.zeros(1, np.float32)
    inputs = {"nodes": frames.nodes, "valid": np.float32(frames.valid), "threshold": zero[None]}
    stock = execute_onnx(ModelWrapper(exported := to_qonnx(model)), inputs)
    ours = Reference(exported).outputs(frames, zero)
    assert {name: value.item() for name, value in stock.items()} == {
        n: v[0] for n, v in ours.items()
    }
    assert ours["found"] == 1


def test_predictions_name_jets_by_their_place_in_the_file(tmp_path):
    jets = read(JET_SAMPLE)[:200]
    jets = jets.widened(jets.present.shape[1] + 1)
    jets.present[0, 5:] = False
    write_flat(tmp_path / "ordered", jets)
    extra = np.arange(len(jets)), jets.counts
    jets.present[extra], jets.pt[extra], jets.energy[extra] = True, 10, 10
    jets.eta[extra] = 0
    backwards = (jets.counts[:, None] - 1 - np.arange(jets.present.shape[1])) % jets.present.shape[
        1
    ]
    write_flat(tmp_path / "backwards", jets.at(backwards))
    one, other = (predict("hyper", tmp_path / name) for name in ("ordered", "backwards"))
    assert one.drop_columns(JET_OUTPUTS) == other.drop_columns(JET_OUTPUTS)
    for name in JET_OUTPUTS:
        assert one[name][0].as_py() == other[name][0].as_py() == -1
        assert (np.add(one[name], other[name]) == jets.counts - 1)[1:].all()
    assert one["found"].to_pylist() == one["accept"].to_pylist() == [False] + [True] * 199
    assert one["overflow"].to_pylist() == (jets.counts > 9).tolist()
    assert one == predict("hyper", tmp_path / "ordered", engine="brevitas")


def test_other_peoples_layouts_give_identical_predictions(shared):
    def table(name):
        return predict("hyper", shared / name)

    assert table("hyper_v1.h5") == table("hyper_2025.h5")
    assert table("spanet_ttbar_2021.h5") == table("spanet_ttbar.h5")[:500]
    assert table("nanoaod_empty.root") == table("hyper_v1.h5")[:0]
