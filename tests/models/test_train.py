import numpy as np
import pytest
import torch

from l1gnn.errors import L1gnnError
from l1gnn.models import fit
from l1gnn.models import train as training
from l1gnn.models.llp.autoencoder import LLPNet
from l1gnn.models.llp.config import LLPNetConfig
from l1gnn.models.score import scores
from l1gnn.models.store import load_model
from tests.networks import write_random_sample

CONFIG = LLPNetConfig.model_validate(
    {
        "capacity": 12,
        "network": {"width": 8},
        "training": {"epochs": 4, "batch_events": 8, "learning_rate": 0.01, "sparsity": 0.25},
        "quantization": {"epochs": 2},
    }
)


@pytest.fixture
def data(tmp_path):
    return [write_random_sample(tmp_path / "data.parquet", [0, 5, 10, 14] * 24)]


def test_the_defaults_are_the_papers():
    config = LLPNetConfig()
    model = LLPNet(config)
    shapes = [tuple(dense.weight.T.shape) for dense in model.dense_layers.values()]
    assert shapes == [(23, 32), (32, 32), (64, 6), (6, 6), (12, 32), (32, 32), (64, 10), (10, 10)]
    assert sum(parameter.numel() for parameter in model.parameters()) == 4488
    settings = config.training
    assert (settings.learning_rate, settings.schedule) == (1e-3, "plateau")
    assert (settings.plateau_factor, settings.plateau_patience) == (0.5, 3)


def test_training_learns_prunes_and_saves(data, tmp_path):
    model = training.train(CONFIG, data, tmp_path / "m", validation=data)
    (frames,) = model.framing.read(data)
    found = scores(model, frames)
    assert found.mean() < 0.9 * scores(LLPNet(CONFIG), frames).mean()
    assert all((dense.weight == 0).float().mean() >= 0.25 for dense in model.dense_layers.values())
    assert model.default_threshold == found.max()  # 1% of 96 events is less than one
    assert np.nextafter(0.0, 1.0) > 0  # denormals work again
    loaded = load_model(tmp_path / "m")
    np.testing.assert_array_equal(scores(loaded, frames), found)
    assert (loaded.config, loaded.default_threshold) == (CONFIG, model.default_threshold)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.parquet", "m"]


def interrupted(monkeypatch, steps, *arguments):
    step, calls = fit._step, iter(range(steps))

    def step_or_stop(*batch):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        step(*batch)

    with monkeypatch.context() as patch:
        patch.setattr(fit, "_step", step_or_stop)
        return training.train(*arguments)


@pytest.mark.parametrize("steps", [12, 44])  # in the second float and second quantized epochs
def test_a_resumed_run_ends_with_the_same_file(steps, data, tmp_path, monkeypatch):
    training.train(CONFIG, data, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        interrupted(monkeypatch, steps, CONFIG, data, tmp_path / "resumed")
    interrupted(monkeypatch, 48 - steps + 4, CONFIG, data, tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


def test_another_runs_checkpoint_is_neither_used_nor_lost(data, tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        interrupted(monkeypatch, 12, CONFIG, data, tmp_path / "m")
    write_random_sample(data[0], [9] * 50)
    with pytest.raises(L1gnnError, match="another config or other data"):
        training.train(CONFIG, data, tmp_path / "m")
    assert torch.load(tmp_path / "m.checkpoint")["phases"]["float"]["epoch"] == 1


def test_bad_requests_are_refused(data, tmp_path):
    with pytest.raises(L1gnnError, match="cannot use the device 'abacus'"):
        training.train(CONFIG, data, tmp_path / "m", device="abacus")
    with pytest.raises(L1gnnError, match="also an input"):
        training.train(CONFIG, data, data[0])
    with pytest.raises(L1gnnError, match="too few tracks"):
        training.train(CONFIG, [write_random_sample(tmp_path / "q", [0] * 9)], tmp_path / "m")
