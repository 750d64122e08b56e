import awkward as ak
import numpy as np
import pytest
import uproot
from scipy.stats import ks_2samp

from l1gnn.data.generate import generate
from l1gnn.data.jets import collisions
from l1gnn.data.jets.calorimeter import Particles, impacts, measure_jets
from l1gnn.data.jets.events import PAPER_SELECTION, Jets, mass, padded
from l1gnn.data.jets.tagging import tagged
from l1gnn.data.jets.truth import Record, wrapped
from l1gnn.errors import L1gnnError
from l1gnn.shipped import JET_SAMPLE
from tests.jets import random_jets, read


def test_a_sample_is_preselected_and_repeatable(tmp_path, monkeypatch):
    generate("TTbar", tmp_path / "a", events=60)
    jets = read(tmp_path / "a")
    assert len(jets) == 60
    assert (jets.preselected & jets.has_w).all()
    assert np.array_equal(jets.present, jets.selected(PAPER_SELECTION).present)
    assert (jets.ttbar_mass > 300).all()
    monkeypatch.setattr(collisions, "start_pythia", None)
    generate("ttbar", tmp_path / "b", events=60)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_training_sample_is_fully_matched_and_keeps_its_flavours(tmp_path):
    generate("ttbar-matched", tmp_path / "a", events=500, split="train")
    jets = read(tmp_path / "a")
    assert jets.fully_matched.all()
    assert 0.4 < jets.preselected.mean() < 0.7
    assert (jets.flavour[np.isin(jets.label, (1, 4))] == 5).mean() > 0.97
    with pytest.raises(L1gnnError, match="no pile-up"):
        generate("ttbar", tmp_path / "b", events=1, pileup=140)


@pytest.mark.parametrize(
    ("flavour", "pt", "rate"), [(5, 25, 0.570), (5, 100, 0.728), (4, 200, 0.119), (0, 500, 0.0057)]
)
def test_tags_come_at_the_cards_rates(flavour, pt, rate):
    jets = random_jets([10] * 20_000)
    jets.pt[:], jets.flavour[:] = pt, flavour
    assert tagged(jets, np.random.default_rng(0)).btag.mean() == pytest.approx(rate, rel=0.1)


@pytest.fixture
def particles(shared):
    names = ["PID", "Status", "Charge", "PT", "Eta", "Phi", "E", "X", "Y", "Z", "M1", "Mass"]
    with uproot.open(shared / "delphes_ttbar.root") as file:
        tree = file["Delphes"]
        columns = {name: tree[f"Particle.{name}"].array() for name in names}
        return columns, padded(tree["Jet.Flavor"].array(), int)


def test_delphes_own_particles_give_its_jets(particles, shared):
    columns, _ = particles
    stable = columns["Status"] == 1
    names = ("PID", "Charge", "PT", "Eta", "Phi", "E", "X", "Y", "Z")
    flat = (np.asarray(ak.flatten(columns[name][stable]), float) for name in names)
    hits = impacts(Particles(np.repeat(np.arange(25), ak.sum(stable, axis=1)), *flat))
    theirs = read(shared / "delphes_ttbar.root").selected(PAPER_SELECTION)
    ours = Jets.join([measure_jets(hits, 25, np.random.default_rng(seed)) for seed in range(40)])
    assert ours.selected(PAPER_SELECTION).counts.sum() / 40 == pytest.approx(
        theirs.counts.sum(), rel=0.03
    )
    again = theirs[np.tile(np.arange(25), 40)]
    apart = np.hypot(
        ours.eta[:, None] - again.eta[..., None], wrapped(ours.phi[:, None] - again.phi[..., None])
    )
    closest = ours.at(np.where(ours.present[:, None], apart, 9).argmin(axis=-1))
    pt = closest.pt.reshape(40, 25, -1)[:, theirs.present & (theirs.pt > 35)]
    pulls = (theirs.pt[theirs.present & (theirs.pt > 35)] - pt.mean(axis=0)) / pt.std(axis=0)
    assert abs(pulls.mean()) < 0.3
    assert 0.8 < pulls.std() < 1.25


def test_delphes_own_partons_give_its_flavours(particles, shared):
    columns, theirs = particles
    flat = (np.asarray(ak.flatten(columns[n])) for n in ("PID", "M1", "PT", "Eta", "Phi", "Mass"))
    jets = read(shared / "delphes_ttbar.root")
    ours = collisions.flavours(jets, Record(np.asarray(ak.num(columns["PID"])), *flat))
    assert np.array_equal(ours[jets.present], (theirs * np.isin(theirs, (4, 5)))[jets.present])


def test_the_shipped_sample_looks_like_other_peoples_simulation(shared):
    def features(jets):
        jets = jets[jets.has_w]
        whole = jets[jets.fully_matched]
        tops = whole.at(whole.truth().reshape(-1, 6)).momenta().reshape(-1, 3, 4)
        each_jet = (column[jets.present] for column in (jets.pt, jets.eta, mass(jets.momenta())))
        return [*each_jet, jets.counts, jets.tags, mass(tops.sum(1)), mass(tops[:, 1:].sum(1))]

    samples = features(read(JET_SAMPLE)), features(read(shared / "ttbar_flat.root"))
    for ours, theirs in zip(*samples, strict=True):
        assert ks_2samp(ours, theirs).pvalue > 0.001
    assert ks_2samp(samples[0][0] * 1.05, samples[1][0]).pvalue < 0.001
