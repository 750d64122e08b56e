import pyarrow.parquet as pq
import pytest

from l1gnn.cli.main import spread_file_lists
from l1gnn.shipped import SAMPLE
from l1gnn.tools import programs
from tests.networks import write_random_sample


def test_train_export_and_predict_follow_each_other(l1gnn, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "capacity: 8\ntraining: {epochs: 1}\nquantization: {epochs: 1}\n"
    )
    for seed in (0, 1):
        write_random_sample(tmp_path / f"{seed}.parquet", [5] * 9, seed)
    for command in (
        "train c.yaml --data 0.parquet 1.parquet -o m.safetensors --device cpu",
        "export m.safetensors -o m.onnx",
        "predict m.onnx 0.parquet 1.parquet -o new/scores.parquet",
    ):
        done = l1gnn(*command.split(), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    table = pq.read_table(tmp_path / "new" / "scores.parquet")
    assert (table.column_names, len(table)) == (["score", "accept", "overflow"], 18)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("predict lpnet cut.parquet -o out", "the shipped models are hyper, llpnet, llpnet-all"),
        ("predict llpnet cut.parquet -o out", "cut.parquet is truncated"),
        ("predict llpnet cut.parquet -o cut.parquet", "also an input"),
        ("synth llpnet --data cut.parquet -o out", "cut.parquet is truncated"),
        ("synth llpnet --part x;y -o out", "part"),
        ("export cut.parquet -o out", "not an ONNX file"),
        ("train missing.yaml --data cut.parquet -o out", "no file missing.yaml"),
        ("train cut.parquet --data x -o cut.parquet", "also an input"),
        ("generate top --events 5 -o out", "no recipe 'top'"),
        ("evaluate hyper cut.parquet --json out", "cut.parquet is truncated"),
        ("evaluate hyper cut.parquet --labels 1,2,x", "labels"),
        ("scan llpnet --data cut.parquet -o out", "judged on generated samples"),
        ("verify .", "holds no design.json"),
        ("report .", "holds no report.json"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(command, reason, l1gnn, tmp_path):
    (tmp_path / "cut.parquet").write_bytes(SAMPLE.read_bytes()[:9999])
    done = l1gnn(*command.split(), cwd=tmp_path)
    assert done.returncode == 1
    assert reason in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["cut.parquet"]


def test_a_list_of_files_may_follow_one_option():
    spread = spread_file_lists(["train", "c", "--data", "a", "b", "c", "-o", "m", "x"])
    assert " ".join(spread) == "train c --data a --data b --data c -o m x"


def test_a_missing_simulator_is_an_error(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("L1GNN_CACHE", str(tmp_path))
    monkeypatch.setattr("rattler.solve", None)
    with pytest.raises(programs.L1gnnError, match=r"Put verilator 5\.036 or newer on PATH"):
        programs.tool.__wrapped__("verilator")
