import pytest
import torch
import torch_geometric

from l1gnn import qnn


def graph(nodes=12, edges=40):
    torch.manual_seed(0)
    loops = torch.arange(nodes).repeat(2, 1)
    return torch.randn(nodes, 5), torch.cat([loops, torch.randint(nodes, (2, edges))], dim=1)


def test_float_edge_conv_equals_torch_geometric():
    x, edge_index = graph()
    first, second = qnn.Dense(10, 7, relu=True), qnn.Dense(7, 4, relu=True)
    theirs = torch_geometric.nn.EdgeConv(torch.nn.Sequential(first, second))
    torch.testing.assert_close(qnn.EdgeConv(first, second)(x, edge_index), theirs(x, edge_index))


@pytest.mark.parametrize("busy", [0, 200])  # with even degrees, and with one crowded node
def test_its_gradient_equals_torch_geometrics_even_with_ties(busy):
    x, edge_index = graph()
    crowd = torch.stack([torch.randint(len(x), (busy,)), torch.zeros(busy, dtype=torch.long)])
    edge_index = torch.cat([edge_index, crowd], dim=1)
    x = x.round().requires_grad_()
    first, second = qnn.Dense(10, 2, relu=True), qnn.Dense(2, 4, relu=False)
    theirs = torch_geometric.nn.EdgeConv(torch.nn.Sequential(first, second))
    losses = [conv(x, edge_index).square().sum() for conv in (qnn.EdgeConv(first, second), theirs)]
    torch.testing.assert_close(*(torch.autograd.grad(loss, [x, first.weight]) for loss in losses))


def test_edge_features_join_the_first_layer():
    x, (source, target) = graph()
    features = torch.randn(len(source), 3)
    first, second = qnn.Dense(13, 7, relu=True), qnn.Dense(7, 4, relu=False)
    messages = second(first(torch.cat([x[target], x[source] - x[target], features], dim=1)))
    expected = torch.stack([messages[target == node].amax(0) for node in range(len(x))])
    found = qnn.EdgeConv(first, second)(x, torch.stack([source, target]), features)
    torch.testing.assert_close(found, expected)


def test_a_quantized_layer_follows_the_float_one_that_it_starts_from():
    torch.manual_seed(0)
    x, trained = torch.randn(500, 8), qnn.Dense(8, 6, relu=False)
    trained.linear.weight.data *= torch.tensor([[1], [1], [2], [4], [8], [8]])
    quantized = qnn.Dense(8, 6, relu=False, precision=qnn.Precision(8, 8))
    quantized.start_from(trained, trained(x))
    assert len(quantized.output_steps.exponent.unique()) > 1
    assert ((quantized(x) - trained(x)).std(0) < 0.03 * trained(x).std(0)).all()
    codes = quantized(x) / quantized.output_steps()
    assert torch.equal(codes, codes.round().clamp(-128, 127))


@pytest.mark.parametrize("relu", [False, True])
def test_the_fused_quantizers_of_training_equal_brevitas_own(relu):
    torch.manual_seed(0)
    dense, x = qnn.Dense(5, 4, relu=relu, precision=qnn.Precision(3, 4)), 3 * torch.randn(200, 5)
    torch.nn.init.normal_(dense.linear.weight, std=3)  # so that weights saturate too
    found = []
    for training in (True, False):
        y = dense.train(training)(x)
        found.append([y, *torch.autograd.grad(y.sum(), [dense.linear.weight, dense.linear.bias])])
    assert all(map(torch.equal, *found))
    assert all(each.any() for each in found[0])
