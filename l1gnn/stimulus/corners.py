"""Made-up events at the edges of what a design must handle."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from l1gnn.data.frames import Frames
from l1gnn.data.jets.frames import QUANTITIES, JetFraming
from l1gnn.design import Design, Geometry
from l1gnn.fixed import snap, to_codes, to_values
from l1gnn.reference import Reference
from l1gnn.stimulus.beats import Words
from l1gnn.stimulus.words import encode

_RANDOM_EVENTS = 48

Codes = NDArray[np.int64]
Corner = tuple[str, Codes, NDArray[np.bool_]]


@dataclass(frozen=True)
class Events:
    """Named events with their thresholds, and the reference's result words for each."""

    names: tuple[str, ...]
    frames: Frames
    thresholds: NDArray[np.float32]
    words: Words


def corner_events(design: Design, reference: Reference) -> Events:
    """Most thresholds are the event's own score or a step below, so both decisions occur."""
    rng = np.random.default_rng(0)
    is_jets = isinstance(reference.framing, JetFraming)
    corners = _corners(design, reference.framing.noun, rng)
    if is_jets:
        corners = chain(_jet_corners(design, rng), corners)
    names, codes, valid = zip(*corners, strict=True)
    overflow = np.array([name == "over capacity" for name in names])
    frames = Frames(to_values(np.stack(codes), design.node_fields), np.stack(valid), overflow)
    thresholds = np.zeros(len(frames), np.float32)
    if field := design.threshold_field:
        scores = reference.outputs(frames, thresholds)["score"]
        near = scores - field.step * (np.arange(len(frames)) % 2)
        thresholds = snap(near[:, None], [field])[:, 0]
        # Scores are small, so the last events try each bit of the threshold alone, and then all.
        codes_alone = np.clip([*(1 << np.arange(field.bits)), 1 << field.bits], *field.codes)
        thresholds[-len(codes_alone) :] = codes_alone * field.step
    words = encode(design, reference.outputs(frames, thresholds))
    return Events(tuple(f"'{name}'" for name in names), frames, thresholds, words)


def _corners(design: Design, noun: str, rng: np.random.Generator) -> Iterator[Corner]:
    low, high = np.array([field.codes for field in design.node_fields]).T
    places, shape = np.arange(design.capacity), (design.capacity, len(low))
    full = places >= 0
    shifts = np.minimum([field.bits for field in design.node_fields], 12)
    axes = list(design.geometry.columns) if design.geometry else []

    def varied() -> Codes:
        """Every order of magnitude is as likely, so small and saturating values both occur."""
        return rng.integers(low, high, shape, endpoint=True) >> rng.integers(0, shifts, shape)

    def clustered(vertices: int) -> Codes:
        codes, reach = varied(), int(design.geometry.limit**0.5) if design.geometry else 0
        spread = rng.integers(-(reach // 2), reach // 2 + 1, (design.capacity, len(axes)))
        codes[:, axes] = codes[rng.integers(vertices, size=design.capacity)][:, axes] + spread
        return np.clip(codes, low, high)

    yield f"no {noun}s", varied(), ~full
    yield f"one {noun}", varied(), places == 0
    yield f"one {noun}, in the last lane", varied(), places == places[-1]
    yield "at capacity", clustered(max(design.capacity // 4, 1)), full
    yield "over capacity", clustered(max(design.capacity // 4, 1)), full
    one_vertex = varied()
    one_vertex[:, axes] = one_vertex[0, axes]
    yield "all at one vertex", one_vertex, full
    yield "all alike", np.tile(varied()[0], (design.capacity, 1)), full
    yield "tied sort keys", np.clip(rng.integers(-1, 2, shape), low, high), full
    yield "saturated high", np.broadcast_to(high, shape), full
    yield "saturated low", np.broadcast_to(low, shape), full
    yield "saturated both ways", low + (high - low) * rng.integers(2, size=shape), full
    if design.geometry:
        pairs = _at_the_radius(varied(), design.geometry, rng)
        yield "pairs at the radius", np.clip(pairs, low, high), full
    for number in range(_RANDOM_EVENTS):
        vertices = int(rng.integers(1, design.capacity // 2 + 1))
        yield (
            f"random {number}",
            clustered(vertices),
            rng.random(design.capacity) < rng.uniform(0.2, 1.2),
        )


def _jet_corners(design: Design, rng: np.random.Generator) -> Iterator[Corner]:
    """Every number of jets. Jets that are alike have equal scores, so the selection meets ties."""
    size, places = design.capacity, np.arange(design.capacity)

    def likely() -> Codes:
        pt, eta = 25 + rng.exponential(40, size), rng.uniform(-2.5, 2.5, size)
        phi, tag = rng.uniform(-1, 1, size), rng.random(size) < 0.3
        values = dict(zip(QUANTITIES, (pt, eta, phi, 1.005 * pt * np.cosh(eta), tag), strict=True))
        fields = design.node_fields
        return to_codes(np.stack([values.get(f.name, 0 * pt) for f in fields], axis=-1), fields)

    for count in range(size, -1, -1):
        yield f"{count} jets", likely(), places < count
        yield f"{count} jets among gaps", likely(), rng.permutation(places) < count
        for kinds in (1, 2, 3):
            tied = likely()[rng.permutation(places) % kinds]
            yield f"{count} jets, tied in {kinds} kinds", tied, rng.permutation(places) < count


def _at_the_radius(codes: Codes, geometry: Geometry, rng: np.random.Generator) -> Codes:
    """Separate pairs, by turns as far apart as is still inside and as close as is outside."""
    reach, pairs, axes = int(geometry.limit**0.5) + 1, len(codes) // 2, list(geometry.columns)
    offsets = rng.integers(-reach, reach + 1, (50_000, len(axes)))
    squares = (offsets**2).sum(axis=1)
    edges = squares[squares <= geometry.limit].max(), squares[squares > geometry.limit].min()
    chosen = [rng.choice(offsets[squares == edges[pair % 2]]) for pair in range(pairs)]
    centres = (np.arange(pairs)[:, None] - pairs // 2) * 3 * reach
    codes[: 2 * pairs : 2, axes], codes[1 : 2 * pairs : 2, axes] = centres, centres + chosen
    return codes
