"""Layers that order nodes, connect them and sum them up.

After `SortNodes`, nodes are packed as torch-geometric packs them, one event after another, and
the mask `valid[event, place]` says which event each belongs to.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn import ops
from l1gnn.nn.layer import Layer, to_numpy
from l1gnn.nn.onnx_writer import OnnxWriter


def _padded(x: Tensor, valid: NDArray[np.bool_]) -> NDArray[np.float32]:
    rows = np.zeros((*valid.shape, x.shape[-1]), np.float32)
    rows[valid] = to_numpy(x)
    return rows


class SortNodes(Layer):
    """Orders each frame's nodes by key columns, and packs the valid ones."""

    def __init__(self, keys: Sequence[int], descending: Sequence[bool]) -> None:
        super().__init__()
        self.order = {"keys": list(keys), "descending": list(map(int, descending))}

    def forward(self, frames: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        rows, mask = ops.SortNodes.compute(to_numpy(frames), to_numpy(valid), **self.order)
        device = frames.device
        return torch.as_tensor(rows[mask], device=device), torch.as_tensor(mask, device=device)

    def export(self, onnx: OnnxWriter, frames: str, valid: str) -> tuple[str, ...]:
        return onnx.node_with_outputs("SortNodes", (frames, valid), ("out", "valid"), self.order)


class RadiusGraph(Layer):
    """The `edge_index` from each node's neighbours, and from itself, to that node."""

    def __init__(self, radius: float, *, search: str, neighbours: int) -> None:
        super().__init__()
        self.rule: dict[str, Any] = {
            "radius": float(radius),
            "search": search,
            "neighbours": neighbours,
        }

    def forward(self, positions: Tensor, valid: Tensor) -> Tensor:
        mask = to_numpy(valid)
        slots = ops.RadiusGraph.compute(_padded(positions, mask), mask, **self.rule)[mask]
        counts = mask.sum(axis=1)
        first_of_event = np.repeat(counts.cumsum() - counts, counts)
        target, slot = np.nonzero(slots >= 0)
        source = first_of_event[target] + slots[target, slot]
        return torch.as_tensor(np.stack([source, target]), device=positions.device)

    def export(self, onnx: OnnxWriter, positions: str, valid: str) -> str:
        return onnx.node("RadiusGraph", positions, valid, **self.rule)


class EdgeDifference(Layer):
    """For each edge, its source's row less its target's."""

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return x.index_select(0, edge_index[0]) - x.index_select(0, edge_index[1])

    def export(self, onnx: OnnxWriter, x: str, graph: str) -> str:
        ends = [onnx.node("GatherNodes", x, graph, end=end) for end in ("source", "target")]
        return onnx.node("Sub", *ends)


def _event_sums(x: Tensor, valid: Tensor) -> Tensor:
    return x.new_zeros(len(valid), x.shape[-1]).index_add(0, valid.nonzero()[:, 0], x)


class GlobalSum(Layer):
    """Each event's sum over nodes."""

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        return _event_sums(x, valid)

    def export(self, onnx: OnnxWriter, x: str, valid: str) -> str:
        return onnx.node("GlobalSum", x, valid)


class GlobalMean(Layer):
    """Each event's mean over nodes, divided by `divisor`; with the firmware's rounding in eval."""

    def __init__(self, *, divisor: int, exponent: int) -> None:
        super().__init__()
        self.divisor, self.exponent = divisor, exponent

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        if self.training:
            return _event_sums(x, valid) / (
                valid.sum(dim=1, keepdim=True).clamp_min(1) * self.divisor
            )
        mask = to_numpy(valid)
        mean = ops.GlobalMean.compute(
            _padded(x, mask), mask, divisor=self.divisor, exponent=self.exponent
        )
        return torch.as_tensor(mean, device=x.device)

    def export(self, onnx: OnnxWriter, x: str, valid: str) -> str:
        return onnx.node("GlobalMean", x, valid, divisor=self.divisor, exponent=self.exponent)


class Accept(Layer):
    """The trigger decision: whether the score is above the threshold."""

    def forward(self, score: Tensor, threshold: Tensor) -> Tensor:
        return (score > threshold).float()

    def export(self, onnx: OnnxWriter, score: str, threshold: str) -> str:
        return onnx.node("Accept", score, threshold)
