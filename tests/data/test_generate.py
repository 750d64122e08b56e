from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from l1gnn.cluster import Cluster
from l1gnn.data import interactions
from l1gnn.data.generate import generate
from l1gnn.data.read import read_tracks
from l1gnn.data.recipes import QCD_BINS_GEV, find_recipe
from l1gnn.errors import L1gnnError

pytestmark = pytest.mark.xdist_group("pythia")


def sample(folder, recipe, **options):
    generate(recipe, folder / "s.parquet", **{"events": 100, "pool_size": 1500} | options)
    (tracks,) = read_tracks(folder / "s.parquet", {"pt", "eta", "z", "dt"})
    return tracks.select((tracks.columns["pt"] > 2) & (np.abs(tracks.columns["eta"]) < 2))


def test_minimum_bias_has_the_known_occupancy_and_beam_spot(tmp_path):
    tracks = sample(tmp_path, "minbias")
    assert 100 < tracks.counts.mean() < 150
    assert 49 < tracks.columns["z"][tracks.quantity("dt") < 0.01].std() < 57
    assert 0.03 < (tracks.quantity("dt") > 1).mean() < 0.11  # K-short and hyperon decays


def test_a_seed_decides_the_sample(tmp_path):
    first, again, other = (sample(tmp_path, "minbias", seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.columns["z"], again.columns["z"])
    assert first.counts.tolist() != other.counts.tolist()


def test_the_signal_decays_far_from_the_beam(tmp_path):
    tracks = sample(tmp_path, "LLP-30GeV-5cm", pileup=0)
    far = tracks.quantity("dt")[tracks.quantity("dt") > 1]
    assert len(far) > 5 * len(tracks)
    assert 40 < np.median(far) < 150


@pytest.mark.parametrize("limits", [QCD_BINS_GEV[1], QCD_BINS_GEV[-1]])
def test_a_qcd_bin_keeps_to_its_limits(limits):
    (chunk,) = interactions.chunks_of(find_recipe(f"qcd-{limits}"), 50, "bins")
    interactions.simulate([chunk], Cluster())
    made = chunk.load()
    low, high = map(float, limits.split("-"))
    assert low <= made.pt_hat_gev.min() < made.pt_hat_gev.max() <= high


def test_an_interrupted_run_keeps_its_chunks_and_workers_make_the_same(monkeypatch, tmp_path):
    chunks = interactions.chunks_of(replace(find_recipe("qcd-30-50"), chunk_size=10), 20, "resume")
    run_pythia, runs = interactions._run_pythia, []

    def interrupted(chunk):
        runs.append(chunk)
        if len(runs) == 2:
            raise KeyboardInterrupt
        return run_pythia(chunk)

    with monkeypatch.context() as patch:
        patch.setattr(interactions, "_run_pythia", interrupted)
        with pytest.raises(KeyboardInterrupt):
            interactions.simulate(chunks, Cluster(1))
        interactions.simulate(chunks, Cluster(1))
    assert runs == [chunks[0], chunks[1], chunks[1]]
    resumed = [chunk.load().particles.tobytes() for chunk in chunks]
    monkeypatch.setenv("L1GNN_CACHE", str(tmp_path))
    with Cluster(2) as cluster:
        interactions.simulate(chunks, cluster)
    assert [chunk.load().particles.tobytes() for chunk in chunks] == resumed
    assert resumed[0] != resumed[1]


def test_leaving_out_strange_decays_changes_no_other_track(tmp_path):
    kept, removed = (sample(tmp_path, "minbias", strange_decays=each) for each in (True, False))
    assert (removed.quantity("dt") > 1).sum() < 0.25 * (kept.quantity("dt") > 1).sum()
    prompt = [each.columns["z"][each.quantity("dt") < 0.01] for each in (kept, removed)]
    assert np.isin(prompt[1], prompt[0]).all()
    assert len(prompt[1]) > 0.999 * len(prompt[0])


def test_several_recipes_give_a_folder_of_the_files_that_each_gives_alone(toy_pythia, tmp_path):
    generate("qcd, LLP", tmp_path / "all", events=3, pool_size=50)
    assert len(list((tmp_path / "all").iterdir())) == 8 + 18
    generate("qcd-50-75", tmp_path / "one", events=3, pool_size=50)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "all" / "qcd-50-75.parquet").read_bytes()


def test_no_hard_interaction_is_used_twice(toy_pythia, tmp_path):
    generate("qcd-200-inf", tmp_path / "s", events=4_500, pileup=0)
    pt_hats = pq.read_table(tmp_path / "s")["pt_hats_gev"].combine_chunks().flatten()
    assert len(np.unique(pt_hats)) > 4_490


@pytest.mark.parametrize(
    ("recipe", "options", "reason"),
    [
        ("qcd-30-60", {}, "no recipe 'qcd-30-60'"),
        ("llp-70gev-5cm", {}, "below 62.5 GeV"),
        ("minbias", {"events": 0}, "at least 1"),
        ("minbias", {"pileup": float("nan"), "pool_size": None}, "pile-up"),
        ("qcd", {}, "8 samples; give a folder"),
        ("minbias", {"workers": 0}, "from 1 to"),
        ("minbias", {"split": "final"}, "split"),
    ],
)
def test_a_bad_request_is_refused(recipe, options, reason, tmp_path):
    with pytest.raises(L1gnnError, match=reason):
        sample(tmp_path, recipe, **options)
    assert not list(tmp_path.iterdir())
