"""Users' own networks, from a float model to firmware."""

import os
import runpy
from functools import partial
from pathlib import Path

import pytest

import l1gnn
from l1gnn.backend.convert import convert
from l1gnn.design import Design
from l1gnn.models.export import to_qonnx
from l1gnn.models.score import outputs
from l1gnn.tools.verilator import lint
from tests.custom import random_events, random_network, write_events

EXAMPLES = Path(__file__).parents[2] / "examples"
MANY = int(os.environ.get("L1GNN_RANDOM_NETWORKS", "0"))


@pytest.mark.parametrize("seed", range(MANY) if MANY else (0, 1, 2))
def test_a_random_network_is_exact_in_all_four_forms(seed, tmp_path):
    quantized, model, _, lanes = random_network(seed)
    convert(to_qonnx(quantized.network), tmp_path, "net", l1gnn.Target(lanes=lanes)).write()
    lint(tmp_path / "rtl", "net_top")
    data = write_events(tmp_path / "s.parquet", random_events(model.capacity + 2, 40, seed + 1))
    report = l1gnn.verify(tmp_path, data, partial(outputs, quantized.network))
    design = Design.read(tmp_path)
    assert (report.failures, report.events) == ([], 40)
    assert (report.latency_cycles, report.interval_cycles) == (design.latency_cycles, design.beats)


@pytest.mark.parametrize(("name", "least_accuracy"), [("jet_tagger", 0.8), ("pileup_weights", 0.9)])
def test_an_example_learns_and_passes(name, least_accuracy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len((EXAMPLES / f"{name}.py").read_text().splitlines()) <= 80
    found = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    report = found["report"]
    assert (report.verdict, len(report.verification.forms)) == ("pass", 4)
    assert found["right"].mean() > least_accuracy
    estimated = l1gnn.estimate(*tmp_path.glob("*.safetensors")).figures
    assert estimated["latency_cycles"] == report.latency_cycles
    assert estimated["lut"] == pytest.approx(report.resources.lut, rel=0.2)
