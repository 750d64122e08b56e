import json
from itertools import permutations

import numpy as np
import pytest

from l1gnn.data.jets.events import PAPER_SELECTION, mass
from l1gnn.data.jets.tops import Tops
from l1gnn.errors import L1gnnError
from l1gnn.flow.evaluate import evaluate
from l1gnn.physics.tops.chi_squared import chi_squared_tops
from l1gnn.physics.tops.figures import Judge
from l1gnn.physics.tops.plots import PLOTS
from l1gnn.shipped import JET_SAMPLE
from tests.jets import random_jets, read, write_flat, write_random_jets


def counts(ratio):
    return ratio.passed, ratio.total


def test_events_tops_and_w_bosons_are_counted_as_in_the_paper():
    jets = random_jets([6, 6, 7, 8, 7, 6, 7])
    jets.label[3, 0] = 0  # a top without its b
    jets.pt[4, 5] = 20  # a W jet that the selection cuts
    jets.btag[5] = False
    judge = Judge(jets.selected(PAPER_SELECTION))
    right = [[0, 1, 2], [3, 4, 5]]
    swapped, wrong_b, wrong_w = (
        [[3, 5, 4], [0, 2, 1]],
        [[3, 1, 2], [0, 4, 5]],
        [[0, 1, 2], [4, 3, 5]],
    )
    tops = Tops(
        np.array([swapped, wrong_b, wrong_w, right, [[0, 1, 2], [3, 4, 6]], right, [[-1] * 3] * 2])
    )
    method = judge.method(tops)
    assert counts(method.all_events) == (2, 6)
    assert [counts(ratio) for _, ratio in method.by_jets["all"]] == [(1, 4), (5, 10), (8, 11)]
    assert [counts(each.event) for each in method.by_jets.values()] == [
        (1, 2),
        (0, 2),
        (0, 0),
        (1, 4),
    ]
    assert sum(each.event.total for each in method.by_ttbar_mass) == 4
    assert method.by_jets["all"].event.error == pytest.approx((0.25 * 0.75 / 4) ** 0.5)
    cut = judge.score_cuts(tops, np.float32([0.9, 0.6, 0.1, 0.7, 0.1, 0.9, 0]))[10]
    assert cut.above == 0.5
    figures = cut.efficiency, cut.purity, cut.purity_if_fully_matched
    assert list(map(counts, figures)) == [(1, 4), (1, 3), (1, 2)]


def test_chi_squared_finds_the_least_of_all_assignments():
    jets = random_jets([6, 7, 7, 7, 5])
    found = chi_squared_tops(jets).places

    def chi_squared(event, order):
        tops = jets.momenta()[event, list(order)].reshape(2, 3, 4)
        difference = np.subtract(*mass(tops.sum(axis=1))) / 26.3
        return difference**2 + np.square((mass(tops[:, 1:].sum(axis=1)) - 81.3) / 12.3).sum()

    for event in range(4):
        orders = permutations(range(jets.counts[event]), 6)
        allowed = [order for order in orders if jets.btag[event, list(order[::3])].all()]
        least = min(chi_squared(event, order) for order in allowed)
        assert chi_squared(event, found[event].ravel()) == pytest.approx(least)
    assert (found[4] == -1).all()


def test_chi_squared_has_its_known_efficiency_on_other_peoples_simulation(shared):
    jets = read(shared / "ttbar_flat.root")
    assert Judge(jets).method(chi_squared_tops(jets)).all_events.value == pytest.approx(
        0.406, abs=0.002
    )


def test_the_command_writes_figures_and_plots(l1gnn, tmp_path):
    options = "--json", "new/f.json", "--plots", "plots", "--training", JET_SAMPLE
    done = l1gnn("evaluate", "hyper", JET_SAMPLE, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    figures = json.loads((tmp_path / "new" / "f.json").read_text())
    assert (
        f"{figures['event_efficiency']:.3f} ± {figures['event_efficiency_error']:.3f}"
        in done.stdout
    )
    assert figures["event_efficiency"] > figures["chi_squared"]["all_events"]["value"] + 0.1
    assert (figures["gap"]["difference"], figures["ttbar_mass_from"]) == (0, "quarks")
    purities = [cut["purity_if_fully_matched"]["value"] for cut in figures["score_cuts"]]
    assert purities[12] > purities[0] + 0.1
    assert all((tmp_path / "plots" / name).stat().st_size > 20_000 for name in PLOTS)


def test_what_cannot_be_evaluated_is_refused(tmp_path):
    with pytest.raises(L1gnnError, match="has no column d0"):
        evaluate("llpnet", JET_SAMPLE)
    with pytest.raises(L1gnnError, match=r"No event .* has all six jets"):
        evaluate("hyper", write_random_jets(tmp_path / "few", [5, 3]), json=tmp_path / "f")
    write_flat(tmp_path / "real", random_jets([7]), jet_truthmatch=None)
    with pytest.raises(L1gnnError, match="real has no matched jets"):
        evaluate("hyper", [JET_SAMPLE, tmp_path / "real"], json=tmp_path / "f")
    assert not (tmp_path / "f").exists()


def test_events_are_never_overwritten(tmp_path):
    write_flat(tmp_path / "root", random_jets([7]))
    for events in (tmp_path / "root", write_random_jets(tmp_path / "parquet", [7])):
        with pytest.raises(L1gnnError, match="would be lost"):
            evaluate("hyper", JET_SAMPLE, json=events)
        assert len(read(events)) == 1
