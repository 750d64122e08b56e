"""Jets from HDF5 files: HyPER's two layouts and SPANet's two."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from l1gnn.data.jets.events import Jets
from l1gnn.data.jets.options import JetReading
from l1gnn.data.jets.table import CHUNK_EVENTS, MAX_JETS, Chunk, Table, other_topology
from l1gnn.errors import L1gnnError

_SPANET_TOPS, _SPANET_QUARKS = ("t1", "t2"), ("b", "q1", "q2")
_KINEMATICS = ("pt", "eta", "phi", "btag")


class _Group:
    """A group's members by lower-case name. Links into other files are refused."""

    def __init__(self, path: Path, group: Any) -> None:
        self.path, self.name = path, group.name
        for name in group:
            if isinstance(group.get(name, getlink=True), h5py.ExternalLink):
                raise L1gnnError(f"{path} keeps {name} in another file; copy it into one.")
        self.members = {name.lower(): group.get(name) for name in group}

    @property
    def groups(self) -> dict[str, "_Group"]:
        return {name: group for name in self.members if (group := self.group(name))}

    def group(self, name: str) -> "_Group | None":
        member = self.members.get(name)
        return _Group(self.path, member) if isinstance(member, h5py.Group) else None

    def dataset(self, *names: str, shape: tuple[int, ...] | None = None) -> Any:
        """The first of these that there is: of that shape, or else `[event, place]`."""
        found = next((self.members[name] for name in names if name in self.members), None)
        if not isinstance(found, h5py.Dataset):
            raise L1gnnError(f"{self.path} has no dataset {' or '.join(names)} in {self.name}.")
        if found.external or found.is_virtual:
            raise L1gnnError(f"{self.path} keeps {found.name} in other files; copy it into one.")
        if (
            found.shape != shape
            if shape
            else (found.ndim != 2 or not 0 < found.shape[1] <= MAX_JETS)
        ):
            wanted = shape or f"(events, at most {MAX_JETS} jets)"
            raise L1gnnError(
                f"{self.path}: {found.name} has the shape {found.shape}, not {wanted}."
            )
        return found


def read_hdf5_jets(path: Path, reading: JetReading) -> Iterator[Jets]:
    with h5py.File(path, locking=False) as file:
        top = _Group(path, file)
        inputs = top.group("inputs")
        if inputs and isinstance(inputs.members.get("jet"), h5py.Dataset):
            yield from _hyper(inputs, top.group("labels") if reading.labels else None, reading)
        elif inputs:
            targets = top.group("targets")
            _check_targets(path, set(targets.members if targets else ()))
            sources = [group for group in inputs.groups.values() if "mask" in group.members]
            if len(sources) != 1:
                other_topology(path, f"the inputs {', '.join(inputs.members) or 'none'}")
            yield from _spanet(sources[0], targets if reading.labels else None)
        elif source := top.group("source"):
            _check_targets(path, top.groups.keys() - {"source"})
            yield from _spanet(source, top if reading.labels else None)
        else:
            raise L1gnnError(
                f"{path} is in none of HyPER's and SPANet's layouts, which have a group INPUTS or "
                f"source; it has {', '.join(file) or 'nothing'}."
            )


def _check_targets(path: Path, targets: set[str]) -> None:
    if targets and targets != set(_SPANET_TOPS):
        other_topology(path, f"the targets {', '.join(sorted(targets))}, not t1 and t2")


def _chunks(path: Path, datasets: dict[str, Any]) -> Iterator[tuple[Chunk, Table]]:
    for first in range(0, len(next(iter(datasets.values()))), CHUNK_EVENTS):
        events = slice(first, first + CHUNK_EVENTS)
        yield Chunk(path, first), {name: dataset[events] for name, dataset in datasets.items()}


def _hyper(inputs: _Group, labels: _Group | None, reading: JetReading) -> Iterator[Jets]:
    if others := sorted(inputs.members.keys() - {"jet", "global"}):
        other_topology(inputs.path, f"the inputs {', '.join(others)} beside its jets")
    datasets = {"jets": (table := inputs.dataset("jet"))}
    fields = {name.lower(): name for name in table.dtype.names or ()}
    if missing := [name for name in (*_KINEMATICS, "e") if name not in fields]:
        raise L1gnnError(f"{inputs.path}: {table.name} has no field {', '.join(missing)}.")
    if labels:
        datasets["labels"] = labels.dataset("jet", "vertexid", shape=table.shape)
    for chunk, rows in _chunks(inputs.path, datasets):
        columns = {name: rows["jets"][fields[name]] for name in (*_KINEMATICS, "e")}
        # One layout pads with zeros and the other with NaN.
        present = np.any([np.nan_to_num(column) != 0 for column in columns.values()], axis=0)
        if "id" in fields and np.any(present & (rows["jets"][fields["id"]] != 1)):
            other_topology(inputs.path, "objects whose id is not a jet's")
        columns["energy"] = columns.pop("e")
        if labels:
            columns["label"] = chunk.labels(present, rows["labels"], reading.labels)
        yield chunk.jets(present, columns)


def _spanet(source: _Group, targets: _Group | None) -> Iterator[Jets]:
    events, places = shape = source.dataset("pt").shape
    datasets = {name: source.dataset(name, shape=shape) for name in (*_KINEMATICS, "mass", "mask")}
    tops = [top for name in _SPANET_TOPS if targets and (top := targets.group(name))]
    quarks = {f"{t.name}/{q}": t.dataset(q, shape=(events,)) for t in tops for q in _SPANET_QUARKS}
    for chunk, rows in _chunks(source.path, datasets | quarks):
        present, label = rows["mask"] != 0, np.zeros(rows["pt"].shape)
        claims = np.zeros(label.shape, int)
        for code, quark in enumerate(quarks, 1):
            chosen = present & (rows[quark][:, None] == np.arange(places))
            astray = (rows[quark] >= 0) & ~chosen.any(axis=1)
            chunk.refuse(astray, f"has a target {quark} that is no jet")
            label[chosen], claims = code, claims + chosen
        label[claims > 1] = 0
        columns = {name: rows[name] for name in (*_KINEMATICS, "mass")}
        yield chunk.jets(present, columns | {"label": label})
