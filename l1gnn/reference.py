"""A QONNX file, and the Python reference: that file run by qonnx's own executor."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx.external_data_helper import uses_external_data
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.custom_op.registry import getCustomOp
from qonnx.transformation.infer_shapes import InferShapes

from l1gnn.data.frames import Frames, Framing, TrackFraming
from l1gnn.data.jets.events import PAPER_SELECTION
from l1gnn.data.jets.frames import JetFraming
from l1gnn.errors import L1gnnError
from l1gnn.files import check_readable
from l1gnn.ops.base import DOMAIN, QONNX_DOMAIN
from l1gnn.settings import Selection, Settings, stamped_json

FORMAT_VERSION = 1
OUTPUTS = ("score", "accept")
_STAMP_KEY = "l1gnn"
_BATCH_NODES, _LEAST_BATCH, _LARGEST_BATCH = 4096, 32, 512

Tensors = dict[str, NDArray[np.float32]]


class Stamp(Settings):
    """What a QONNX file says beside its graph."""

    format_version: int = FORMAT_VERSION
    selection: Selection | None = None
    threshold: float | None = None

    def write(self, model: onnx.ModelProto) -> None:
        model.metadata_props.add(key=_STAMP_KEY, value=self.model_dump_json())

    @staticmethod
    def read(model: onnx.ModelProto) -> "Stamp":
        texts = {entry.key: entry.value for entry in model.metadata_props}
        if _STAMP_KEY not in texts:
            return Stamp()
        source = "The model's l1gnn metadata"
        return Stamp.checked(stamped_json(texts[_STAMP_KEY], source, FORMAT_VERSION), source)


def output_names(names: Sequence[str]) -> tuple[str, ...]:
    """A graph's first two outputs are known by position, and the others by their names."""
    known = (*OUTPUTS, *names[len(OUTPUTS) :])
    if len({*known, "overflow"}) <= len(known):
        raise L1gnnError(
            "The outputs after the second need names of their own, other than score, accept "
            "and overflow."
        )
    return known


def read_qonnx(path: Path) -> onnx.ModelProto:
    """A QONNX file that can neither import code nor reach into other files."""
    check_readable(path)
    try:
        model = onnx.ModelProto.FromString(path.read_bytes())
    except DecodeError:
        raise L1gnnError(f"{path} is truncated, or is not an ONNX file.") from None
    if not model.graph.node or not model.opset_import:
        raise L1gnnError(f"{path} is truncated, or holds no graph.")
    for node in model.graph.node:
        # qonnx would import the domain as a Python module.
        if node.domain not in ("", QONNX_DOMAIN, DOMAIN):
            raise L1gnnError(
                f"Node '{node.name}' is in the domain '{node.domain}'; l1gnn runs only standard "
                f"ONNX, {QONNX_DOMAIN} and {DOMAIN}."
            )
    if any(map(uses_external_data, model.graph.initializer)):
        raise L1gnnError(f"{path} keeps its weights in other files; save it as one file.")
    return model


def with_batch_size(model: onnx.ModelProto, events: int) -> ModelWrapper:
    """A copy with every shape inferred for this many events."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    constants = {constant.name for constant in copy.graph.initializer}
    for info in (*copy.graph.input, *copy.graph.output):
        dimensions = info.type.tensor_type.shape.dim
        if dimensions and info.name not in constants:
            dimensions[0].dim_value = events
    del copy.graph.value_info[:]
    return ModelWrapper(copy).transform(InferShapes())


class Reference:
    """Runs a QONNX model on any number of frames."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.stamp = Stamp.read(model)
        # qonnx has a high cost for each call of a node, so small events go in large batches.
        capacity = model.graph.input[0].type.tensor_type.shape.dim[1].dim_value
        self._batch = min(max(_BATCH_NODES // capacity, _LEAST_BATCH), _LARGEST_BATCH)
        self._model = with_batch_size(model, self._batch)

    def node(self, *op_types: str) -> onnx.NodeProto | None:
        """The first node of any of these types."""
        return next((node for node in self._model.graph.node if node.op_type in op_types), None)

    @cached_property
    def framing(self) -> Framing:
        """How the model wants its events, from the `Fields` nodes on its inputs."""
        model = self._model
        nodes, _, threshold = (info.name for info in model.graph.input[:3])
        fields, (setting,) = (
            getCustomOp(model.find_consumer(x)).fields for x in (nodes, threshold)
        )
        shape = model.get_tensor_shape(nodes)[1], fields, setting
        if any(field.name == "btag" for field in fields):
            return JetFraming(self.stamp.selection or PAPER_SELECTION, *shape)
        return TrackFraming(self.stamp.selection or Selection(), *shape)

    def tensors(
        self, frames: Frames, thresholds: NDArray[np.float32], until: onnx.NodeProto | None = None
    ) -> Iterator[Tensors]:
        """Every tensor by name, for one batch after another. Those past `until` stay zero."""
        names = [info.name for info in self._model.graph.input]
        for start in range(0, len(frames), self._batch):
            # The batch size is fixed in the graph, so the last event fills up the last batch.
            events = np.minimum(np.arange(start, start + self._batch), len(frames) - 1)
            valid = frames.valid[events].astype(np.float32)
            inputs = (frames.nodes[events], valid, thresholds[events, None])
            given = dict(zip(names, inputs, strict=False))
            context = execute_onnx(self._model, given, True, end_node=until)
            yield {name: tensor[: len(frames) - start] for name, tensor in self._rows(context)}

    def outputs(self, frames: Frames, thresholds: NDArray[np.float32]) -> Tensors:
        """Each output by name, with a value for each event."""
        names = [info.name for info in self._model.graph.output]
        batches = [[batch[name] for name in names] for batch in self.tensors(frames, thresholds)]
        return dict(zip(output_names(names), np.concatenate(batches, axis=1)[..., 0], strict=True))

    def _rows(self, context: Tensors) -> Iterator[tuple[str, NDArray[np.float32]]]:
        return ((name, context[name]) for node in self._model.graph.node for name in node.output)
