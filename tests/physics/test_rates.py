from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from l1gnn.data.generate import generate
from l1gnn.errors import L1gnnError
from l1gnn.physics.trigger import rates
from l1gnn.physics.trigger.counts import counting_cuts, nearest_neighbour_edges, radius_edges
from l1gnn.physics.trigger.figures import Separation
from l1gnn.physics.trigger.rates import COLLISION_RATE_KHZ, Background, RateCurve
from l1gnn.physics.trigger.samples import sorted_samples
from tests import toy
from tests.networks import random_tracks, write_random_sample


def background(*paths):
    return Background(sorted_samples((), paths))


def hardest(found):
    """Each event's highest parton pT, or 0 below the QCD bins."""
    columns = (pq.read_table(each.path, columns=["pt_hats_gev"])[0] for each in found.samples)
    return np.array([max(each, default=0) for column in columns for each in column.to_pylist()])


def test_stitched_rates_close_with_the_inclusive_sample_and_the_truth(
    toy_pythia, tmp_path, monkeypatch
):
    monkeypatch.setattr(rates, "bin_probability", toy.bin_probability)
    options = {"pileup": 20, "pool_size": 400_000}
    generate("minbias", tmp_path / "minbias.parquet", events=20_000, **options)
    generate("qcd", tmp_path, events=2_000, **options)
    inclusive, stitched = background(tmp_path / "minbias.parquet"), background(*tmp_path.iterdir())
    scores = hardest(stitched)
    assert stitched.weights_khz.sum() == pytest.approx(COLLISION_RATE_KHZ, rel=0.005)
    for cut in (30, 40, 60, 110, 190, 250):
        share = toy.share_above(cut)
        truth = COLLISION_RATE_KHZ * (1 - (1 - share) * np.exp(-20 * share))
        found, alone = stitched.rate(scores > cut), inclusive.rate(scores[:20_000] > cut)
        assert abs(found.khz - truth) < min(3 * found.error_khz, 0.08 * truth)
        if cut < 100:
            assert abs(found.khz - alone.khz) < 3 * alone.error_khz
            assert found.error_khz < alone.error_khz
    # The check can fail: with a wrong cross-section the rate is far off.
    monkeypatch.setattr(rates, "bin_probability", lambda name: 1.5 * toy.bin_probability(name))
    assert background(*tmp_path.iterdir()).rate(scores > 250).khz > 1.3 * truth


def test_bin_probabilities_match_what_minimum_bias_holds():
    """Of 1,030,000 inelastic interactions, 2,285 and 303 lay in these bins."""
    assert rates.bin_probability("qcd-30-50") == pytest.approx(2_285 / 1.03e6, rel=0.08)
    assert rates.bin_probability("qcd-50-75") == pytest.approx(303 / 1.03e6, rel=0.15)


def test_the_error_matches_the_spread_over_pools_only_with_their_reuse(toy_pythia, tmp_path):
    generate("minbias", path := tmp_path / "s", events=6_000, pileup=20, pool_size=3_000)
    found, places = background(path), pq.read_table(path)["pool_places"].combine_chunks()
    event = np.repeat(np.arange(6_000), places.value_lengths())
    rng, measured = np.random.default_rng(0), []
    for _ in range(150):  # each time, other interactions of the pool fire the trigger
        fires = (rng.random(3_000) < 0.004)[places.flatten()]
        measured.append(found.rate(np.bincount(event, fires) > 0))
    spread = np.std([each.khz for each in measured])
    assert np.mean([each.error_khz for each in measured]) == pytest.approx(spread, rel=0.15)
    assert np.mean([each.error_without_reuse_khz for each in measured]) < spread / 4
    unrelated = [found.rate(rng.random(6_000) < 0.05) for _ in range(20)]
    assert np.mean([x.error_khz / x.error_without_reuse_khz for x in unrelated]) < 1.2


def test_a_light_event_does_not_hide_that_the_sample_cannot_tell(study):
    found = background(study["minbias"], study["qcd-50-75"])
    rate = found.rate(np.arange(1_700) == 1_699)
    assert rate.khz < 1 < 18 < rate.error_khz
    assert str(rate).startswith("below 56.")


def test_a_small_sample_is_refused_with_the_size_that_it_needs(study):
    found = background(study["minbias"])
    with pytest.raises(L1gnnError) as refusal:
        found.check_size(30)
    assert "23,334 minimum-bias events, not 1,500" in str(refusal.value)
    assert "26,134 interactions in the pile-up pool (--pool-size), not 4,000" in str(refusal.value)
    assert "enough for 467 kHz" in str(refusal.value)
    found.check_size(467)
    for rate in (0, 1e-320, float("nan"), 30_000):
        with pytest.raises(L1gnnError, match="A rate is from"):
            found.check_size(rate)


def test_samples_that_have_no_common_rate_are_refused(study, toy_pythia, tmp_path):
    generate("qcd-30-50", other := tmp_path / "other", events=5, pileup=7, pool_size=9)
    (copy := tmp_path / "copy").write_bytes(study["minbias"].read_bytes())
    old = tmp_path / "old"
    pq.write_table(
        pq.read_table(study["minbias"]).drop_columns(["pool_places", "pt_hats_gev"]), old
    )
    pq.write_table(pq.read_table(study["minbias"])[:700], skimmed := tmp_path / "skimmed")
    generate("llp-10.0gev-1cm", lonely := tmp_path / "lonely", events=5, pileup=0)
    assert sorted_samples([lonely])[0].name == "llp-10gev-1cm"
    with pytest.raises(L1gnnError, match="differ in pile-up"):
        Background(sorted_samples([study["minbias"], lonely]))
    for paths, reason in {
        (skimmed,): "generated with 1,500",
        (study["minbias"], other): "differ in pile-up",
        (study["minbias"], copy): "hold the same events",
        (study["qcd-30-50"],): "needs minimum bias",
        (study["minbias"], study["llp-10gev-1cm"]): "not of background",
        (old, study["qcd-30-50"]): "cannot be stitched",
        (write_random_sample(tmp_path / "own", [3]), study["qcd-30-50"]): "cannot be stitched",
    }.items():
        with pytest.raises(L1gnnError, match=reason):
            background(*paths)
    rate = background(old).rate(np.arange(1_500) < 150)
    assert (rate.khz, rate.reuse_is_known) == (pytest.approx(2_800), False)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), min_size=1), st.integers(0, 40))
def test_the_threshold_is_the_lowest_within_the_rate(events, rate):
    scores, weights = np.array(events, float).T
    within = [each for each in scores if weights[scores > each].sum() <= rate]
    assert RateCurve(scores, weights).threshold(rate) == min(within)


def test_efficiencies_aucs_and_their_errors_match_repeated_trials(tmp_path):
    pq.write_table(pa.table({"pt": [[]] * 4_000}), tmp_path / "b")
    (noise,) = sorted_samples((), [tmp_path / "b"])
    signal, rng, trials = (
        replace(noise, label="s", is_background=False),
        np.random.default_rng(1),
        [],
    )
    found = Background([noise])
    for _ in range(200):
        scores = {noise: rng.normal(0, 1, 4_000).round(2), signal: rng.normal(2, 1, 1_000).round(2)}
        separation = Separation(found, scores)
        trials.append((separation.at_rate(560).efficiencies["s"], separation.auc()["s"]))
    truth = np.arange(5_000) >= 4_000
    assert trials[-1][1].value == pytest.approx(roc_auc_score(truth, np.r_[*scores.values()]))
    for measured, expected in zip(zip(*trials, strict=True), (0.479, 0.921), strict=True):
        values = [each.value for each in measured]
        assert np.mean(values) == pytest.approx(expected, abs=0.008)
        assert np.mean([each.error for each in measured]) == pytest.approx(np.std(values), rel=0.15)


def test_counts_equal_a_search_of_all_pairs():
    tracks = random_tracks(np.random.default_rng(0), [0, 1, 40, 0, 7, 25])
    vertex, displaced = counting_cuts(tracks).values()
    for event in range(len(tracks)):
        own = tracks.select(tracks.event == event)
        points = np.column_stack([own.columns[axis] for axis in "xyz"])
        near, far = (
            np.linalg.norm(points[:, None] - points, axis=-1) <= 0.9,
            own.quantity("dt") > 10,
        )
        assert vertex[event] == near[far][:, far].sum(axis=1).max(initial=0)
        assert displaced[event] == (abs(own.columns["d0"]) > 2).sum()
        assert radius_edges(tracks, 0.9)[event] == near.sum() - len(points)
    assert vertex.max() > 3
    assert nearest_neighbour_edges(tracks, 10).tolist() == [0, 0, 400, 0, 42, 250]
