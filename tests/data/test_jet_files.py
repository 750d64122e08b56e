from dataclasses import replace
from functools import partial

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot

from l1gnn.data.jets.events import PAPER_SELECTION, mass
from l1gnn.data.jets.flat import write_jet_sample
from l1gnn.data.jets.options import JetReading
from l1gnn.data.jets.read import read_jets
from l1gnn.data.jets.table import CHUNK_EVENTS
from l1gnn.data.jets.truth import Quarks, matched
from l1gnn.errors import L1gnnError
from tests.jets import random_jets, read, write_flat, write_hyper, write_nanoaod, write_spanet

LAYOUTS = {
    "sample": lambda path, jets: write_jet_sample(path, [jets], {}),
    "flat": write_flat,
    "nanoaod": write_nanoaod,
    "nanoaod rntuple": partial(write_nanoaod, rntuple=True),
    "nanoaod rntuple of collections": partial(write_nanoaod, rntuple=True, nested=True),
    "hyper v1": partial(write_hyper, latest=False),
    "hyper 2025": partial(write_hyper, latest=True),
    "spanet": partial(write_spanet, latest=True),
    "spanet 2021": partial(write_spanet, latest=False),
}
JETS = random_jets([7, 0, 6, 11, 3])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "no suffix: here"


def refused(path, reason, **reading):
    with pytest.raises(L1gnnError, match=reason):
        read(path, reading=JetReading(**reading))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_jets_across_chunks(layout, tmp_path):
    jets = random_jets(np.resize([7, 0, 6, 11, 3], CHUNK_EVENTS + 3))
    LAYOUTS[layout](tmp_path / "file", jets)
    found = read((tmp_path / "file").rename(tmp_path / "no suffix: here"))
    for name in ("present", "pt", "eta", "phi", "btag", "label"):
        np.testing.assert_array_equal(getattr(found, name), getattr(jets, name), name)
    np.testing.assert_allclose(found.energy, jets.energy, rtol=1e-6)


@pytest.mark.parametrize("layout", ["sample", "flat", "hyper v1", "spanet"])
def test_a_truncated_file_is_refused(layout, tmp_path):
    LAYOUTS[layout](path := tmp_path / "file", JETS)
    path.write_bytes(path.read_bytes()[:-300])
    refused(path, "truncated")


@pytest.mark.parametrize(
    ("branches", "reason"),
    [
        ({"jet_pt": JETS.pt * 1000}, "event 0 .* give GeV"),
        ({"jet_pt": -JETS.pt}, "negative pT"),
        (
            {"jet_eta": np.where(JETS.counts[:, None] == 11, np.nan, JETS.eta)},
            "event 3 .* eta is NaN",
        ),
        ({"jet_bTag": JETS.btag * 0.7}, "neither 0 nor 1"),
        ({"jet_truthmatch": np.int32(JETS.label) + 1}, "another topology, or needs --labels"),
        ({"jet_e": JETS.energy * 1000}, "energy or mass does not suit"),
        ({"jet_e": JETS.pt}, "energy or mass does not suit"),
        ({"jet_phi": np.degrees(JETS.phi)}, "give radians"),
        ({"jet_e": None}, "no branch jet_e"),
    ],
)
def test_bad_values_are_refused_with_their_event(branches, reason, tmp_path):
    write_flat(tmp_path / "f", JETS, **branches)
    refused(tmp_path / "f", reason)


def test_other_label_codes_can_be_named(tmp_path):
    codes = np.int32([0, 1, 3, 4, 2, 5, 6])
    write_flat(tmp_path / "f", JETS, jet_truthmatch=codes[JETS.label])
    found = read(tmp_path / "f", reading=JetReading(labels=codes[1:].tolist()))
    np.testing.assert_array_equal(found.label, JETS.label)
    with pytest.raises(L1gnnError, match="six different codes"):
        JetReading(labels=[1, 1, 2, 3, 4, 5])


def test_a_label_on_two_jets_counts_for_neither(tmp_path):
    write_flat(tmp_path / "f", JETS, jet_truthmatch=np.int32(JETS.label).clip(max=5))
    assert read(tmp_path / "f").label[0, :6].tolist() == [1, 2, 3, 4, 0, 0]


def test_truth_is_optional(tmp_path):
    write_flat(tmp_path / "f", JETS, jet_truthmatch=None)
    assert not read(tmp_path / "f").label.any()


def test_padded_rows_empty_labels_and_a_choice_of_trees(tmp_path):
    columns = {"pt": JETS.pt, "eta": JETS.eta, "phi": JETS.phi, "e": JETS.energy, "bTag": JETS.btag}
    rows = {f"jet_{name}": np.where(JETS.present, c, np.nan) for name, c in columns.items()}
    rows["jet_truthmatch"] = ak.unflatten(np.int32([]), [0] * len(JETS))
    with uproot.recreate(path := tmp_path / "f") as file:
        file.mktree("nominal", rows)
        file.mktree("shifted", rows | {"jet_pt": rows["jet_pt"] / 1.01})
    refused(path, "has jets in nominal, shifted; choose one with --tree")
    refused(path, "leave out --btag-branch", tree="nominal", btag_branch="jet_DL1r")
    found = read(path, reading=JetReading(tree="nominal"))
    np.testing.assert_equal([found.present, found.pt, found.label], [JETS.present, JETS.pt, 0])


@pytest.mark.parametrize("latest", [False, True])
def test_spanet_files_may_hold_more_and_give_one_jet_two_targets(latest, path):
    write_spanet(path, JETS, latest=latest)
    with h5py.File(path, "a") as file:
        file["INPUTS/Event/ht" if latest else "weights"] = np.ones(len(JETS))
        file["TARGETS/t2/b" if latest else "t2/b"][0] = 0
    assert read(path).label[0, :6].tolist() == [0, 2, 3, 0, 5, 6]


def test_nanoaod_passes_over_a_tagger_that_was_not_run(tmp_path):
    scores = {
        "btagDeepFlavB": 0 * JETS.pt - 3000,
        "btagPNetB": np.where(JETS.label == 2, np.nan, JETS.btag / 4),
        "btagOwn": JETS.pt,
    }
    write_nanoaod(path := tmp_path / "f", JETS, **scores)
    np.testing.assert_array_equal(read(path).btag, JETS.btag & (JETS.label != 2))
    own = JetReading(btag_branch="Jet_btagOwn", btag_threshold=50)
    np.testing.assert_array_equal(read(path, reading=own).btag, JETS.pt > 50)
    refused(path, "no default working point", btag_branch="Jet_btagOwn")
    refused(path, "no b-tag scores in Jet_btagDeepFlavB", btag_branch="Jet_btagDeepFlavB")


def test_leptons_mean_another_topology(path):
    write_hyper(path, JETS, latest=True)
    with h5py.File(path, "a") as file:
        file["INPUTS/LEPTON"] = file["INPUTS/JET"][:, :1]
    refused(path, "another topology: it has the inputs lepton")


def test_a_target_must_be_a_jet(path):
    write_spanet(path, JETS, latest=True)
    with h5py.File(path, "a") as file:
        file["TARGETS/t2/b"][2] = 6
    refused(path, "event 2 has a target /TARGETS/t2/b that is no jet")


def test_a_link_to_another_file_is_refused(path, tmp_path):
    write_spanet(tmp_path / "other", JETS, latest=True)
    with h5py.File(path, "w") as file:
        file["INPUTS"] = h5py.ExternalLink(str(tmp_path / "other"), "INPUTS")
    refused(path, "keeps INPUTS in another file")


def test_a_quark_labels_only_its_closest_selected_jet():
    eta, phi = np.float32([[0, 0.3, 1, 2, -2, -1]]), np.float32([[0, 0, 3.1, 0, 0, 0]])
    jets = replace(random_jets([6]), eta=eta, phi=phi, pt=np.float32([[50, 50, 50, 20, 50, 50]]))
    # Between two jets; across phi = pi; on a soft jet; two on one jet; too far.
    quarks = Quarks(
        np.array([[0.1, 1, 2, -1.7, -2.1, -1.41]]), np.array([[0, -3.1, 0, 0, 0, 0]]), np.zeros(1)
    )
    assert matched(jets, quarks).label.tolist() == [[1, 0, 2, 0, 5, 0]]


@pytest.mark.parametrize(
    ("name", "events", "six_jets", "fully_matched"),
    [
        ("delphes_ttbar.root", 25, 10, 2),
        ("ttbar_flat.root", 20_877, 20_877, 5_559),
        ("nanoaod_ttbar.root", 200, 71, 17),
        ("spanet_ttbar.h5", 5_000, 5_000, 1_168),
        ("spanet_ttbar_2021.h5", 500, 500, 94),
        ("hyper_v1.h5", 5, 5, 2),
        ("hyper_2025.h5", 5, 5, 2),
    ],
)
def test_other_peoples_files_give_tops_of_the_right_mass(
    name, events, six_jets, fully_matched, shared
):
    jets = read(shared / name).selected(PAPER_SELECTION)
    counted = len(jets), (jets.counts >= 6).sum(), jets.fully_matched.sum()
    assert counted == (events, six_jets, fully_matched)
    whole = (jets.truth() >= 0).all(axis=-1)
    tops = jets.at(jets.truth().reshape(-1, 6)).momenta().reshape(-1, 2, 3, 4)[whole]
    assert 155 < np.median(mass(tops.sum(axis=1))) < 175
    assert 68 < np.median(mass(tops[:, 1:].sum(axis=1))) < 86
    assert jets.btag[np.isin(jets.label, (1, 4))].mean() > 0.65


@pytest.mark.parametrize(
    ("one", "other"), [("hyper_v1", "hyper_2025"), ("spanet_ttbar_2021", "spanet_ttbar")]
)
def test_the_same_events_in_two_layouts_are_identical(one, other, shared):
    first, second = read(shared / f"{one}.h5"), read(shared / f"{other}.h5")
    np.testing.assert_equal(vars(first), vars(second[: len(first)]))


def test_other_peoples_files_without_top_pairs(shared):
    assert not list(read_jets([shared / "nanoaod_empty.root"]))
    refused(shared / "spanet_semileptonic_tth.h5", "another topology: it has the targets h, ht, lt")
    refused(shared / "delphes_minbias_pu140.root", "holds no jets")
