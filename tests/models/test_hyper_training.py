import numpy as np
import pytest
import torch
import yaml

from l1gnn.errors import L1gnnError
from l1gnn.flow.evaluate import evaluate
from l1gnn.flow.scan import scan
from l1gnn.models import fit
from l1gnn.models.config import read_config
from l1gnn.models.hyper.config import HyperConfig
from l1gnn.models.store import load_model
from l1gnn.models.train import train
from l1gnn.shipped import JET_SAMPLE
from tests.jets import SMALL, random_jets, write_flat, write_random_jets

FLOAT = {
    "network": {"steps": 1, "width": 8, "hyperedge_width": 8, "depth": 1, "hyperedge_pairs": True},
    "training": {"epochs": 4, "batch_events": 32, "learning_rate": 0.02, "optimiser": "muon"},
}


def config(**settings):
    return HyperConfig.model_validate(FLOAT | settings)


@pytest.fixture
def data(tmp_path):
    return write_random_jets(tmp_path / "jets", [6, 7, 9, 4] * 20)


def test_training_learns_and_a_float_model_can_be_quantized_later(tmp_path):
    train(config(), JET_SAMPLE, tmp_path / "float")
    quantized = config(quantization={"epochs": 1})
    train(quantized, JET_SAMPLE, tmp_path / "later", from_float=tmp_path / "float")
    results = [evaluate(tmp_path / name, JET_SAMPLE) for name in ("float", "later")]
    assert [each.arithmetic for each in results] == ["float", "bit-exact"]
    assert all(each.event_efficiency > 0.15 for each in results)  # guessing gives 0.005
    with pytest.raises(L1gnnError, match="another `network`"):
        train(
            config(network=SMALL, quantization={}),
            JET_SAMPLE,
            tmp_path / "m",
            from_float=tmp_path / "float",
        )
    with pytest.raises(L1gnnError, match="with a `quantization` section"):
        train(config(), JET_SAMPLE, tmp_path / "m", from_float=tmp_path / "later")
    still = {"epochs": 2, "learning_rate": 1e-9, "sparsity": 0.5}
    pruned = train(
        config(training=still), JET_SAMPLE, tmp_path / "m", start_from=tmp_path / "later"
    )
    for name, dense in load_model(tmp_path / "float").dense_layers.items():
        kept = (weight := pruned.dense_layers[name].weight) != 0
        assert kept.float().mean() <= 0.6 or len(kept) == 1  # a logit keeps all
        assert torch.allclose(weight[kept], dense.weight[kept], atol=1e-5)


def test_a_resumed_run_ends_with_the_same_file(data, tmp_path, monkeypatch):
    settings = config(training=FLOAT["training"] | {"sparsity": 0.5}, quantization={"epochs": 1})
    model = train(settings, data, tmp_path / "whole")
    assert all((dense.weight == 0).float().mean() >= 0.5 for dense in model.parts)
    save = fit.Run._save

    def save_and_stop(run):
        save(run)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fit.Run, "_save", save_and_stop)
        for _ in range(5):
            with pytest.raises(KeyboardInterrupt):
                train(settings, data, tmp_path / "resumed")
    train(settings, data, tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("role", ["data", "validation"])
def test_another_topologys_labels_cannot_train(role, data, tmp_path):
    jets = random_jets([7] * 40)
    write_flat(tmp_path / "other", jets, jet_truthmatch=np.int32(jets.label * (jets.label < 5)))
    files = {"data": data, "validation": data, role: tmp_path / "other"}
    with pytest.raises(L1gnnError, match="all six jets of an all-hadronic top pair"):
        train(config(), output=tmp_path / "m", **files)


def test_a_scan_resumes_and_writes_a_config_that_trains(data, tmp_path):
    space = {"network.width": [3, 5], "training.alpha": {"low": 0, "high": 1}}
    settings = config(training={"epochs": 1}, scan=space)
    first = [trial.params for trial in scan(settings, data, tmp_path / "scan", trials=2).trials]
    study = scan(settings, data, tmp_path / "scan", trials=3)
    assert [trial.params for trial in study.trials[:2]] == first
    assert len({trial.params["training.alpha"] for trial in study.trials}) == 3
    best = train(tmp_path / "scan" / "best.yaml", data, tmp_path / "m").config
    assert [best.network.width, best.training.alpha] == list(study.best_params.values())
    with pytest.raises(L1gnnError, match="another config or other data"):
        scan(config(scan=space), data, tmp_path / "scan", trials=3)
    (tmp_path / "scan" / "trials.jsonl").unlink()
    with pytest.raises(L1gnnError, match="is not from a scan"):
        scan(settings, data, tmp_path / "scan", trials=3)


@pytest.mark.parametrize(
    ("space", "reason"),
    [
        ({"network.widht": [3]}, "did you mean 'width'"),
        ({"network.steps": [1, 0]}, "network.steps: .* greater than or equal to 1"),
        ({"quantization.epochs": [1]}, "needs a section 'quantization'"),
    ],
)
def test_a_bad_search_space_is_refused_before_any_trial(space, reason, data, tmp_path):
    with pytest.raises(L1gnnError, match=reason):
        scan(config(scan=space), data, tmp_path / "scan", trials=1)
    assert not (tmp_path / "scan").exists()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"model": "hypr"}, "model must be one of hyper, llpnet"),
        ({"capacity": 5}, "capacity: .* greater than or equal to 6"),
        ({"quantization": {"weight_bits": {"edges": 4}}}, "weight_bits.nodes: Field required"),
        ({"network": {"depth": True}}, "cannot be yes"),
        ({"reading": {"btag_threshold": 0.5}}, "needs the btag_branch"),
    ],
)
def test_a_bad_config_is_refused_with_the_cause(settings, reason, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"model": "HyPER"} | settings))
    with pytest.raises(L1gnnError, match=reason):
        read_config(tmp_path / "c.yaml")
