"""How often the data meet the capacity, the neighbour limit or a saturating quantizer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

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
    """How many edges of the uncapped radius graph the search keeps, and which events lose any."""
    if not (node := reference.node("RadiusGraph")):
        complete = GraphFigures(search="complete", neighbours=reference.framing.capacity - 1)
        return complete, Ratio.counts(0, len(frames or ()))
    radius, search, neighbours = map(getCustomOp(node).get_nodeattr, RadiusGraph.attributes)
    true, kept = [], []
    if frames:
        names = [*node.input, *node.output]
        tensors = reference.tensors(frames, np.zeros(len(frames), np.float32), names)
        for positions, valid, slots in zip(*map(tensors.__getitem__, names), strict=True):
            rule = {"radius": radius, "search": "all_pairs", "neighbours": len(valid)}
            true.append(
                (RadiusGraph.compute(positions[None], valid[None], **rule)[..., 1:] >= 0).sum()
            )
            kept.append((slots[..., 1:] >= 0).sum())
    counts = {"events": len(true), "true_edges": int(sum(true)), "kept_edges": int(sum(kept))}
    return GraphFigures(search=search, neighbours=neighbours, **counts), Ratio.of(
        np.less(kept, true)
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
    masks = _masks(model)
    quantizers = [n for n in model.graph.node if n.op_type in QUANTIZERS and n.input[0] in masks]
    clipped: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros(len(frames), np.int64))
    totals: dict[str, int] = defaultdict(int)
    for start in range(0, len(frames), _BATCH_EVENTS):
        batch = frames[events := slice(start, start + _BATCH_EVENTS)]
        tensors = reference.tensors(batch, np.zeros(len(batch), np.float32))
        tensors[model.graph.input[1].name] = batch.valid.astype(np.float32)
        for node in quantizers:
            source, scale, _, bits = node.input
            beyond = _beyond(node, tensors[source] / constants[scale], constants[bits])
            mask = tensors[masks[source]] if masks[source] else np.ones(len(batch))
            present = mask >= 0 if mask.ndim > 2 else mask != 0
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


def _masks(model: onnx.ModelProto) -> dict[str, str]:
    """For each computed tensor, the one that says which of its rows count; none for an event's."""
    nodes, of_nodes, threshold = (info.name for info in model.graph.input[:3])
    masks = {nodes: of_nodes, threshold: ""}
    for node in model.graph.node:
        inherited = [masks[name] for name in node.input if name in masks]
        if node.op_type == "SortNodes":
            of_nodes = node.output[1]
        if node.op_type.startswith(("Gather", "Broadcast")):
            masks[node.output[0]] = node.input[1]
        elif node.op_type.startswith(("Aggregate", "SortNodes", "Places")):
            masks[node.output[0]] = of_nodes
        elif inherited:
            masks[node.output[0]] = "" if node.op_type.startswith("Global") else inherited[0]
    return masks
