"""The tracking response, the links and the collectors' reference."""

from dataclasses import replace

import awkward as ak
import numpy as np
import pytest
import uproot

import l1gnn
from l1gnn.data.level1.frames import WORD_FIELDS, Links, WordFraming
from l1gnn.data.level1.links import from_pattern, link_words, on_links, to_pattern, valid_tracks
from l1gnn.data.level1.patterns import END, NO_STROBE, ORBIT, START, VALID, Pattern, pattern_text
from l1gnn.data.level1.response import MEASURED, Response
from l1gnn.data.level1.track_word import decode
from l1gnn.data.origin import read_origin
from l1gnn.data.read import count_events, read_tracks
from l1gnn.data.tracks import Tracks
from l1gnn.errors import L1gnnError
from l1gnn.physics.trigger.counts import counting_cuts
from l1gnn.settings import TRACKER

FRAMING = WordFraming(30, WORD_FIELDS, None, selection=TRACKER, links=Links())


def tracks(counts, seed=0, **given):
    rng, size = np.random.default_rng(seed), sum(counts)
    columns = {
        "pt": 3 + rng.exponential(2, size),
        "eta": rng.uniform(-2, 2, size),
        "phi": rng.uniform(-np.pi, np.pi, size),
        "d0": rng.normal(0, 3, size),
        "z0": rng.normal(0, 50, size),
        "charge": rng.choice([-1, 1], size),
        "x": 0,
        "y": 0,
    }
    full = {name: np.full(size, x, np.float32) for name, x in (columns | given).items()}
    return Tracks(full, np.array(counts))


def same(a, b):
    return np.array_equal(a.valid, b.valid) and np.array_equal(a.nodes, b.nodes)


def test_the_default_resolutions_are_the_documented_ones_and_independent():
    found = Response()(true := tracks([20_000])).columns
    errors = [found[name] - true.columns[name] for name in ("d0", "z0")]
    errors.append(found["pt"] / true.columns["pt"] - 1)
    assert np.std(errors, axis=1) == pytest.approx([0.5, 1.5, 0.02], rel=0.02)
    assert np.abs(np.corrcoef(errors) - np.eye(3)).max() < 0.03
    assert all(np.array_equal(found[name], true.columns[name]) for name in ("eta", "phi"))


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [("x", 499, 501), ("d0", -99, -101), ("eta", -2.39, -2.41), ("pt", 2.3, 1.7)],
)
def test_acceptance(name, inside, outside):
    found = Response()(tracks([50, 50], **{name: np.repeat([inside, outside], 50)}))
    assert found.counts.tolist() == [50, 0]


def test_efficiency_falls_with_the_radius():
    true = tracks([10_000] * 2, x=np.repeat([0, 250], 10_000))
    found = Response(efficiency=0.9, far_efficiency=0.3)(true)
    assert found.counts / 10_000 == pytest.approx([0.9, 0.6], abs=0.015)


def test_fakes_are_poisson_and_mixed_among_the_real_tracks():
    found = Response(fakes=6)(tracks([6] * 4_000, d0=0))
    assert (found.counts.mean(), found.counts.var()) == pytest.approx((12, 6), rel=0.06)
    first = found.columns["d0"][np.cumsum(found.counts) - found.counts]
    assert np.mean(np.abs(first) > 3) == pytest.approx(0.46, abs=0.04)


def test_an_event_gives_the_same_wherever_it_stands():
    response, true = Response(efficiency=0.8, fakes=3), tracks([20, 30, 0, 10])
    whole = response(true)
    alone = response(Tracks({n: x[20:50] for n, x in true.columns.items()}, np.array([30])))
    assert all(
        np.array_equal(whole.columns[n][whole.event == 1], alone.columns[n]) for n in MEASURED
    )
    other = response.model_copy(update={"seed": 1})(true)
    assert not np.isin(other.columns["d0"], whole.columns["d0"]).any()


def test_links_carry_tracks_in_order_and_lose_those_past_104():
    sent = on_links(tracks([110, 3], phi=[0.1] * 110 + [0.7, 0.7, 0.0], eta=[1] * 112 + [-1]))
    assert sent.counts.tolist() == [104, 3]
    assert sent.columns["link"][-4:].tolist() == [1, 0, 3, 3]
    assert sent.columns["slot"][-4:].tolist() == [103, 0, 0, 1]


def test_two_words_fill_three_frames_and_events_take_the_slices_in_turn():
    words = np.zeros((4, 18, 104, 3), np.uint32)
    words[:, 5, :2] = [[1, 2, 3], [4, 5, 6]]
    pattern = to_pattern(words)
    for start, channel in ((0, 5), (54, 23), (108, 41), (162, 5)):
        frames = pattern.data[start : start + 4, channel].tolist()
        assert frames == [2 << 32 | 1, 4 << 32 | 3, 6 << 32 | 5, 0]
    flags = pattern.flags[[0, 1, 155, 156, 161, 162], 5].tolist()
    assert flags == [VALID | START | ORBIT, VALID, VALID | END, 0, 0, VALID | START]
    packets = from_pattern(pattern)
    assert np.array_equal(packets.words, words)
    assert (packets.starts.tolist(), packets.misaligned.any()) == ([0, 54, 108, 162], False)


def test_a_late_link_marks_its_event_and_an_early_event_is_dropped():
    pattern = to_pattern(np.zeros((6, 18, 104, 3), np.uint32))
    pattern.flags[:, 2] = np.roll(pattern.flags[:, 2], 1)
    pattern.flags[53:55, 18:36] = [[VALID | START], [VALID]]
    packets = from_pattern(pattern)
    assert packets.starts.tolist() == [0, 108, 162, 216, 270]
    assert packets.misaligned.tolist() == [True, False, True, True, False]


def test_frames_hold_what_the_words_say():
    sent = on_links(tracks([25], pt=np.linspace(1.5, 9, 25), eta=np.linspace(0, 2.5, 25)))
    found, frames = decode(sent.columns["word"], sent.columns["link"]), FRAMING.frame(sent)
    found = {name: x[(found["pt"] > 2) & (found["eta"] < 2.4)] for name, x in found.items()}
    wanted = 1.9043 / found["pt"], found["phi"] / np.pi, np.sinh(found["eta"])
    wanted += found["z0"] / 204.69, found["d0"] / 10
    nodes = frames.nodes[frames.valid].T
    assert nodes.shape == (6, 22)
    for field, column, values in zip(WORD_FIELDS, nodes, wanted, strict=False):
        assert np.abs(values - column - field.step / 2).max() < 0.6 * field.step, field.name
    assert np.array_equal(nodes[-1], np.abs(found["d0"]) > 1.5)


def test_a_full_frame_keeps_the_first_to_arrive():
    sent = on_links(tracks([30, 31]))
    frames = FRAMING.frame(sent)
    assert (frames.overflow.tolist(), frames.valid.all()) == ([False, True], True)
    assert same(FRAMING.frame(sent.select(np.arange(61) < 60)), frames)


def test_counting_cuts_count_the_decoded_tracks():
    sent = on_links(tracks([40, 0, 60]))
    found, counts = decode(sent.columns["word"], sent.columns["link"]), counting_cuts(sent)
    for name, d0, pt in (("displaced_tracks", 2, 0), ("d0_3mm_pt_4gev", 3, 4)):
        passing = (np.abs(found["d0"]) > d0) & (found["pt"] > pt)
        assert counts[name].tolist() == sent.select(passing).counts.tolist()


def test_every_kind_of_file_gives_the_same_frames(study, tmp_path):
    (wanted,) = FRAMING.read([source := study["llp-30gev-5cm"]])
    l1gnn.reconstruct(source, tmp_path / "level1.parquet")
    assert read_origin(tmp_path / "level1.parquet") == read_origin(source)
    (measured,) = read_tracks(tmp_path / "level1.parquet", set(MEASURED))
    in_cm = {
        f"trk_{name}": ak.unflatten(np.float64(x) / (10 if "0" in name else 1), measured.counts)
        for name, x in measured.columns.items()
    }
    with uproot.recreate(tmp_path / "ntuple.root") as file:
        file.mktree("L1TrackNtuple/eventTree", in_cm)
    pattern = to_pattern(link_words(on_links(measured)))
    (tmp_path / "apx.txt").write_text(pattern_text(pattern, "apx", "test"))
    for name in ("level1.parquet", "ntuple.root", "apx.txt"):
        assert same(next(FRAMING.read([tmp_path / name])), wanted), name
        assert count_events(tmp_path / name) == len(wanted), name
    with pytest.raises(L1gnnError, match="no true production point; use llpnet-gtt"):
        list(read_tracks(tmp_path / "ntuple.root", {"pt", "x"}))


def test_a_users_response_replaces_the_models(study, tmp_path):
    (tmp_path / "r.yaml").write_text("efficiency: 0\r\nfakes: 4\r\n")
    l1gnn.reconstruct(study["minbias"], tmp_path / "out", response=tmp_path / "r.yaml")
    counts = np.concatenate([each.valid.sum(axis=1) for each in FRAMING.read([tmp_path / "out"])])
    assert (len(counts), counts.mean()) == (1_500, pytest.approx(4, abs=0.3))
    with pytest.raises(L1gnnError, match="did you mean 'fakes'"):
        l1gnn.reconstruct(study["minbias"], tmp_path / "other", response={"fake": 1})


def test_delphes_tracks_go_through_the_response(delphes):
    roomy = replace(FRAMING, capacity=432)
    exact = replace(roomy, links=Links(response=Response(d0_sigma_mm=0)))
    smeared, true = (next(each.read([delphes["minbias"]])) for each in (roomy, exact))
    assert np.array_equal(smeared.valid, true.valid)
    assert np.std((smeared.nodes - true.nodes)[true.valid][:, 4]) == pytest.approx(0.05, rel=0.05)


def test_a_pattern_without_events_or_with_a_low_strobe_is_refused(tmp_path):
    pattern = to_pattern(link_words(valid_tracks(np.zeros((1, 18, 104, 3), np.uint32))))
    for flags, reason in ((VALID, "starts no packet"), (NO_STROBE, "low in frame 0 of link 0")):
        pattern.flags[0] = flags
        (tmp_path / "p").write_text(pattern_text(pattern, "emp", "test"))
        with pytest.raises(L1gnnError, match=reason):
            list(FRAMING.read([tmp_path / "p"]))


def test_a_pattern_that_would_give_wrong_scores_is_refused(tmp_path):
    good, prompt = (to_pattern(link_words(on_links(tracks([60] * 2, d0=d0)))) for d0 in (3, 0))
    late = good.flags.copy()
    late[:, 5] = np.roll(late[:, 5], 1)
    faults = {
        "d0 of 0 for every track": prompt,
        "valid frames on link 54": replace(good, channels=tuple(range(20, 74))),
        "frame 199, is inside a packet on link 18": Pattern(
            good.channels, good.data[:200], good.flags[:200]
        ),
        "not aligned at the event of frame 0": replace(good, flags=late),
    }
    for reason, pattern in faults.items():
        (tmp_path / "p").write_text(pattern_text(pattern, "emp", "test"))
        with pytest.raises(L1gnnError, match=reason):
            list(FRAMING.read([tmp_path / "p"]))
