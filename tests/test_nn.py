from itertools import combinations, permutations

import numpy as np
import pytest
import torch
import torch_geometric
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from l1gnn import nn, ops
from l1gnn.errors import L1gnnError

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
searches = given(st.integers(0, 2**32), st.integers(1, 4), st.booleans(), st.booleans())
PERIOD = 6.25


def points_and_trees(seed, dimensions, periodic):
    """Three events on a coarse grid, so that many distances are equal."""
    rng = np.random.default_rng(seed)
    batch = np.repeat([0, 1, 3], rng.integers(1, 25, 3))
    points = rng.integers(-12, 13, (len(batch), dimensions)) / 4
    periods = [PERIOD if periodic and axis % 2 == 0 else None for axis in range(dimensions)]
    box = np.array([period or 1000 for period in periods])
    trees = {event: cKDTree(points[batch == event] % box, boxsize=box) for event in batch}
    return torch.tensor(points).float(), torch.tensor(batch), periods, trees


def each_node(batch, edge_index, trees):
    """Its event's tree, its place there, and the places of its sources."""
    for node, event in enumerate(batch.tolist()):
        first = int((batch < event).sum())
        yield trees[event], node - first, (edge_index[0, edge_index[1] == node] - first).tolist()


@quick
@searches
def test_the_radius_graph_is_a_k_d_trees_up_to_its_limit(seed, dimensions, periodic, loop):
    x, batch, periods, trees = points_and_trees(seed, dimensions, periodic)
    for limit in (3, 25):
        found = nn.radius_graph(x, 1.25 * dimensions, batch, loop, limit, periods=periods)
        for tree, node, sources in each_node(batch, found, trees):
            near = sorted(set(tree.query_ball_point(tree.data[node], 1.25 * dimensions)) - {node})
            assert sources == ([node] * loop + near)[:limit]


@quick
@searches
def test_the_nearest_are_a_k_d_trees_and_ties_go_to_the_first(seed, dimensions, periodic, loop):
    x, batch, periods, trees = points_and_trees(seed, dimensions, periodic)
    found = nn.knn_graph(x, 5, batch, loop, periods=periods)
    for tree, node, sources in each_node(batch, found, trees):
        distances, places = tree.query(tree.data[node], [*range(1, tree.n + 1)])
        others = [n for _, n in sorted(zip(distances.round(9), places, strict=True)) if n != node]
        assert sorted(sources) == sorted(([node] * loop + others)[:5])


def test_the_flag_is_set_just_when_the_limit_bites():
    points, valid = np.zeros((3, 4, 1)), np.arange(4) < np.array([[2], [3], [4]])
    _, flag = ops.RadiusGraph.compute(points, valid, radius=1, search="all_pairs", neighbours=2)
    assert flag.tolist() == [[False], [False], [True]]


@pytest.mark.parametrize("size", range(1, 13))
def test_every_edge_and_hyperedge_is_listed_once(size):
    batch, events = torch.tensor([0] * size + [2] * 4), (range(size), range(size, size + 4))
    edges = sorted(map(tuple, nn.complete_graph(batch).T.tolist()))
    assert edges == [pair for nodes in events for pair in permutations(nodes, 2)]
    for order in (3, 4):
        sets = list(map(tuple, nn.hyperedges(batch, order).T.tolist()))
        assert sets == [each for nodes in events for each in combinations(nodes, order)]


@pytest.mark.parametrize("aggr", ["max", "sum", "mean"])
def test_the_float_layers_equal_torch_geometrics(aggr):
    torch.manual_seed(0)
    x, batch, mlp = torch.randn(20, 3), torch.arange(20) // 8, nn.MLP([6, 5, 5, 4]).eval()
    theirs = torch_geometric.nn.EdgeConv(mlp, aggr)
    ours, dynamic = nn.EdgeConv(mlp, aggr), nn.DynamicEdgeConv(mlp, 3, aggr)
    apart = torch.cdist(x, x).masked_fill(batch[:, None] != batch, torch.inf)
    edges = torch.stack([apart.topk(3, largest=False).indices.flatten(), torch.arange(60) // 3])
    assert torch.equal(ours(x, edges), theirs(x, edges))
    torch.testing.assert_close(dynamic(x, batch), theirs(x, edges))

    (source, target), features = edges, torch.randn(60, 2)
    with_features = nn.EdgeConv(wider := nn.MLP([8, 4]), aggr)(x, edges, features)
    messages = wider(torch.cat([x[target], x[source] - x[target], features], dim=1))
    torch.testing.assert_close(with_features, nn.scatter(messages, target, reduce=aggr))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda x: nn.knn_graph(x, 2, torch.tensor([1, 0, 0])), "rising order"),
        (lambda x: nn.knn_graph(x, 1, loop=True), "other than itself"),
        (lambda x: nn.radius_graph(x, 1, periods=[6]), "each of the 2 coordinates"),
        (lambda x: nn.hyperedges(torch.zeros(3).long(), 5), "3 or 4 nodes"),
    ],
)
def test_a_mistake_is_named(call, reason):
    with pytest.raises(L1gnnError, match=reason):
        call(torch.zeros(3, 2))
