"""A model's outputs as the words of the result port, and back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from l1gnn.data.frames import Frames
from l1gnn.design import Design
from l1gnn.errors import L1gnnError
from l1gnn.fixed import Field, to_codes, to_values
from l1gnn.stimulus.beats import NOT_LAST, OVERFLOW, Beats, Results, Words, pack_bits, to_beats

Outputs = Mapping[str, NDArray[np.float32]]


def beat_fields(design: Design) -> list[Field]:
    """Every field of a result beat, the lowest first."""
    of_rows = (rows.fields * rows.slots * design.lanes for rows in design.row_fields)
    return [*design.result_fields, *(field for fields in of_rows for field in fields)]


def as_words(raw: NDArray[np.uint8]) -> Words:
    """A number from each row of bytes."""
    words = [int.from_bytes(row, "little") for row in raw.reshape(-1, raw.shape[-1])]
    return np.array(words, object).reshape(raw.shape[:-1])


def encode(design: Design, outputs: Outputs) -> Words:
    """`[event, beat]`. A value that no word can hold gets a word that never occurs."""
    events, beats = len(next(iter(outputs.values()))), design.result_beats
    parts = [np.zeros((events, beats, len(design.result_fields)), np.float32)]
    for name, columns in _columns(design.result_fields):
        parts[0][:, -1, columns] = outputs[name].reshape(events, -1)
    for rows in design.row_fields:
        shape = events, design.lanes * beats, rows.slots, len(rows.fields)
        parts.append(np.zeros(shape, np.float32))
        for name, columns in _columns(rows.fields):
            values = outputs[name].reshape(events, design.capacity, rows.slots, -1)
            parts[-1][:, : design.capacity, :, columns] = values
    values = np.concatenate([part.reshape(events, beats, -1) for part in parts], axis=-1)
    codes = to_codes(values, fields := beat_fields(design))
    words = as_words(pack_bits(codes, [field.bits for field in fields], design.result_bits))
    return np.where((to_values(codes, fields) == values).all(axis=-1), words, -1)


def beat_values(design: Design, words: Sequence[int] | Words) -> NDArray[np.float32]:
    """`[beat, field]`."""
    size, fields = design.result_bits // 8, beat_fields(design)
    raw = b"".join((word % (1 << 8 * size)).to_bytes(size, "little") for word in words)
    bits = np.unpackbits(np.frombuffer(raw, np.uint8).reshape(-1, size), axis=1, bitorder="little")
    codes, low = np.empty((len(bits), len(fields))), 0
    for column, field in enumerate(fields):
        weights = np.exp2(np.arange(field.bits))
        weights[-1] *= -1 if field.signed else 1
        codes[:, column], low = bits[:, low : low + field.bits] @ weights, low + field.bits
    return to_values(codes, fields)


def decode(design: Design, words: Words) -> Outputs:
    """Each output by name, from the beats of whole results."""
    values = beat_values(design, words).reshape(-1, design.result_beats, len(beat_fields(design)))
    outputs, start = {}, len(design.result_fields)
    for name, columns in _columns(design.result_fields):
        own = values[:, -1, columns]
        outputs[name] = own[:, 0] if own.shape[1] == 1 else own
    for rows in design.row_fields:
        stop = start + design.lanes * rows.slots * len(rows.fields)
        slots = () if rows.rows == "nodes" else (rows.slots,)
        own = values[..., start:stop].reshape(len(values), -1, *slots, len(rows.fields))
        outputs |= {name: own[:, : design.capacity, ..., at] for name, at in _columns(rows.fields)}
        start = stop
    return outputs


def run_frames(
    design: Design,
    play: Callable[[Beats], Results],
    frames: Frames,
    thresholds: NDArray[np.float32],
) -> Outputs:
    """Each output by name, from playing the frames back to back into the C++ or the RTL."""
    results = play(to_beats(design, frames, thresholds))
    flags = np.full((len(frames), design.result_beats), NOT_LAST)
    flags[:, -1] = OVERFLOW * frames.overflow
    if not np.array_equal(results.flags, flags.ravel()):
        raise L1gnnError("The design lost results, or flagged them wrongly; run `l1gnn verify`.")
    return decode(design, results.word)


def _columns(fields: Sequence[Field]) -> Iterator[tuple[str, slice]]:
    start = 0
    for name, alike in groupby(field.name for field in fields):
        yield name, slice(start, start := start + len(list(alike)))
