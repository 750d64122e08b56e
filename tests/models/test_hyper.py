from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from torch_geometric.utils import scatter

from l1gnn import qnn
from l1gnn.backend.convert import check_compilable
from l1gnn.data.jets.events import mass
from l1gnn.data.jets.tops import JET_OUTPUTS
from l1gnn.models.calibrate import quantize
from l1gnn.models.export import to_qonnx
from l1gnn.models.hyper.config import HyperConfig
from l1gnn.models.hyper.loss import choice_loss, event_losses
from l1gnn.models.hyper.network import HyPER
from l1gnn.models.score import outputs
from l1gnn.ops.complete_graph import edge_sources, hyperedge_members
from tests.jets import SMALL, hyper, random_jets

QUANTIZED = {"network": SMALL | {"hyperedge_pairs": True, "jet_mass": True}, "quantization": {}}


def run(model, frames):
    return outputs(model, frames, np.zeros(len(frames), np.float32))


def logits(model, frames):
    with torch.no_grad():
        return model.logits(torch.tensor(frames.nodes), torch.tensor(frames.valid))


def by_jets(found, event=0):
    """The logits of an event by triplet and by (source, target)."""
    top, w, triplets, edges = (each[event].numpy() for each in found)
    members, sources = hyperedge_members(len(top)), edge_sources(len(top))
    tops = {
        tuple(sorted(members[at].tolist())): top[at][0]
        for at in zip(*triplets.nonzero(), strict=True)
    }
    return tops, {(sources[i, s], i): w[i, s, 0] for i, s in zip(*edges.nonzero(), strict=True)}


def test_the_defaults_are_the_papers():
    model = HyPER(config := HyperConfig())
    parts = [model.step1, model.step2, model.step3, model.embedding, model.gate, model.head]
    sizes = [sum(each.numel() for each in part.parameters()) for part in parts]
    assert sizes == [56_576, 90_880, 82_753, 49_536, 16_384, 49_537]
    assert sum(each.numel() for each in model.parameters()) == 345_666
    settings = config.training
    assert (settings.learning_rate, settings.alpha, settings.dropout) == (3e-4, 0.8, 0.01)


@torch.no_grad()
def test_the_float_network_follows_the_papers_equations():
    model = hyper({"network": {"steps": 3, "width": 8, "hyperedge_width": 6}})
    frames = model.framing.frame_jets(random_jets([7]))
    nodes, valid = torch.tensor(frames.nodes), torch.tensor(frames.valid)
    x, u, kinematics = model.jet_features(nodes, valid)
    source, target = torch.tensor(list(permutations(range(7), 2))).T
    e = model.pair_features(kinematics, model.graph(valid))[0, target, (source - target - 1) % 8]
    x = x[0, :7]

    def mlp(layers, *inputs):
        rows = max(map(len, inputs))
        joined = torch.cat([each.expand(rows, -1) for each in inputs], dim=1)
        first, (second,), last = layers.first.dense.linear, layers.others, layers.last.linear
        return last(second.linear(first(joined).relu()).relu())

    for step in model.steps:
        e = mlp(step.edge, x[source], x[target], e, u)
        messages = mlp(step.message, x[source], x[target], e)
        x = mlp(step.node, x, *(scatter(messages, target, reduce=r) for r in ("mean", "max")), u)
        u = mlp(step.event, u, x.mean(0, keepdim=True), x.amax(0, keepdim=True))
    triplets = list(combinations(range(7), 3))
    embedding = mlp(model.embedding.jet, x, u)[torch.tensor(triplets)].sum(1)
    gate = 4 * embedding.softmax(0) * model.gate.transform.linear(embedding).relu()
    tops, pairs = by_jets(logits(model, frames))
    np.testing.assert_allclose(
        [tops[t] for t in triplets], mlp(model.head, embedding, gate)[:, 0], atol=1e-4
    )
    np.testing.assert_allclose([pairs[p] for p in permutations(range(7), 2)], e[:, 0], atol=1e-4)


@pytest.mark.parametrize(("settings", "error"), [({}, 0.01), (QUANTIZED, 0.08)])
def test_the_pair_features_are_the_true_ones(settings, error):
    model = hyper(settings | {"network": SMALL | {"jet_mass": True}})
    jets = model.framing.slots(random_jets([8] * 200))
    nodes, valid = map(torch.tensor, model.framing.rounded(jets))
    x, u, kinematics = model.jet_features(nodes, valid)
    found = model.pair_features(kinematics, model.graph(valid)).numpy()
    sources, momenta = edge_sources(8), jets.momenta()
    d_eta = jets.eta[:, sources] - jets.eta[..., None]
    d_phi = np.angle(np.exp(1j * (jets.phi[:, sources] - jets.phi[..., None])))
    pair_mass = mass(momenta[:, sources] + momenta[:, :, None])
    true = [d_eta / 2, d_phi / np.pi, np.hypot(d_eta, d_phi) - 2, 4 * (np.log(pair_mass) - 4.4)]
    usual = (pair_mass > 40) & (pair_mass < 300)
    assert (np.quantile(abs(found - np.stack(true, -1))[usual], 0.9, axis=0) < error).all()
    assert np.median(abs(np.exp(x[..., 5].numpy() / 2 + 2) / mass(momenta) - 1)) < 0.04
    assert u.tolist() == [[1, tags - 2] for tags in jets.tags]


@pytest.mark.parametrize(
    ("pt", "eta", "d_phi"),
    [((700, 600), (0, 0), 0.4), ((1500, 30), (0, 0), 0.6), ((26, 26), (-2.4, 2.4), 1.5)],
)
def test_the_masses_of_hard_and_of_distant_pairs_are_right(pt, eta, d_phi):
    model, jets = hyper(QUANTIZED), random_jets([6])
    jets.pt[0, :2], jets.eta[0, :2], jets.phi[0, :2] = pt, eta, (0, d_phi)
    jets.energy[:] = jets.pt * np.cosh(jets.eta)
    nodes, valid = map(torch.tensor, model.framing.rounded(jets))
    features = model.pair_features(model.jet_features(nodes, valid)[2], model.graph(valid))
    true = mass(jets.momenta()[0, :2].sum(axis=0))
    assert np.exp(features[0, 0, 0, 3].item() / 4 + 4.4) == pytest.approx(true, rel=0.05)


def test_a_faint_gate_still_exports_exactly():
    trained = hyper({"network": SMALL | {"steps": 1}})
    trained.gate.transform.linear.weight.data *= 1e-4
    config = HyperConfig(network=trained.config.network, quantization={})
    model = quantize(trained, config, [trained.framing.frame_jets(random_jets([8] * 9))])
    check_compilable(to_qonnx(model))
    assert (
        model.gate.product.output_steps().min() * 32
        == model.embedding.jet.last.output_steps().max()
    )


def test_the_tabled_softmax_is_near_the_true_one():
    torch.manual_seed(0)
    x, mask = (3 * torch.randn(50, 8, 7, 5) * 16).round() / 16, torch.rand(50, 8, 7) < 0.7
    true = x.masked_fill(~mask[..., None], -torch.inf).flatten(1, 2).softmax(1).view_as(x)
    assert (qnn.Softmax(56, quantized=True).eval()(x, mask) - true)[mask].abs().max() < 0.04


@pytest.mark.parametrize("capacity", range(7, 11))
def test_padding_never_changes_a_result(capacity):
    small = hyper(QUANTIZED | {"capacity": capacity - 1})
    large = HyPER(HyperConfig.model_validate(QUANTIZED | {"capacity": capacity}))
    large.load_state_dict(small.state_dict())
    jets = random_jets(np.resize(range(capacity), 200))
    frames = large.framing.frame_jets(jets)
    frames.nodes[~frames.valid] = np.random.default_rng(0).uniform(-50, 900, (5,))
    expected = run(small, small.framing.frame_jets(jets))
    np.testing.assert_equal(run(large, frames), expected)
    assert len(np.unique(expected["top1_score"])) > 5


def test_extra_jets_are_dropped_by_pt_and_flagged():
    jets = random_jets([8, 9, 9])
    jets.pt[1:] = [30, 90, 80, 26, 70, 60, 50, 40, 30]
    jets.eta[2, 1] = 2.6
    framing = hyper({"network": SMALL}).framing
    assert framing.frame_jets(jets).overflow.tolist() == [False, True, False]
    assert framing.places(jets)[1:].tolist() == [[1, 2, 4, 5, 6, 7, 0, 8], [2, 4, 5, 6, 7, 0, 8, 3]]


def test_phi_may_run_from_zero_to_two_pi():
    framing, jets = hyper({"network": SMALL}).framing, random_jets([8] * 5)
    turned = replace(jets, phi=jets.phi % np.float32(2 * np.pi))
    np.testing.assert_array_equal(framing.frame_jets(turned).nodes, framing.frame_jets(jets).nodes)


@pytest.mark.parametrize("capacity", range(6, 11))
def test_the_selection_is_greedy_and_ties_go_to_the_earliest_jets(capacity):
    model, rng = hyper({"capacity": capacity, "network": SMALL}), np.random.default_rng(0)
    valid = torch.tensor(rng.random((60, capacity)) < 0.85)
    triplets, edges = model.triplets(valid), model.graph(valid)
    top, w = (torch.tensor(rng.integers(-2, 1, (*m.shape, 1))).float() for m in (triplets, edges))
    found = torch.cat(model.selection(model.candidates(top, w, valid, triplets), triplets), dim=1)
    for event, row in enumerate(found.tolist()):
        tops, pairs = by_jets((top, w.sigmoid(), triplets, edges), event)
        expected, taken = [1], set()
        for jets in sorted(tops, key=lambda jets: (-tops[jets], jets[::-1])):
            if not taken & set(jets) and len(taken) < 6:
                taken |= set(jets)
                choices = [(b, *sorted(set(jets) - {b})) for b in jets]
                scores = {(b, i, j): (pairs[i, j] + pairs[j, i]) / 2 for b, i, j in choices}
                best = max(choices, key=lambda each, scores=scores: (scores[each], each))
                expected += [*best, 1 / (1 + np.exp(-tops[jets])), scores[best]]
        assert row == pytest.approx(expected if valid[event].sum() >= 6 else [0] * 11, abs=1e-6)


def test_fewer_than_six_jets_give_no_candidate():
    model = hyper(QUANTIZED)
    found = run(model, model.framing.frame_jets(random_jets(range(9))))
    assert not any(column[:6].any() for column in found.values())
    assert found["found"][6:].all()
    assert found["accept"][6:].all()
    assert all(len({found[name][event] for name in JET_OUTPUTS}) == 6 for event in (6, 7, 8))


@pytest.mark.parametrize(
    ("labels", "alpha"),
    [([1, 2, 3, 4, 5, 6, 0], 0.8), ([0, 3, 0, 2, 1, 5, 6], 0.8), ([0, 2, 3, 0, 5, 6, 0], 0)],
)
def test_the_loss_is_equation_10_and_appendix_b(labels, alpha):
    model = hyper({"network": SMALL})
    frames = model.framing.frame_jets(random_jets([7]))
    found = logits(model, frames)

    def entropy(scores, wanted):
        right = np.array([{labels[jet] for jet in jets} in wanted for jets in scores])
        return np.logaddexp(0, np.where(right, -1, 1) * list(scores.values())).mean()

    tops, pairs = by_jets(found)
    parts = entropy(tops, [{1, 2, 3}, {4, 5, 6}]), entropy(pairs, [{2, 3}, {5, 6}])
    loss = event_losses(found, np.int8([[*labels, 0]]), 0.8)
    assert loss.item() == pytest.approx(alpha * parts[0] + (1 - alpha) * parts[1], rel=1e-5)


def test_the_choice_loss_is_of_each_true_top_and_of_its_w():
    model = hyper({"network": SMALL})
    found = logits(model, model.framing.frame_jets(random_jets([7])))
    tops, pairs = by_jets(found)
    chance = {pair: 1 / (1 + np.exp(-pairs[pair])) for pair in pairs}
    of_top = np.logaddexp.reduce(list(tops.values())) - tops[1, 3, 4]
    of_w = np.log(sum(map(chance.get, permutations((1, 3, 4), 2))) / (chance[1, 3] + chance[3, 1]))
    loss = choice_loss(found, np.int8([[0, 3, 0, 2, 1, 5, 6, 0]]))
    assert loss.item() == pytest.approx(of_top + of_w, rel=1e-4)
    assert choice_loss(found, np.int8([[0, 3, 0, 2, 0, 5, 6, 0]])) == 0
