from pathlib import Path

import numpy as np
import pytest
import torch

from l1gnn.backend.convert import check_compilable
from l1gnn.flow.predict import predict
from l1gnn.models.calibrate import quantize
from l1gnn.models.config import checked_config, read_config
from l1gnn.models.export import to_qonnx
from l1gnn.models.kinds import new_task
from l1gnn.models.llp.autoencoder import ReconstructionError
from l1gnn.models.llp.config import Autoencoder
from l1gnn.models.llp.front import Asinh
from l1gnn.models.llp.true_tracks import TRACK_FIELDS
from l1gnn.shipped import SAMPLE
from tests.networks import TINY_TAGGER, llpnet, random_tracks, write_random_sample


@pytest.mark.parametrize("engine", ["reference", "brevitas"])
def test_a_model_of_the_first_release_keeps_its_scores(engine):
    stored = Path(__file__).parents[1] / "stored" / "llpnet-1.safetensors"
    found = predict(stored, SAMPLE, engine=engine)
    codes, accepted = found["score"].to_numpy() * 4096, found["accept"].to_numpy().sum()
    assert (codes[:4].tolist(), codes.sum(), accepted) == ([444, 245, 194, 421], 23454, 40)


def test_weights_and_the_cap_shape_the_score_but_not_the_loss():
    error = ReconstructionError(
        Autoencoder(error_weights={"d0": 16, "pt": 0.25}, track_error_cap=8),
        tuple(field.name for field in TRACK_FIELDS),
    )
    rebuilt, valid = torch.zeros(2, 10), torch.ones(1, 2, dtype=torch.bool)
    rebuilt[0, :3], rebuilt[1, 2] = torch.tensor([2, 1, 0.5]), 3
    score = error.eval()(rebuilt, torch.zeros(2, 10), valid)
    assert score.item() == pytest.approx((1 + 1 + 4 + 8) / 20, abs=1e-3)
    assert error.train()(rebuilt, torch.zeros(2, 10), valid).item() == pytest.approx(14.25 / 20)


def test_two_tables_follow_asinh():
    x = torch.arange(-1024, 1024, 0.25)
    assert (Asinh()(x) - torch.asinh(x)).abs().max() < 0.13


def test_the_working_points_differ_from_llpnet_only_as_the_papers_do():
    shipped = read_config("llpnet").model_dump()
    for number, (radius_mm, latent) in enumerate([(0.6, 8), (0.9, 6), (1, 10)], 1):
        shipped["graph"]["radius_mm"], shipped["network"]["latent"] = radius_mm, latent
        assert read_config(f"llpnet-wp{number}").model_dump() == shipped


def test_one_feature_scale_leaves_the_taggers_others():
    config = checked_config(TINY_TAGGER | {"network": {"feature_scales": {"z": 8}}}, "the test")
    assert (config.network.feature_scales.z, config.network.feature_scales.dt) == (8, 1)


def test_a_default_tagger_compiles_however_unequal_its_evidence():
    config = checked_config({"model": "llpnet-tagger", "quantization": {}}, "the test")
    trained = llpnet({"model": "llpnet-tagger", "quantization": None})
    with torch.no_grad():
        trained.evidence.linear.weight.abs_().mul_(torch.tensor([[1], [1], [1], [0.01]]))
        trained.verdict.linear.weight.fill_(0.9)
    frames = trained.framing.frame(random_tracks(np.random.default_rng(0), [100] * 4))
    check_compilable(to_qonnx(quantize(trained, config, [frames])))


def test_a_tagger_holds_out_signal_where_validation_has_none(tmp_path):
    data, validation, signal = (
        [write_random_sample(tmp_path / str(events), [5] * events)] for events in (20, 7, 30)
    )
    task = new_task(llpnet(TINY_TAGGER), data, validation, signal)
    assert np.bincount(task.is_signal[task.training]).tolist() == [20, 20]
    assert np.bincount(task.is_signal[task.held_out]).tolist() == [7, 10]
