"""The bits and gains of each step, from the user's options and from its values on samples."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from l1gnn.fixed import Field
from l1gnn.models.custom.config import GRAPHS, Quantization, Step
from l1gnn.qnn.function import OF_POSITIVES

USUAL_BITS, MOST_BITS = 8, 12
_FITTED = ("dense", "function", "quantize", "coordinates", "sum", "mean")
_EXACT = ("add", "sub", "scale", "fetch", "max")
_SCALING_BITS = 8  # a lone scaling has one weight for each column, so precision is cheap
_WIDE_TABLE_BITS = 10  # for functions of quantities that span orders of magnitude
_NEAREST_BITS = {1: 8, 2: 8, 3: 6, 4: 5}  # by dimensions; each bit costs much in a search
_STEPS_TO_A_TYPICAL_VALUE = 16


def with_precision(
    steps: Sequence[Step],
    values: Sequence[Any],
    outputs: set[int],
    options: Quantization,
    most_bits: int,
) -> tuple[Step, ...]:
    """Where no `activation_bits` are given, long tails get up to `most_bits`."""
    radii = {step.inputs[0] for step in steps if step.op == "radius_graph"}
    chosen = list(steps)
    for number, step in enumerate(steps):
        if step.op not in _FITTED:
            continue
        own, x = options.of(step.layer), values[step.inputs[0]]
        bits = own.activation_bits or _enough_bits(values[number], most_bits)
        found: dict[str, Any] = {"bits": max(bits, own.output_bits) if number in outputs else bits}
        if step.op == "dense" and step.options.get("diagonal"):
            found["weight_bits"] = max(own.weight_bits, _SCALING_BITS)
        elif step.op == "dense":
            found |= {"weight_bits": own.weight_bits, "gains": _gains(x)}
        elif step.op == "function":
            least = _WIDE_TABLE_BITS if step.options["name"] in OF_POSITIVES else USUAL_BITS
            found["index_bits"] = max(own.activation_bits or _enough_bits(x, most_bits), least)
        elif step.op == "coordinates":
            usual = USUAL_BITS if number in radii else _NEAREST_BITS[min(step.width, 4)]
            found["bits"] = own.coordinate_bits or usual
        chosen[number] = step.model_copy(update=found)
    return tuple(chosen)


def _enough_bits(x: Tensor, most: int) -> int:
    """So that a step, which must reach the largest value, still tells the typical ones apart."""
    spans = []
    for column in x.T:
        if len(apart := (column - column.median()).abs()[column != column.median()]):
            spans.append(float(column.abs().max() / apart.kthvalue(-(-3 * len(apart) // 4)).values))
    span = _STEPS_TO_A_TYPICAL_VALUE * max(spans, default=1)
    return min(max(round(math.log2(span)) + bool((x < 0).any()), USUAL_BITS), most)


def _gains(x: Tensor) -> tuple[int, ...]:
    """Shifts that bring far larger or smaller inputs near the others, whose weights then share a
    step without rounding to zero. In firmware they are wiring."""
    spreads = x.std(dim=0, correction=0)
    varies = spreads > 1e-6 * x.abs().amax(dim=0) if len(x) else spreads > 0
    if not varies.any():
        return ()
    apart = torch.where(varies, (spreads[varies].median() / spreads).log2(), 0)
    gains = (apart.sign() * (apart.abs() - 1).clamp_min(0)).round().int().tolist()
    return tuple(gains) if any(gains) else ()


def with_whole_periods(steps: Sequence[Step], fields: Sequence[Field]) -> list[Step]:
    """Each period as the nearest whole number of its graph's finest step."""
    rounded, finest = [], list[list[float]]()
    for step in steps:
        given = [finest[number] for number in step.inputs]
        if step.op == "input":
            own = [field.step for field in fields]
        elif step.op == "columns":
            own = [given[0][column] for column in step.options["columns"]]
        elif step.op == "concat":
            own = [each for part in given for each in part]
        else:
            least = np.min(given, axis=0) if step.op in _EXACT else np.ones(step.width)
            own = (least * np.abs(step.options.get("factors", 1))).tolist()
        if step.op in GRAPHS and given:
            unit = min(given[0])
            periods = [round(each / unit) * unit for each in step.options["periods"]]
            step = step.model_copy(update={"options": step.options | {"periods": periods}})
        rounded.append(step)
        finest.append(own)
    return rounded
