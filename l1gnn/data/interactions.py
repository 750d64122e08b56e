"""Single proton-proton interactions from Pythia 8, made in seeded chunks and cached."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pythia8mc
from numpy.typing import NDArray

from l1gnn.data.recipes import Recipe
from l1gnn.errors import L1gnnError
from l1gnn.files import cache_folder, digest, replacing

PARTICLE = np.dtype(
    [(name, "f4") for name in ("px", "py", "pz", "x", "y", "z")]
    + [("charge", "i1"), ("parent_id", "i4")]
)
# Looser than any track selection, so that resolution can move a particle across the cut.
_MIN_PT_GEV = 1.8
_MAX_ABS_ETA = 2.5
_BATCH = 100
_LARGEST_PYTHIA_SEED = 900_000_000
_CACHE_VERSION = "1"


@dataclass(frozen=True)
class Interactions:
    """Stable charged particles, in GeV and mm from the interaction point."""

    particles: NDArray[np.void]
    counts: NDArray[np.int64]
    pt_hat_gev: NDArray[np.float32]


def simulate(
    recipe: Recipe, count: int, stream: str, advance: Callable[[int], None]
) -> Interactions:
    """The first `count` interactions of the random stream called `stream`."""
    chunks = [
        _chunk(recipe, f"{stream}/{index}", min(recipe.chunk_size, count - start), advance)
        for index, start in enumerate(range(0, count, recipe.chunk_size))
    ]
    return _joined(chunks)


def _joined(parts: list[Interactions]) -> Interactions:
    return Interactions(
        np.concatenate([part.particles for part in parts]),
        np.concatenate([part.counts for part in parts]),
        np.concatenate([part.pt_hat_gev for part in parts]),
    )


def _chunk(recipe: Recipe, stream: str, count: int, advance: Callable[[int], None]) -> Interactions:
    key = digest(_CACHE_VERSION, version("pythia8mc"), stream, *recipe.settings)
    path = cache_folder("interactions") / f"{recipe.name}-{key[:20]}.npz"
    chunk = _load(path) if path.exists() else None
    if chunk is None or len(chunk.counts) < count:
        chunk = _run_pythia(recipe, key, count, advance)
        with replacing(path) as scratch:
            np.savez(scratch, **vars(chunk))
    else:
        advance(count)
    counts = chunk.counts[:count]
    return Interactions(chunk.particles[: counts.sum()], counts, chunk.pt_hat_gev[:count])


def _load(path: Path) -> Interactions:
    with np.load(path) as arrays:
        return Interactions(**arrays)


def start_pythia(name: str, settings: tuple[str, ...], key: str, hooks: Any = None) -> Any:
    """A generator that is ready to run, seeded from the digest `key`."""
    pythia = pythia8mc.Pythia("", False)
    seeding = ("Random:setSeed = on", f"Random:seed = {int(key, 16) % _LARGEST_PYTHIA_SEED + 1}")
    for setting in ("Print:quiet = on", *seeding, *settings):
        if not pythia.readString(setting):
            raise L1gnnError(f"Pythia does not accept the setting '{setting}'.")
    if hooks is not None:
        pythia.setUserHooksPtr(hooks)
    if not pythia.init():
        raise L1gnnError(f"Pythia could not start the recipe '{name}'.")
    return pythia


def _run_pythia(
    recipe: Recipe, key: str, count: int, advance: Callable[[int], None]
) -> Interactions:
    pythia = start_pythia(recipe.name, recipe.settings, key)
    batches: list[Interactions] = []
    made = 0
    while made < count:
        batches.append(_charged_particles(pythia.nextBatch(_BATCH, "skip"), pythia))
        advance(min(len(batches[-1].counts), count - made))
        made += len(batches[-1].counts)
    return _joined(batches)


def _charged_particles(batch: ak.Array, pythia: Any) -> Interactions:
    def flat(column: ak.Array) -> NDArray[Any]:
        return np.asarray(ak.flatten(ak.fill_none(column, 0.0)))

    record = batch.prt
    sizes = np.asarray(ak.num(record))
    event = np.repeat(np.arange(len(sizes)), sizes)
    pdg_id, px, py, pz = flat(record.id), *(flat(record.p[axis]) for axis in ("px", "py", "pz"))
    pt = np.hypot(px, py)
    central = np.abs(pz) < pt * np.sinh(_MAX_ABS_ETA)
    rows = np.flatnonzero((flat(record.status) > 0) & (pt > _MIN_PT_GEV) & central)
    charge = np.array([pythia.particleData.charge(int(code)) for code in pdg_id[rows]])
    rows, charge = rows[charge != 0], charge[charge != 0]

    particles = np.empty(len(rows), PARTICLE)
    particles["px"], particles["py"], particles["pz"] = px[rows], py[rows], pz[rows]
    for axis in "xyz":
        particles[axis] = flat(record.vProd[f"p{axis}"])[rows]
    particles["charge"] = charge
    first_row = np.cumsum(sizes) - sizes
    particles["parent_id"] = pdg_id[first_row[event[rows]] + flat(record.mother1)[rows]]
    counts = np.bincount(event[rows], minlength=len(sizes))
    return Interactions(particles, counts, np.sqrt(np.asarray(batch.info.pT2Hat, "f4")))
