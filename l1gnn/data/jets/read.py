"""Jets from any file that l1gnn reads, recognised from its contents."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from l1gnn.data.formats import explaining_damage, file_format
from l1gnn.data.jets.events import Jets
from l1gnn.data.jets.flat import read_jet_sample
from l1gnn.data.jets.hdf5 import read_hdf5_jets
from l1gnn.data.jets.options import JetReading
from l1gnn.data.jets.root import read_root_jets
from l1gnn.errors import L1gnnError

_READERS = {"root": read_root_jets, "hdf5": read_hdf5_jets, "parquet": read_jet_sample}


def read_jets(paths: Sequence[Path], reading: JetReading | None = None) -> Iterator[Jets]:
    """Every event of the files, in order, a chunk at a time. No jet has been cut yet."""
    for path in paths:
        if not (kind := file_format(path)):
            raise L1gnnError(f"{path} is not a ROOT, HDF5 or Parquet file.")
        with explaining_damage(path):
            yield from _READERS[kind](path, reading or JetReading())
