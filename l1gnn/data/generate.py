"""Bunch crossings: a hard interaction overlaid with pile-up, as tracks."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from l1gnn.data import helix
from l1gnn.data.interactions import Interactions, simulate
from l1gnn.data.recipes import JET_RECIPES, MINBIAS, find_recipe
from l1gnn.data.sample import write_sample
from l1gnn.data.tracks import Tracks, place_in_event
from l1gnn.errors import L1gnnError
from l1gnn.files import check_writable, digest
from l1gnn.progress import progress

Split = Literal["train", "validation", "test"]

LARGEST_DEFAULT_POOL = 1_000_000
DEFAULT_PILEUP, MAX_PILEUP = 140.0, 1_000
_BEAM_SPOT_SIGMA_MM = 53.0
_BEAM_SPOT_LIMIT_MM = 250.0
_BLOCK_EVENTS = 1_000


@dataclass(frozen=True)
class _Sample:
    recipe: str
    events: int
    seed: int
    split: Split
    pileup: float
    pool_size: int


def generate(
    recipe: str,
    output: str | Path,
    *,
    events: int,
    seed: int = 0,
    split: Split = "test",
    pileup: float | None = None,
    pool_size: int | None = None,
) -> None:
    """Simulate `events` crossings of tracks, or events of jets, into a Parquet file.

    Samples of different splits share no interaction. By default the pile-up pool has as many
    interactions as the sample draws, up to a million.
    """
    if events < 1 or (pool_size is not None and pool_size < 1) or seed < 0:
        raise L1gnnError("Events and the pool size must be at least 1, and the seed at least 0.")
    if split not in get_args(Split):
        raise L1gnnError(f"The split must be one of {', '.join(get_args(Split))}, not '{split}'.")
    output = Path(output)
    if recipe.lower() in JET_RECIPES:
        from l1gnn.data.jets.generate import generate_jets  # only this needs FastJet

        if pileup or pool_size:
            raise L1gnnError(f"The recipe {recipe} has no pile-up; leave out its options.")
        generate_jets(recipe.lower(), output, events=events, seed=seed, split=split)
        return
    if not 0 <= (pileup := DEFAULT_PILEUP if pileup is None else pileup) <= MAX_PILEUP:
        raise L1gnnError(f"The pile-up must be from 0 to {MAX_PILEUP}, not {pileup:g}.")
    pool_size = pool_size or min(LARGEST_DEFAULT_POOL, int(events * (pileup + 1)))
    process = find_recipe(recipe)
    check_writable(output)
    sample = _Sample(process.name, events, seed, split, pileup, pool_size)
    with progress("Pile-up pool", pool_size) as advance:
        pool = simulate(MINBIAS, pool_size, f"{split}/pileup", advance)
    hard = None
    if process != MINBIAS:
        with progress(process.name, events) as advance:
            hard = simulate(process, events, f"{split}/hard/{seed}", advance)
    write_sample(output, _crossings(sample, hard, pool), asdict(sample))


def _crossings(sample: _Sample, hard: Interactions | None, pool: Interactions) -> Iterator[Tracks]:
    with progress("Crossings", sample.events) as advance:
        for start in range(0, sample.events, _BLOCK_EVENTS):
            stream = digest(sample.recipe, sample.split, str(sample.seed), str(start))
            rng = np.random.default_rng(int(stream, 16))
            events = np.arange(min(_BLOCK_EVENTS, sample.events - start))
            # Minimum bias has no hard interaction: one more from the pool stands in its place.
            owners = np.repeat(events, rng.poisson(sample.pileup, len(events)) + (hard is None))
            parts = [_placed(pool, rng.integers(sample.pool_size, size=len(owners)), owners, rng)]
            if hard is not None:
                parts.append(_placed(hard, start + events, events, rng))
            yield _as_tracks(parts, len(events), rng)
            advance(len(events))


def _placed(
    source: Interactions,
    chosen: NDArray[np.int64],
    owners: NDArray[np.int64],
    rng: np.random.Generator,
) -> dict[str, helix.Column]:
    """The chosen interactions' particles, moved along the beam and turned about it."""
    counts = source.counts[chosen]
    first_rows = (np.cumsum(source.counts) - source.counts)[chosen]
    particles = source.particles[np.repeat(first_rows, counts) + place_in_event(counts)]
    vertex_z = rng.normal(0, _BEAM_SPOT_SIGMA_MM, len(chosen))
    vertex_z = np.clip(vertex_z, -_BEAM_SPOT_LIMIT_MM, _BEAM_SPOT_LIMIT_MM)
    turn = np.repeat(np.exp(2j * np.pi * rng.random(len(chosen))), counts)
    momentum = (particles["px"] + 1j * particles["py"]) * turn
    position = (particles["x"] + 1j * particles["y"]) * turn
    return {
        "event": np.repeat(owners, counts).astype(np.float64),
        "pt": np.abs(momentum),
        "eta": np.arcsinh(particles["pz"] / np.abs(momentum)),
        "phi": np.angle(momentum),
        "charge": particles["charge"].astype(np.float64),
        "x": position.real,
        "y": position.imag,
        "z": particles["z"] + np.repeat(vertex_z, counts),
    }


def _as_tracks(
    parts: list[dict[str, helix.Column]], events: int, rng: np.random.Generator
) -> Tracks:
    born = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    event = born.pop("event").astype(np.int64)
    # Shuffled, so that a track's place in the file does not tell which interaction made it.
    rows = rng.permutation(np.flatnonzero(helix.inside_tracker(born["x"], born["y"], born["z"])))
    rows = rows[np.argsort(event[rows], kind="stable")]
    born = {name: column[rows] for name, column in born.items()}
    columns = born | helix.propagate(**born, solenoid=helix.CMS)
    return Tracks(
        {name: column.astype(np.float32) for name, column in columns.items()},
        np.bincount(event[rows], minlength=events),
    )
