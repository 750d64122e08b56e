"""Layers on all pairs and all triplets of a frame's nodes.

Here nodes stay in their frame, as `[event, place, column]`. Edges and triplets are
`[event, place, slot, column]`, and a graph is the mask of the slots in use. What a row holds
where its mask is false has no meaning.
"""

from collections.abc import Sequence
from functools import cache, reduce
from itertools import permutations
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from l1gnn import ops
from l1gnn.ops.base import Operator
from l1gnn.ops.complete_graph import MEMBERS, edge_sources, hyperedge_members, side_edges
from l1gnn.qnn.dense import Dense
from l1gnn.qnn.layer import Layer, to_numpy
from l1gnn.qnn.onnx_writer import OnnxWriter

ALL_MEMBERS = tuple((member,) for member in range(MEMBERS))
ALL_SIDES = tuple(permutations(range(MEMBERS), 2))
# "source" or "target" of an edge, "event", "own"; or the members, or sides, of a triplet to add up.
Origin = str | tuple[tuple[int, ...], ...]


class _OfMask(Layer):
    operator: ClassVar[type[Operator]]

    def computed(self, valid: Tensor) -> Tensor:
        return torch.tensor(self.operator.compute(to_numpy(valid)), device=valid.device)

    def export(self, onnx: OnnxWriter, valid: str) -> str:
        return onnx.node(self.operator.__name__, valid)


class Places(_OfMask):
    """Each node's place in its frame."""

    operator = ops.Places

    def forward(self, valid: Tensor) -> Tensor:
        return self.computed(valid).float()


class CompleteGraph(_OfMask):
    """An edge from each valid node to every other."""

    operator: ClassVar[type[Operator]] = ops.CompleteGraph

    def forward(self, valid: Tensor) -> Tensor:
        return self.computed(valid) >= 0


class Triplets(CompleteGraph):
    """Every set of three valid nodes."""

    operator = ops.Triplets


@cache
def _picks(origin: Origin, capacity: int, device: torch.device) -> Tensor:
    """A matrix of ones that fetches and adds rows: its gradient is far quicker than an index's."""
    if isinstance(origin, str):
        lists, rows = [edge_sources(capacity)], capacity
    elif len(origin[0]) == 1:
        lists, rows = [hyperedge_members(capacity)[..., end[0]] for end in origin], capacity
    else:
        lists, rows = [side_edges(capacity, *end) for end in origin], capacity * (capacity - 1)
    matrix = sum(np.eye(rows, dtype=np.float32)[each.ravel()] for each in lists)
    return torch.as_tensor(matrix, device=device)


def _fetched(x: Tensor, mask: Tensor, origin: Origin) -> Tensor:
    """Rows that broadcast against the mask's."""
    if origin == "own":
        return x
    if origin in ("target", "event"):
        return x.reshape(*x.shape[:-1], *[1] * (mask.ndim + 1 - x.ndim), -1)
    picks = _picks(origin, mask.shape[1], x.device)
    return (picks.expand(len(x), -1, -1) @ x.flatten(1, -2)).reshape(*mask.shape, -1)


def _export_fetch(onnx: OnnxWriter, x: str, mask: str, origin: Origin) -> str:
    if origin == "own":
        return x
    if origin == "event":
        return onnx.node("Broadcast", x, mask)
    if isinstance(origin, str):
        return onnx.node("GatherNodes", x, mask, end=origin)
    parts = [
        onnx.node("GatherMembers", x, mask, member=end[0])
        if len(end) == 1
        else onnx.node("GatherSides", x, mask, source=end[0], target=end[1])
        for end in origin
    ]
    return reduce(lambda a, b: onnx.node("Add", a, b), parts)


class Gather(Layer):
    """For each row of the mask, the row of `x` at `origin`."""

    def __init__(self, origin: Origin) -> None:
        super().__init__()
        self.origin = origin

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return _fetched(x, mask, self.origin).expand(*mask.shape, -1)

    def export(self, onnx: OnnxWriter, x: str, mask: str) -> str:
        return _export_fetch(onnx, x, mask, self.origin)


class GatherDense(Layer):
    """A dense layer on inputs that are gathered from their `origins` and joined.

    `export` writes that. `forward` gives the same bits with less work: it multiplies each input
    by its weights before it gathers it.
    """

    def __init__(self, dense: Dense, origins: Sequence[Origin]) -> None:
        super().__init__()
        self.dense, self.origins = dense, origins

    def forward(self, mask: Tensor, *inputs: Tensor) -> Tensor:
        weights = torch.split(self.dense.weight, [x.shape[-1] for x in inputs], dim=1)
        parts = [
            _fetched(x @ weight.T, mask, origin)
            for x, weight, origin in zip(inputs, weights, self.origins, strict=True)
        ]
        total = sum(sorted(parts, key=Tensor.numel), self.dense.bias)
        activated: Tensor = self.dense.activation(total)
        return activated

    def export(self, onnx: OnnxWriter, mask: str, *inputs: str) -> str:
        pairs = zip(inputs, self.origins, strict=True)
        parts = [_export_fetch(onnx, x, mask, origin) for x, origin in pairs]
        return self.dense.export(onnx, onnx.concat(*parts))
