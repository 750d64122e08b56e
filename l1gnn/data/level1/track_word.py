"""The 96-bit Level-1 track word, coded as CMSSW's `TTTrack_TrackWord` codes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from l1gnn.errors import L1gnnError

# The last axis holds a word's three parts, lowest 32 bits first.
Words = NDArray[np.uint32]

SECTORS = 9
LINKS = 2 * SECTORS
SECTOR_WIDTH = 2 * np.pi / SECTORS
# In GeV/cm at 3.8112 T. CMSSW keeps the speed of light as a 32-bit float.
PT_TIMES_RINV = float(np.float32(0.299792458)) * 3.8112 / 100
MM_PER_CM = 10.0

REQUIRED = ("pt", "eta", "phi", "d0", "z0", "charge")
OPTIONAL = ("sector", "chi2_rphi", "chi2_rz", "bend_chi2", "hit_pattern", "quality")

_BLOCK_TRACKS = 1 << 15  # so few that the intermediate arrays stay in the cache


@dataclass(frozen=True)
class WordField:
    """Bits from `low` up: a number of `step`s, an index into the lower bin `edges`, or raw."""

    low: int
    bits: int
    signed: bool = False
    step: float | None = None
    edges: tuple[float, ...] = ()

    def digitised(self, values: ArrayLike) -> NDArray[np.int64]:
        """The codes of values in CMSSW's units."""
        if self.step is not None:
            half = 1 << self.bits - 1
            steps = np.floor(np.asarray(values, np.float64) / self.step)
            return np.asarray(np.clip(steps, -half, half - 1), np.int64)
        if self.edges:
            # A negative value gets index -1, which CMSSW too wraps to the last bin.
            values = np.searchsorted(self.edges, np.asarray(values), side="right") - 1
        return np.asarray(values).astype(np.int64) & (1 << self.bits) - 1

    def value(self, code: NDArray[np.int64]) -> NDArray[np.float64]:
        """What codes stand for: the middle of a step, or the lower edge of a bin."""
        if self.step is not None:
            return (code + 0.5) * self.step
        return np.asarray(np.take(self.edges, code) if self.edges else code, np.float64)


_RPHI_EDGES = (0, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 10, 15, 20, 35, 60, 200)
_RZ_EDGES = (0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 8, 10, 20, 50)

# Steps are in cm and radians. No field crosses from one 32-bit part into the next.
FIELDS = {
    "valid": WordField(95, 1),
    "rinv": WordField(80, 15, signed=True, step=0.006 / 2**14),
    "phi": WordField(68, 12, signed=True, step=0.7853981696 / 2**11),  # not quite pi / 4
    "chi2_rphi": WordField(64, 4, edges=_RPHI_EDGES),
    "tanl": WordField(48, 16, signed=True, step=2.0**-12),
    "z0": WordField(36, 12, signed=True, step=20.46912512 / 2**11),
    "chi2_rz": WordField(32, 4, edges=_RZ_EDGES),
    "d0": WordField(19, 13, signed=True, step=2.0**-8),
    "bend_chi2": WordField(16, 3, edges=(0, 0.75, 1, 1.5, 2.25, 3.5, 5, 20)),
    "hit_pattern": WordField(9, 7),
    "quality": WordField(6, 3, edges=tuple(index / 8 for index in range(8))),
    "other": WordField(0, 6),
}


def codes(words: Words, name: str) -> NDArray[np.int64]:
    """One field of each word as an integer, sign-extended if the field is signed."""
    field = FIELDS[name]
    part, low = divmod(field.low, 32)
    code = words[..., part].astype(np.int64) >> low & (1 << field.bits) - 1
    sign = 1 << field.bits - 1
    return np.asarray((code ^ sign) - sign if field.signed else code)


def pack(codes: Mapping[str, ArrayLike]) -> Words:
    """Words from their fields' integers, each cut to its width; absent fields are zero."""
    shape = np.broadcast_shapes(*map(np.shape, codes.values()))
    parts = np.zeros((3, *shape), np.uint32)
    for name, code in codes.items():
        field = FIELDS[name]
        part, low = divmod(field.low, 32)
        parts[part] |= (np.asarray(code).astype(np.uint32) & (1 << field.bits) - 1) << low
    return np.ascontiguousarray(np.moveaxis(parts, 0, -1))


def encode(columns: Mapping[str, NDArray[Any]]) -> tuple[Words, NDArray[np.int64]]:
    """The valid word and the logical link of each track, from GeV, mm and radians."""
    if missing := [name for name in REQUIRED if name not in columns]:
        raise L1gnnError(f"A track word needs {', '.join(missing)}, which these tracks lack.")
    names = [name for name in (*REQUIRED, *OPTIONAL) if name in columns]
    shape = np.shape(columns["pt"])
    if uneven := [name for name in names if np.shape(columns[name]) != shape]:
        raise L1gnnError(f"The tracks have different numbers of pt and {uneven[0]} values.")
    flat = {name: np.ravel(columns[name]) for name in names}
    words = np.empty((len(flat["pt"]), 3), np.uint32)
    links = np.empty(len(words), np.int64)
    for start in range(0, len(words), _BLOCK_TRACKS):
        rows = slice(start, start + _BLOCK_TRACKS)
        block = {name: np.asarray(column[rows], np.float64) for name, column in flat.items()}
        _check(block, start)
        with np.errstate(over="ignore"):  # an infinity saturates like any other large value
            words[rows], links[rows] = _encoded(block)
    return words.reshape(*shape, 3), links.reshape(shape)


def decode(words: Words, links: ArrayLike) -> dict[str, NDArray[np.float64]]:
    """The columns that `encode` takes. The word has no sector, so global phi needs the link."""

    def value(name: str) -> NDArray[np.float64]:
        return FIELDS[name].value(codes(words, name))

    sector = (np.broadcast_to(links, words.shape[:-1]) // 2).astype(np.float64)
    rinv = value("rinv")
    return {
        "pt": PT_TIMES_RINV / np.abs(rinv),
        "eta": np.arcsinh(value("tanl")),
        "phi": _wrapped(value("phi") + sector * SECTOR_WIDTH),
        "d0": value("d0") * MM_PER_CM,
        "z0": value("z0") * MM_PER_CM,
        "charge": np.sign(rinv),
        "sector": sector,
    } | {name: value(name) for name in OPTIONAL if name in FIELDS}


def _check(block: Mapping[str, NDArray[np.float64]], first_track: int) -> None:
    for name, column in block.items():
        good, rule = np.isfinite(column), "finite"
        if name == "pt":
            good, rule = good & (column > 0), "finite and positive"
        elif name == "sector":
            good, rule = (column >= 0) & (column < SECTORS), f"from 0 to {SECTORS - 1}"
        if not good.all():
            track = int(good.argmin())
            raise L1gnnError(
                f"{name} must be {rule} for a track word, and is {column[track]:g} for track "
                f"{first_track + track}."
            )


def _encoded(block: Mapping[str, NDArray[np.float64]]) -> tuple[Words, NDArray[np.int64]]:
    # CMSSW holds all but 1/R as 32-bit floats, which decides the code of a value at a step.
    phi = block["phi"].astype(np.float32).astype(np.float64)
    if "sector" in block:
        sector = block["sector"].astype(np.int64)
    else:
        sector = np.rint(_wrapped(phi) / SECTOR_WIDTH).astype(np.int64) % SECTORS
    values: dict[str, ArrayLike] = {
        "valid": 1,
        "rinv": np.where(block["charge"] < 0, -PT_TIMES_RINV, PT_TIMES_RINV) / block["pt"],
        "phi": _wrapped(phi - sector * SECTOR_WIDTH).astype(np.float32),
        "tanl": np.sinh(block["eta"]).astype(np.float32),
        "z0": (block["z0"] / MM_PER_CM).astype(np.float32),
        "d0": (block["d0"] / MM_PER_CM).astype(np.float32),
    }
    values |= {name: block[name] for name in OPTIONAL if name in FIELDS and name in block}
    words = pack({name: FIELDS[name].digitised(value) for name, value in values.items()})
    return words, 2 * sector + (block["eta"] >= 0)


def _wrapped(phi: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(phi - np.rint(phi / (2 * np.pi)) * (2 * np.pi))
