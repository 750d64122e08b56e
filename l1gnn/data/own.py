"""Columns of a user's own ROOT, Parquet or HDF5 file, found and converted as a layout says."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import awkward as ak
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from l1gnn.data.formats import explaining_damage, open_root
from l1gnn.data.layout import Column, Layout
from l1gnn.data.sample import read_stamp
from l1gnn.errors import L1gnnError
from l1gnn.files import check_readable, file_format

_CHUNK_EVENTS = 1_000
LABEL, _MASK, _COUNT = " label", " mask", " count"  # with a space, unlike any quantity
T = TypeVar("T")
Arrays = dict[str, ak.Array]
# The names of a file's columns, and a way to read some of them, a chunk of events at a time.
Source = tuple[list[str], Callable[[list[str]], Iterator[Arrays]]]


class ForeignFileError(L1gnnError):
    """The file has nothing that the layout names."""


def is_ours(path: Path) -> bool:
    with explaining_damage(path):
        return file_format(path) == "parquet" and bool(read_stamp(path))


def own_or_known(path: Path, own: Iterator[T] | None, known: Iterator[T]) -> Iterator[T]:
    """Read by the layout, unless the file is l1gnn's own, or has nothing that the layout names."""
    check_readable(path)
    try:
        yield from known if own is None or is_ours(path) else own
    except ForeignFileError as foreign:
        try:
            yield from known
        except L1gnnError as error:
            raise L1gnnError(f"{foreign} Nor can it be read without the columns: {error}") from None


def read_columns(
    path: Path,
    layout: Layout,
    quantities: Sequence[str],
    label: Column | None = None,
    *,
    needs_label: bool = True,
) -> Iterator[Arrays]:
    """Each quantity in l1gnn's units, without padding: a number or a list for each event.

    A `label` that is no list of the objects has an axis more, to tell it from one.
    """
    check_readable(path)
    with explaining_damage(path), _opened(path, layout.tree) as (names, read):
        label = label if label and (needs_label or _matches(label.name or "", names)) else None
        others = {_MASK: layout.mask, _COUNT: layout.count, LABEL: label}
        columns = {each: layout.column(each) for each in quantities}
        columns |= {role: column for role, column in others.items() if column}
        found, first = _resolved(path, columns, names), 0
        for chunk in read(list(dict.fromkeys(found.values()))):
            arrays = {r: _numbers(path, chunk[found[r]], column) for r, column in columns.items()}
            yield {
                role: array * np.float64(columns[role].factor) if columns[role].unit else array
                for role, array in _unpadded(path, arrays, first).items()
            }
            first += len(arrays[quantities[0]])


def _matches(name: str, names: Sequence[str]) -> list[str]:
    """The name itself, or else those that differ only in case or in how they join their parts."""

    def plain(text: str) -> str:
        return text.strip().strip("/").replace("/", ".").lower()

    return [name] if name in names else [each for each in names if plain(each) == plain(name)]


def _resolved(path: Path, columns: dict[str, Column], names: list[str]) -> dict[str, str]:
    found = {role: _matches(column.name or "", names) for role, column in columns.items()}
    for role, matches in found.items():
        name = columns[role].name or ""
        if matches[1:]:
            raise L1gnnError(f"{path} has {' and '.join(matches)}; say which is {role.strip()}.")
        if not matches:
            nearest = ", ".join(get_close_matches(name, names, 5, 0)) or "none"
            kind = L1gnnError if any(found.values()) else ForeignFileError
            raise kind(
                f"{path} has no column {name} for {role.strip()}; the nearest are {nearest}. "
                "Name it under `columns`."
            )
    return {role: matches[0] for role, matches in found.items()}


def _numbers(path: Path, array: ak.Array, column: Column) -> ak.Array:
    if column.index is not None:
        if array.ndim < 2 or ak.any(ak.num(array, axis=-1) <= column.index):
            raise L1gnnError(f"{path}: {column.name} has no index {column.index} on its last axis.")
        array = array[..., column.index]
    numeric = not array.fields and ak.to_numpy(ak.ravel(array)).dtype.kind in "biuf"
    if not numeric or array.ndim > 2 or ak.any(ak.is_none(array)):
        raise L1gnnError(
            f"{path}: {column.name} must hold a number, or a list of numbers, for each event. If "
            "it holds several quantities, give the `index` of one."
        )
    has_gaps = ak.any(ak.is_none(array, axis=-1))
    return ak.fill_none(array, np.nan) if has_gaps else ak.drop_none(array)


def _unpadded(path: Path, arrays: Arrays, first: int) -> Arrays:
    arrays = {role: ak.from_regular(x) if x.ndim == 2 else x for role, x in arrays.items()}
    lists = [
        role for role, x in arrays.items() if x.ndim == 2 and role not in (_MASK, _COUNT, LABEL)
    ]
    if (
        not lists
        or getattr(arrays.get(_MASK), "ndim", 2) != 2
        or getattr(arrays.get(_COUNT), "ndim", 1) != 1
    ):
        raise L1gnnError(
            f"{path} needs a row for each event, with a list for its objects and for any `mask`, "
            "and a number for any `count`."
        )
    lengths = ak.to_numpy(ak.num(arrays[lists[0]]))
    for role, array in arrays.items():
        own = ak.to_numpy(ak.num(array)) if array.ndim == 2 else lengths
        if len(uneven := np.flatnonzero(own != lengths)) and role == LABEL and not np.ptp(own):
            arrays[role] = array[:, None]
        elif len(uneven):
            raise L1gnnError(
                f"{path}: event {first + uneven[0]} has different numbers of {lists[0]} and "
                f"{role.strip()} values."
            )
    if _MASK not in arrays and _COUNT not in arrays:
        fillers = [_is_filler(ak.to_numpy(ak.flatten(arrays[role]))) for role in lists]
        if not np.ptp(lengths) and np.all(fillers, axis=0).any():
            raise L1gnnError(f"{path} is padded; name its `mask` or its `count`.")
        return arrays
    counts = np.asarray(arrays.pop(_COUNT, lengths))
    if len(wrong := np.flatnonzero(~((counts >= 0) & (counts <= lengths)))):
        raise L1gnnError(f"{path}: the `count` of event {first + wrong[0]} does not fit its lists.")
    present = ak.local_index(arrays[lists[0]]) < counts
    if _MASK in arrays:
        present = present & ~_is_filler(arrays.pop(_MASK))
    return {role: x[present] if x.ndim == 2 else x for role, x in arrays.items()}


def _is_filler(values: Any) -> Any:
    return (values == 0) | (values != values) | (values == -999)


def _opened(path: Path, tree: str | None) -> AbstractContextManager[Source]:
    kind = "hdf5" if h5py.is_hdf5(path) else file_format(path)
    if kind not in ("root", "parquet", "hdf5"):
        raise L1gnnError(f"{path} is not a ROOT, HDF5 or Parquet file.")
    return _root(path, tree) if kind == "root" else {"parquet": _parquet, "hdf5": _hdf5}[kind](path)


def _in_chunks(
    events: int, read: Callable[[str, slice], Any], names: list[str]
) -> Iterator[Arrays]:
    for start in range(0, events, _CHUNK_EVENTS):
        span = slice(start, min(start + _CHUNK_EVENTS, events))
        yield {name: read(name, span) for name in names}


@contextmanager
def _root(path: Path, name: str | None) -> Iterator[Source]:
    with open_root(path) as file:
        kinds = file.classnames(cycle=False)
        trees = [
            each for each, kind in kinds.items() if kind in ("TTree", "TNtuple", "ROOT::RNTuple")
        ]
        if len(chosen := _matches(name, trees) if name else trees) != 1:
            raise ForeignFileError(
                f"{path} has the trees {', '.join(trees) or '(none)'}; name one as `tree`."
            )
        tree = file[chosen[0]]

        def read(branch: str, span: slice) -> Any:
            return tree[branch].array(entry_start=span.start, entry_stop=span.stop)

        names = tree.keys(full_paths=kinds[chosen[0]] == "ROOT::RNTuple")
        yield list(dict.fromkeys(names)), partial(_in_chunks, tree.num_entries, read)


def _leaves(fields: Iterable[pa.Field], above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for field in fields:
        kind = getattr(field.type, "storage_type", field.type)
        while hasattr(kind, "value_type"):
            kind = getattr(kind.value_type, "storage_type", kind.value_type)
        yield from (
            _leaves(kind, (*above, field.name))
            if pa.types.is_struct(kind)
            else [(*above, field.name)]
        )


@contextmanager
def _parquet(path: Path) -> Iterator[Source]:
    with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
        leaves = {".".join(parts): parts for parts in _leaves(file.schema_arrow)}

        def read(names: list[str]) -> Iterator[Arrays]:
            tops = list(dict.fromkeys(leaves[name][0] for name in names))
            for batch in file.iter_batches(_CHUNK_EVENTS, columns=tops):
                arrays = {top: ak.from_arrow(batch[top]) for top in tops}
                yield {n: arrays[leaves[n][0]][(..., *leaves[n][1:])] for n in names}

        yield list(leaves), read


@contextmanager
def _hdf5(path: Path) -> Iterator[Source]:
    with h5py.File(path, locking=False) as file:
        found: dict[str, tuple[Any, str | None]] = {}

        def note(name: str, item: Any) -> None:
            # Links are not followed, and data in other files are left out.
            if (
                isinstance(item, h5py.Dataset)
                and item.ndim
                and not (item.external or item.is_virtual)
            ):
                parts = item.dtype.names or [None]
                found.update({f"{name}/{part}" if part else name: (item, part) for part in parts})

        def read(name: str, span: slice) -> Any:
            dataset, part = found[name]
            values = dataset.fields(part)[span] if part else dataset[span]
            if values.dtype != object:
                return ak.from_numpy(
                    values.astype(values.dtype.newbyteorder("=")), regulararray=True
                )
            return ak.unflatten(np.concatenate(values), list(map(len, values)))

        def chunks(names: list[str]) -> Iterator[Arrays]:
            if len(lengths := {len(found[name][0]) for name in names}) > 1:
                raise L1gnnError(f"{path}: {', '.join(names)} differ in their numbers of events.")
            return _in_chunks(lengths.pop(), read, names)

        file.visititems(note)
        yield list(found), chunks
