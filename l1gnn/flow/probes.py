"""Compares the streams inside the RTL with the reference's tensors, layer by layer."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from l1gnn.design import Design, Expected, Probe
from l1gnn.executor import Tensors
from l1gnn.ops.events import present_rows
from l1gnn.reference import Reference


def probed_streams(design: Design) -> list[str]:
    return sorted({probe.stream for probe in design.probes})


def first_differing_layers(
    design: Design,
    reference: Reference,
    valid: NDArray[np.bool_],
    tensors: Tensors,
    streams: Mapping[str, list[int]],
) -> dict[int, str]:
    """For each event of a back-to-back run that goes wrong inside, where it first does."""
    tensors = tensors | {reference.valid_input: valid.astype(np.float32)}
    bits = {probe.stream: probe.rows * probe.row_bits for probe in design.probes}
    unpacked = {name: _unpacked(beats, bits[name]) for name, beats in streams.items()}
    found: dict[int, str] = {}
    for probe in design.probes:
        expected = _expected(probe.expected, tensors)
        places = [design.lanes * design.beats, *expected.shape[2:]] if expected.ndim > 1 else []
        seen = np.full((len(expected), *places), np.nan)  # what never came differs from everything
        values = _values(unpacked[probe.stream], probe)[: seen.size]
        seen.reshape(-1)[: len(values)] = values
        wrong = seen[:, : design.capacity] != expected if places else seen != expected
        if not probe.expected.is_graph and (mask := reference.masks[probe.expected.terms[0][0]]):
            wrong &= present_rows(tensors[mask])
        for event in np.flatnonzero(wrong.reshape(len(wrong), -1).any(axis=1)).tolist():
            if event not in found:
                place = np.unravel_index(wrong[event].argmax(), wrong.shape[1:])
                where = "".join(
                    f", {what} {n}" for what, n in zip(("node", "slot"), place, strict=False)
                )
                found[event] = (
                    f"the first layer that differs is {probe.expected.layer}: "
                    f"{probe.expected.description}{where} is {seen[event][place]:g}, "
                    f"not {expected[event][place]:g}"
                )
    return found


def _expected(expected: Expected, tensors: Tensors) -> NDArray[np.float64]:
    if expected.is_graph:
        return (tensors[expected.terms[0][0]] >= 0).astype(np.float64)
    terms = (
        tensors[name][..., column] * np.float64(weight) for name, column, weight in expected.terms
    )
    step = abs(expected.scale)
    return np.asarray(np.floor((sum(terms) + expected.offset) / step) * step, np.float64)


def _unpacked(beats: list[int], bits: int) -> NDArray[np.uint8]:
    size = -(-bits // 8)
    raw = np.frombuffer(b"".join(beat.to_bytes(size, "little") for beat in beats), np.uint8)
    return np.unpackbits(raw.reshape(-1, size), axis=1, count=bits, bitorder="little")


def _values(beats: NDArray[np.uint8], probe: Probe) -> NDArray[np.float64]:
    weights = np.exp2(np.arange(probe.bits))
    weights[-1] *= -1 if probe.signed else 1
    field = beats.reshape(-1, probe.row_bits)[:, probe.offset : probe.offset + probe.bits]
    return np.asarray(field @ weights * probe.expected.scale, np.float64)
