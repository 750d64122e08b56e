from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from l1gnn import ops
from l1gnn.backend.frontend import OPERATORS
from l1gnn.models.llp.autoencoder import LLPNet
from l1gnn.models.llp.config import LLPNetConfig
from l1gnn.ops.complete_graph import hyperedge_members

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def pairs(slots):
    return {(node, other) for node, row in enumerate(slots) for other in row[1:] if other >= 0}


def true_pairs(points, valid, radius):
    places = np.flatnonzero(valid)
    found = places[cKDTree(points[valid]).query_pairs(radius, output_type="ndarray")].tolist()
    return {(a, b) for a, b in found} | {(b, a) for a, b in found}


def search(points, valid, radius, kind, neighbours):
    rule = {"radius": radius, "search": kind, "neighbours": neighbours}
    return ops.RadiusGraph.compute(points[None], valid[None], **rule)[0][0]


@quick
@given(st.integers(0, 2**32), st.integers(1, 4), st.sampled_from([0.125, 0.625, 0.9, 1.0]))
def test_both_searches_agree_with_a_k_d_tree(seed, dimensions, radius):
    rng = np.random.default_rng(seed)
    points, valid = rng.integers(-6, 7, (30, dimensions)) / 8, rng.random(30) < 0.8
    true = true_pairs(points, valid, radius)
    everything = search(points, valid, radius, "all_pairs", 29)
    assert pairs(everything) == true
    assert everything[:, 0].tolist() == np.where(valid, np.arange(30), -1).tolist()
    np.testing.assert_array_equal(search(points, valid, radius, "all_pairs", 3), everything[:, :4])
    assert pairs(search(points, valid, radius, "window", 4)) == {
        p for p in true if abs(p[0] - p[1]) <= 2
    }


def test_all_pairs_agrees_with_a_k_d_tree_on_real_tracks(delphes):
    (frames,) = LLPNet(LLPNetConfig()).framing.read([delphes["signal"]])
    for points, valid in zip(frames.nodes[..., 3:6], frames.valid, strict=True):
        assert pairs(search(points, valid, 0.9, "all_pairs", 215)) == true_pairs(points, valid, 0.9)


def test_a_window_lists_its_slots_outward():
    slots = search(np.zeros((4, 1)), np.ones(4), 1, "window", 4)
    assert slots.tolist() == [
        [0, -1, 1, -1, 2],
        [1, 0, 2, -1, 3],
        [2, 1, 3, 0, -1],
        [3, 2, -1, 1, -1],
    ]


def test_sort_is_by_validity_then_keys_then_arrival():
    nodes = np.array([[[1, 2, 0], [-5, 0, 1], [1, 7, 2], [1, 2, 3], [0, 0, 4]]])
    rows, valid = ops.SortNodes.compute(
        nodes, np.array([[1, 0, 1, 1, 1]]), keys=[0, 1], descending=[0, 1]
    )
    assert rows[0, :, 2].tolist() == [4, 2, 0, 3, 1]
    assert valid.tolist() == [[True] * 4 + [False]]


def test_gather_and_max_skip_empty_slots():
    nodes, slots = np.array([[[-3.0], [-1.0], [9.0]]]), np.array([[[0, 1], [1, -1], [-1, -1]]])
    source, target = (
        ops.GatherNodes.compute(nodes, slots, end=end) for end in ("source", "target")
    )
    assert source[0, ..., 0].tolist() == [[-3, -1], [-1, 0], [0, 0]]
    assert target[0, ..., 0].tolist() == [[-3, -3], [-1, 0], [0, 0]]
    assert ops.AggregateMax.compute(source, slots)[0, :, 0].tolist() == [-1, -1, 0]


def test_the_mean_is_within_its_stated_error_for_every_count():
    valid = np.arange(216) < np.arange(217)[:, None]
    mean = ops.GlobalMean.compute(np.full((217, 216, 1), 1000.0), valid, divisor=10, exponent=-12)
    assert mean[0, 0] == 0
    assert mean[1:, 0] == pytest.approx(100, rel=216 / 2**17)


@pytest.mark.parametrize("capacity", range(3, 17))
def test_every_edge_and_every_triplet_is_listed_once(capacity):
    valid = np.arange(capacity)[None] != 4
    places, nodes = np.flatnonzero(valid), ops.Places.compute(valid)
    graph, triplets = ops.CompleteGraph.compute(valid), ops.Triplets.compute(valid)
    ends = [ops.GatherNodes.compute(nodes, graph, end=end) for end in ("source", "target")]
    edges = np.concatenate(ends, axis=-1)
    assert sorted(edges[graph >= 0].tolist()) == [[i, j] for i in places for j in places if i != j]
    members = hyperedge_members(capacity)[triplets[0] >= 0]
    assert sorted(map(tuple, np.sort(members))) == list(combinations(places, 3))
    sides = ops.GatherSides.compute(edges, triplets, source=2, target=1)[triplets >= 0]
    np.testing.assert_array_equal(sides, members[:, [2, 1]])


def test_reductions_skip_absent_rows_and_give_zero_without_any():
    rows = np.array([[[-1.0, 5], [9, 9], [-1, 7], [-4, 8]]] * 2)
    valid = np.array([[1, 0, 1, 1], [0, 0, 0, 0]])
    assert ops.GlobalSum.compute(rows, valid).tolist() == [[-6, 20], [0, 0]]
    assert ops.GlobalMax.compute(rows, valid).tolist() == [[-1, 8], [0, 0]]
    assert ops.GlobalBest.compute(rows, valid).tolist() == [[-1, 7], [0, 0]]
    assert ops.BestOf.compute(np.array([[1, 9, 2, 0, 2, 3]]), groups=3).tolist() == [[2, 3]]
    mean = ops.AggregateMean.compute(rows[None], valid[None] - 1, exponent=-1)
    assert mean.tolist() == [[[-2, 6.5], [0, 0]]]


def test_a_wide_product_keeps_bits_that_float32_loses():
    a, b = np.float32([4097]), np.float32([8191])
    assert ops.WideMul.compute(a, b, exponent=2) == 4097 * 8191 // 4 * 4 != a * b // 4 * 4


def test_a_table_rounds_down_and_clamps():
    found = ops.Table.compute(np.array([-1, 0.49, 0.5, 9]), exponent=-1, entries=[5, 6, 7])
    assert found.tolist() == [5, 5, 6, 7]


def test_every_operator_is_known_to_hls4ml_and_specified():
    assert list(OPERATORS) == ops.__all__
    for name in ops.__all__:
        page = (Path(__file__).parents[2] / "docs" / "operators" / f"{name}.md").read_text()
        assert all(f"`{attribute}`" in page for attribute in getattr(ops, name).attributes)
