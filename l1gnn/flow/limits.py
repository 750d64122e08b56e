"""How often the data meet the capacity, the neighbour limit or a saturating quantizer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from qonnx.custom_op.general.intquant import max_int, min_int, resolve_rounding_mode
from qonnx.custom_op.registry import getCustomOp

from l1gnn.backend.frontend import layer_of
from l1gnn.data.frames import Frames
from l1gnn.executor import constants_of
from l1gnn.fixed import to_codes
from l1gnn.flow.layers import QUANTIZERS
from l1gnn.ops import RadiusGraph
from l1gnn.ops.events import present_rows
from l1gnn.ratio import Ratio
from l1gnn.reference import Reference
from l1gnn.report.figures import GraphFigures, Limits, Saturation

_EVENTS, _BATCH_EVENTS = 1_000, 50
Flags = NDArray[np.bool_]


def measure_limits(
    model: onnx.ModelProto, data: Sequence[Path]
) -> tuple[GraphFigures, Limits | None]:
    reference, first, overflow = Reference(model), list[Frames](), []
    for frames in reference.framing.read(data):
        first += [frames] if sum(map(len, first)) < _EVENTS else []
        overflow.append(frames.overflow)
    if not first:
        return _edges(reference, None)[0], None
    frames = Frames.join(first)[:_EVENTS]
    graph, losing = _edges(reference, frames)
    saturation = [*_at_the_port(reference, frames), *_in_layers(model, reference, frames)]
    over = Ratio.of(np.concatenate(overflow))
    return graph, Limits(over_capacity=over, losing_edges=losing, saturation=saturation)


def _edges(reference: Reference, frames: Frames | None) -> tuple[GraphFigures, Ratio]:
    """How many edges of the uncapped radius graphs are kept, and which events lose any."""
    events, capacity = len(frames or ()), reference.framing.capacity
    if not (searches := reference.nodes("RadiusGraph")):
        nearest = [
            getCustomOp(node).get_nodeattr("neighbours") for node in reference.nodes("NearestGraph")
        ]
        kind = "nearest" if nearest else "complete"
        return GraphFigures(
            search=kind, neighbours=max(nearest, default=capacity - 1)
        ), Ratio.counts(0, events)
    rules = [
        {name: getCustomOp(node).get_nodeattr(name) for name in RadiusGraph.attributes}
        for node in searches
    ]
    true, kept = np.zeros((2, events), np.int64)
    for start in range(0, events, _BATCH_EVENTS):
        assert frames
        batch = frames[span := slice(start, start + _BATCH_EVENTS)]
        names = {name for node in searches for name in (*node.input, *node.output)} - {
            reference.valid_input
        }
        tensors = reference.tensors(batch, np.zeros(len(batch), np.float32), list(names))
        tensors[reference.valid_input] = batch.valid.astype(np.float32)
        for node, rule in zip(searches, rules, strict=True):
            uncapped: dict[str, Any] = rule | {
                "search": "all_pairs",
                "neighbours": capacity,
                "loop": 0,
            }
            slots, _ = RadiusGraph.compute(*(tensors[name] for name in node.input), **uncapped)
            true[span] += (slots >= 0).sum(axis=(1, 2))
            kept[span] += (tensors[node.output[0]][..., rule["loop"] :] >= 0).sum(axis=(1, 2))
    counts = {"events": events, "true_edges": int(true.sum()), "kept_edges": int(kept.sum())}
    neighbours = max(rule["neighbours"] for rule in rules)
    return GraphFigures(search=rules[0]["search"], neighbours=neighbours, **counts), Ratio.of(
        kept < true
    )


def _at_the_port(reference: Reference, frames: Frames) -> Iterator[Saturation]:
    """A field's last code stands for all that lies beyond it."""
    fields = reference.framing.fields
    for field, codes in zip(
        fields, np.moveaxis(to_codes(frames.nodes, fields), -1, 0), strict=True
    ):
        if field.bits > 1:
            ends = np.isin(codes, field.codes if field.signed else field.codes[1]) & frames.valid
            values, events = Ratio.of(ends, frames.valid), Ratio.of(ends.any(axis=1))
            yield Saturation(name=f"input {field.name}", values=values, events=events)


def _in_layers(model: onnx.ModelProto, reference: Reference, frames: Frames) -> list[Saturation]:
    constants = constants_of(model)
    masks = reference.masks
    quantizers = [n for n in model.graph.node if n.op_type in QUANTIZERS and n.input[0] in masks]
    clipped: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros(len(frames), np.int64))
    totals: dict[str, int] = defaultdict(int)
    for start in range(0, len(frames), _BATCH_EVENTS):
        batch = frames[events := slice(start, start + _BATCH_EVENTS)]
        tensors = reference.tensors(batch, np.zeros(len(batch), np.float32))
        tensors[reference.valid_input] = batch.valid.astype(np.float32)
        for node in quantizers:
            source, scale, _, bits = node.input
            beyond = _beyond(node, tensors[source] / constants[scale], constants[bits])
            present = present_rows(tensors[masks[source]] if masks[source] else np.ones(len(batch)))
            layer = layer_of(node.name)
            clipped[layer][events] += (beyond & present[..., None]).reshape(len(batch), -1).sum(1)
            totals[layer] += int(present.sum()) * beyond.shape[-1]
    return [
        Saturation(
            name=f"layer {layer}",
            values=Ratio.counts(int(counts.sum()), totals[layer]),
            events=Ratio.of(counts > 0),
        )
        for layer, counts in clipped.items()
    ]


def _beyond(node: onnx.NodeProto, steps: NDArray[np.float32], bits: NDArray[np.float32]) -> Flags:
    """An unsigned quantizer's floor at zero is a ReLU, and no saturation."""
    signed, narrow, mode = map(
        getCustomOp(node).get_nodeattr, ("signed", "narrow", "rounding_mode")
    )
    codes = resolve_rounding_mode(mode)(steps)
    below = (codes < min_int(signed, narrow, bits)) & bool(signed)
    return np.asarray((codes > max_int(signed, narrow, bits)) | below)
