import awkward as ak
import numpy as np
import pytest
import uproot

from l1gnn.data.level1.ntuple import TREE, ntuple_events, ntuple_tree, read_ntuple
from l1gnn.data.level1.track_word import OPTIONAL, REQUIRED, codes, encode
from l1gnn.errors import L1gnnError

HELIX = {
    "pt": [2.5, 40.0, 3.0],
    "eta": [-1.0, 0.5, 2.0],
    "phi": [0.25, -3.0, 1.5],
    "d0": [0.5, -2.0, 0.0],
    "z0": [-3.0, 1.25, 14.0],
}
FIT = {
    "nstub": [4, 6, 5],
    "chi2": [5.0, 20.0, 10.0],
    "chi2rphi": [3.0, 12.0, 1.0],
    "chi2rz": [2.0, 8.0, 9.0],
    "bendchi2": [0.5, 1.5, 4.0],
    "hitpattern": [15, 63, 61],
    "phiSector": [0, 5, 2],
    "MVA1": [0.25, 1.0, -99.9],
    "charge": [-1, 1, -1],
}


def lists(columns, prefix="trk_", counts=(2, 0, 1)):
    def narrowed(values):
        return np.array(values, np.int32 if isinstance(values[0], int) else np.float32)

    return {prefix + name: ak.unflatten(narrowed(each), counts) for name, each in columns.items()}


@pytest.fixture
def write(tmp_path):
    def write(branches, tree=TREE):
        path = tmp_path / "run 1: ntuple.root"
        with path.open("w+b") as handle, uproot.recreate(handle) as file:
            file.mktree(tree, {name: each.type.content for name, each in branches.items()})
            file[tree].extend(branches)
        return path

    return write


def read(path):
    events = ak.concatenate(list(read_ntuple(path, 2, None)))
    return {name: ak.flatten(events[name]).tolist() for name in events.fields}


def test_every_column_comes_in_the_units_of_encode(write):
    columns = read(write(lists(HELIX | FIT)))
    assert columns == HELIX | {
        "d0": [5, -20, 0],
        "z0": [-30, 12.5, 140],
        "charge": [-1, 1, -1],
        "sector": [0, 5, 2],
        "chi2_rphi": [3, 4, 0.5],
        "chi2_rz": [1, 2, 3],
        "bend_chi2": [0.5, 1.5, 4],
        "hit_pattern": [15, 63, 61],
        "quality": [0.25, 1, 0],
    }
    assert set(columns) == {*REQUIRED, *OPTIONAL}
    assert encode({name: np.array(each) for name, each in columns.items()})[1].tolist() == [
        0,
        11,
        5,
    ]


def test_the_change_of_units_moves_no_track_across_a_step(write):
    z0 = (np.arange(-2000, 2000) * 0.00999469).astype(np.float32)
    helix = dict.fromkeys(HELIX, np.ones(4000)) | {"z0": z0}
    columns = read(write(lists(helix, counts=[4000])))
    words, _ = encode({name: np.array(each) for name, each in columns.items()})
    np.testing.assert_array_equal(codes(words, "z0"), np.floor(z0.astype(float) / 0.00999469))


def test_optional_columns_need_their_branches(write):
    columns = read(write(lists(HELIX | {name: FIT[name] for name in ("chi2rphi", "chi2rz")})))
    assert set(columns) == set(REQUIRED)
    assert columns["charge"] == [1, 1, 1]
    assert read(write(lists(HELIX | {"rInv": [1e-3, -1e-4, 2e-3]})))["charge"] == [1, -1, 1]


def test_extended_tracks_are_preferred_and_their_d0_is_turned(write):
    prompt = lists(HELIX | FIT | {"d0": [999.0] * 3})
    extended = lists(HELIX | {"MVA": [0.5] * 3}, "trkExt_", (0, 3, 0))
    columns = read(write(prompt | extended))
    assert set(columns) == {*REQUIRED, "quality"}
    assert columns["d0"] == [-5, 20, 0]


@pytest.mark.parametrize(("branch", "d0"), [("chi2dof", -5), ("gtt_pt", -5), ("chi2_dof", 5)])
def test_the_maker_is_told_by_its_branches(branch, d0, write):
    assert read(write(lists(HELIX | {branch: [1.0] * 3})))["d0"][0] == d0


def test_chi2_is_not_divided_twice(write):
    divided = {"chi2rphi": [3.0, 4.0, 0.5], "chi2rz": [1.0, 2.0, 3.0]}
    columns = read(write(lists(HELIX | FIT | divided, "trkExt_")))
    assert [columns["chi2_rphi"], columns["chi2_rz"]] == list(divided.values())


def test_unsplit_chi2_and_no_degree_of_freedom_follow_cmssw(write):
    odd = {"nstub": [3, 6, 5], "chi2rphi": [3.0, -999, 1], "chi2rz": [2.0, -999, 9]}
    columns = read(write(lists(HELIX | FIT | odd)))
    assert (columns["chi2_rphi"], columns["chi2_rz"]) == ([200, 20, 0.5], [2, 0, 3])


def test_chunks_and_spans(write):
    path = write(lists(HELIX, counts=(0, 0, 2, 0, 1)))

    def counts(span):
        return [ak.num(chunk["pt"]).tolist() for chunk in read_ntuple(path, 2, span)]

    assert ntuple_events(path) == 5
    assert counts(None) == [[0, 0], [2, 0], [1]]
    assert counts(range(1, 4)) == [[0, 2], [0]]
    assert counts(range(2, 2)) == []


@pytest.mark.parametrize(
    ("tree", "prefix", "found"),
    [
        (TREE, "jet_", True),
        ("eventTree", "trk_", True),
        ("ana/extended/eventTree", "trkExt_", True),
        ("other/eventTree", "tp_", True),
        ("other/eventTree", "jet_", False),
        ("Delphes", "trk_", False),
    ],
)
def test_the_tree_is_found_in_any_directory(tree, prefix, found, write):
    with write(lists(HELIX, prefix), tree).open("rb") as handle, uproot.open(handle) as file:
        assert ntuple_tree(file) == (tree if found else None)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("d0", 999, "trk_d0 is 999 for a track of event 2, .* 4-parameter .* extended tracking"),
        ("d0", -999, "trk_d0 is -999 .* extended tracking"),
        ("eta", np.nan, "trk_eta is nan for a track of event 2; remove or repair"),
        ("chi2rz", np.inf, "trk_chi2rz is inf"),
        ("pt", 0, "trk_pt is 0 .* must be positive"),
        ("phiSector", 9, "trk_phiSector is 9 .* from 0 to 8"),
    ],
)
def test_a_bad_value_is_named_with_its_event(name, value, reason, write):
    columns = HELIX | FIT
    path = write(lists(columns | {name: [*columns[name][:2], value]}))
    for span in (None, range(1, 3)):
        with pytest.raises(L1gnnError, match=reason):
            list(read_ntuple(path, 2, span))


@pytest.mark.parametrize(
    ("branches", "reason"),
    [
        (lists(HELIX, "tp_"), "no branch trk_pt, .*trk_z0. .* SaveAllTracks"),
        (lists(HELIX) | lists({"z0": HELIX["z0"]}, counts=(2, 1, 0)), "event 1 has different"),
        (lists(HELIX) | {"trk_eta": ak.Array(np.ones(3))}, "trk_eta must hold a list"),
    ],
)
def test_bad_branches_are_refused(branches, reason, write):
    with pytest.raises(L1gnnError, match=reason):
        read(write(branches))


def test_other_and_damaged_files_are_refused(write):
    path = write(lists(HELIX), "Events")
    with pytest.raises(L1gnnError, match=f"no tree '{TREE}'; it holds Events"):
        ntuple_events(path)
    path.write_bytes(write(lists(HELIX)).read_bytes()[:2000])
    with pytest.raises(L1gnnError, match="truncated"):
        read(path)
