"""EdgeConv with optional edge features and max aggregation."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import OptTensor

from l1gnn.qnn.dense import Dense
from l1gnn.qnn.layer import Layer
from l1gnn.qnn.onnx_writer import OnnxWriter

_MOST_PADDING = 3


def _largest(messages: Tensor, target: Tensor, nodes: int) -> Tensor:
    degree, width = torch.bincount(target, minlength=nodes), messages.shape[1]
    if not nodes or not degree.all() or degree.max() * nodes > _MOST_PADDING * len(target):
        index = target[:, None].expand_as(messages)
        return messages.new_zeros(nodes, width).scatter_reduce_(
            0, index, messages, "amax", include_self=False
        )
    # Every node takes as many messages as the busiest, by repeating its last one.
    ranks = torch.arange(int(degree.max()), device=target.device)[:, None]
    rows = degree.cumsum(0) - degree + ranks.minimum(degree - 1)
    if (target[1:] < target[:-1]).any():
        rows = torch.argsort(target, stable=True)[rows]
    return messages.index_select(0, rows.flatten()).view(-1, nodes, width).amax(0)


class _LargestMessage(torch.autograd.Function):
    """Each target's largest message: as by `scatter_reduce`, gradient too, but faster on a CPU."""

    @staticmethod
    def forward(ctx: Any, messages: Tensor, target: Tensor, nodes: int) -> Tensor:
        largest = _largest(messages, target, nodes)
        ctx.save_for_backward(messages, target, largest)
        return largest

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        messages, target, largest = ctx.saved_tensors
        won = largest.index_select(0, target).eq_(messages)
        winners = torch.zeros_like(largest).index_add_(0, target, won)
        return won.mul_((gradient / winners).index_select(0, target)), None, None


def largest_in_group(rows: Tensor, group: Tensor, groups: int) -> Tensor:
    """Zero for a group without rows."""
    largest: Tensor = _LargestMessage.apply(rows, group, groups)  # type: ignore[no-untyped-call]
    return largest


class EdgeConv(MessagePassing, Layer):  # type: ignore[misc]
    """`max over j of second(first([x_i, x_j - x_i, e_ij]))`.

    `export` writes that formula. `forward` gives the same bits with less work: it multiplies by
    the first weights once for each node, and applies the last bias and activation after the max.
    """

    def __init__(self, first: Dense, second: Dense) -> None:
        super().__init__(aggr="max")
        self.first, self.second = first, second

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None = None) -> Tensor:
        weight, width = self.first.weight.T, x.shape[-1]
        of_self, of_difference = weight[:width], weight[width : 2 * width]
        largest = self.propagate(  # type: ignore[operator]
            edge_index,
            target=torch.addmm(self.first.bias, x, of_self - of_difference),
            source=x @ of_difference,
            edge=None if edge_attr is None else edge_attr @ weight[2 * width :],
        )
        activated: Tensor = self.second.activation(largest + self.second.bias)
        return activated

    def message(self, target_i: Tensor, source_j: Tensor, edge: OptTensor) -> Tensor:
        total = target_i.add_(source_j)  # a fresh copy; new memory costs more than the sum does
        hidden: Tensor = self.first.activation(total if edge is None else total.add_(edge))
        return hidden @ self.second.weight.T

    def aggregate(self, inputs: Tensor, index: Tensor, dim_size: int) -> Tensor:
        return largest_in_group(inputs, index, dim_size)

    def export(self, onnx: OnnxWriter, x: str, graph: str, edge_attr: str | None = None) -> str:
        target = onnx.node("GatherNodes", x, graph, end="target")
        source = onnx.node("GatherNodes", x, graph, end="source")
        edge = [edge_attr] if edge_attr else []
        joined = onnx.concat(target, onnx.node("Sub", source, target), *edge)
        messages = self.second.export(onnx, self.first.export(onnx, joined))
        return onnx.node("AggregateMax", messages, graph)
