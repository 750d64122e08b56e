"""`l1gnn.quantize`: a user's trained float model as one that can become firmware."""

import math
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves
from torch_geometric.data import Data

from l1gnn import qnn
from l1gnn.backend.convert import check_compilable
from l1gnn.data.frames import Frames
from l1gnn.data.nodes import Inputs
from l1gnn.errors import L1gnnError
from l1gnn.fixed import FLOAT32_BITS, snap
from l1gnn.models import calibrate
from l1gnn.models.custom.config import GRAPHS, CustomConfig, Output, Quantization, Step
from l1gnn.models.custom.network import Custom
from l1gnn.models.custom.quantized import Quantized, in_frames
from l1gnn.models.custom.simplify import simplified
from l1gnn.models.custom.trace import run, trace
from l1gnn.models.custom.values import Node
from l1gnn.models.export import to_qonnx

_MOST_SAMPLES = 1_024
_RESERVED = ("nodes", "valid", "threshold", "overflow")
_SCORE_HEADROOM_BITS = 4
_EXACT = ("add", "sub", "scale", "fetch", "max")


@torch.no_grad()
def quantize(
    model: torch.nn.Module,
    inputs: Inputs,
    samples: Sequence[Data],
    *,
    weight_bits: int = 6,
    activation_bits: int = 8,
    sparsity: float = 0,
    output_bits: int = 10,
    coordinate_bits: int = 5,
    layers: Mapping[str, Mapping[str, float]] | None = None,
) -> Quantized:
    """A quantized copy of `model`, called as that is, and ready for fine-tuning.

    Its steps are fitted to the first 1,024 `samples`. `sparsity` is the share of each linear
    layer's weights to prune. `layers` gives the model's submodules, by name, other values of the
    first three options.
    """
    bits = Quantization(
        weight_bits=weight_bits,
        activation_bits=activation_bits,
        sparsity=sparsity,
        output_bits=output_bits,
        coordinate_bits=coordinate_bits,
        layers=layers or {},  # type: ignore[arg-type]
    )
    model, (x, batch) = deepcopy(model).cpu().eval(), _packed(samples, inputs)
    in_float, weights = _traced(model, inputs, x, batch)
    if unknown := bits.layers.keys() - (known := {step.layer for step in in_float.steps}):
        raise L1gnnError(
            f"The model has no layer {min(unknown)}; it has {', '.join(sorted(known))}."
        )
    # On other events than were traced, in case the model's steps depend on how many it is given.
    later = batch > 0
    _check_same(model, _filled(in_float, weights), x[later], batch[later] - 1)
    twin = _filled(_with_whole_periods(in_float), weights)
    nodes, valid = (each.numpy() for each in in_frames(x, batch, inputs.capacity))
    config = twin.config.model_copy(update={"quantization": bits})
    network = calibrate.quantize(twin, config, [Frames(nodes, valid, np.zeros(len(nodes), bool))])
    assert isinstance(network, Custom)
    for step, layer in zip(network.steps, network.layers, strict=True):
        if isinstance(layer, qnn.Dense):
            layer.prune(bits.of(step.layer).sparsity * (not step.options.get("diagonal")))
    check_compilable(to_qonnx(network))
    return Quantized(network, twin).train()


def _packed(samples: Sequence[Data], inputs: Inputs) -> tuple[Tensor, Tensor]:
    events = [getattr(samples[n], "x", None) for n in range(min(len(samples), _MOST_SAMPLES))]
    if not all(torch.is_tensor(x) and x.shape[1:] == (len(inputs.fields),) for x in events):
        raise L1gnnError(
            f"The samples must be a list of events, each a Data whose x has a column for each of "
            f"the {len(inputs.fields)} fields."
        )
    filled = [x.detach().cpu() for x in events if x is not None and len(x)]
    if len(filled) < 3 or not (x := torch.cat(filled)).isfinite().all():
        raise L1gnnError(
            "The samples need three events with nodes or more, and no NaN or infinity."
        )
    batch = torch.repeat_interleave(torch.tensor(list(map(len, filled))))
    return torch.as_tensor(snap(x.numpy(), inputs.fields)), batch


def _traced(
    model: torch.nn.Module, inputs: Inputs, x: Tensor, batch: Tensor
) -> tuple[CustomConfig, list[Node]]:
    returned, last_step = trace(model, x, batch)
    if isinstance(returned, Mapping):
        returns, tensors = "dict", dict(returned)
    elif isinstance(returned, tuple | list):
        returns, tensors = "tuple", {f"output{n}": each for n, each in enumerate(returned, 1)}
    else:
        is_score = (node := last_step(returned)).rows == "event" and node.width == 1
        returns, tensors = "tensor", {"score" if is_score else "output": returned}
    ends = {name: last_step(tensor) for name, tensor in tensors.items()}
    if all(node.is_graph for node in ends.values()):
        raise L1gnnError("The model must return some features, and not graphs alone.")
    nodes = simplified(list(ends.values()))
    place: dict[Any, Any] = {"nodes": "nodes", "event": "event"} | {
        x: n for n, x in enumerate(nodes)
    }
    steps = [
        dict(Step.model_construct(**vars(node)))
        | {"inputs": [place[each] for each in node.inputs], "rows": place[node.rows]}
        for node in nodes
    ]
    outputs = [
        Output(name=_checked(n), step=place[ends[n]], is_flat=t.ndim == 1)
        for n, t in tensors.items()
    ]
    reach = math.frexp(tensors["score"].abs().max())[1] if "score" in tensors else 0
    exponent = max(reach + _SCORE_HEADROOM_BITS - (FLOAT32_BITS - 1), -12)
    settings = {"inputs": inputs, "steps": steps, "outputs": outputs, "returns": returns}
    return CustomConfig.checked(settings | {"threshold_exponent": exponent}, "The model"), nodes


def _checked(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name) or name in _RESERVED:
        raise L1gnnError(
            f"An output cannot be named {name!r}; use letters, digits and underscores, and none "
            f"of {', '.join(_RESERVED)}."
        )
    return name


def _filled(config: CustomConfig, nodes: Sequence[Node]) -> Custom:
    network = Custom(config)
    if len(set(network.output_names)) < len(network.output_names):
        raise L1gnnError(f"Two of the outputs {', '.join(network.output_names)} have one name.")
    for layer, node in zip(network.layers, nodes, strict=True):
        if isinstance(layer, qnn.Dense):
            layer.linear.weight.copy_(node.weight)
            layer.linear.bias.copy_(node.bias)
    return network.eval()


def _check_same(model: torch.nn.Module, network: Custom, x: Tensor, batch: Tensor) -> None:
    """Rounding may change a graph on computed coordinates, and with it a few events' results."""
    share = 0.8 if any(step.op == "coordinates" for step in network.steps) else 1
    results = (tree_leaves(run(each, x.clone(), batch)) for each in (model, Quantized(network)))
    for output, theirs, ours in zip(network.config.outputs, *results, strict=True):
        if not theirs.isfinite().all():
            raise L1gnnError(f"The model's {output.name} is NaN or infinite for some samples.")
        if (
            share < 1
            and isinstance(network.steps[output.step].rows, int)
            and theirs.shape != ours.shape
        ):
            continue
        scale = float(theirs.abs().max()) if theirs.numel() else 0
        agree = theirs.shape == ours.shape and (theirs - ours).abs() <= 1e-3 * scale + 1e-6
        if torch.as_tensor(agree).double().mean() < share:
            raise L1gnnError(
                f"The model's {output.name} is not what its traced steps give. It may change a "
                "slice of a tensor in place, or depend on the number of nodes or events in a batch."
            )


def _with_whole_periods(config: CustomConfig) -> CustomConfig:
    """Each period as the nearest whole number of its graph's finest step."""
    steps, finest = [], list[list[float]]()
    for step in config.steps:
        given = [finest[number] for number in step.inputs]
        if step.op == "input":
            own = [field.step for field in config.inputs.fields]
        elif step.op == "columns":
            own = [given[0][column] for column in step.options["columns"]]
        elif step.op == "concat":
            own = [each for part in given for each in part]
        else:
            least = np.min(given, axis=0) if given and step.op in _EXACT else np.ones(step.width)
            own = (least * np.abs(step.options.get("factors", 1))).tolist()
        if step.op in GRAPHS and given:
            periods = [
                round(each / min(given[0])) * min(given[0]) for each in step.options["periods"]
            ]
            step = step.model_copy(update={"options": step.options | {"periods": periods}})
        steps.append(step)
        finest.append(own)
    return config.model_copy(update={"steps": tuple(steps)})
