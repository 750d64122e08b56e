"""l1gnn's own sample format: Parquet, with a row per event and a list column per quantity."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from l1gnn.data.tracks import DELPHES_BRANCHES, Tracks
from l1gnn.errors import L1gnnError
from l1gnn.files import replacing
from l1gnn.settings import stamped_json

FORMAT_VERSION = 1
_METADATA_KEY = b"l1gnn"


def lists(values: NDArray[Any], counts: NDArray[np.int64]) -> pa.ListArray:
    """A list for each event, of the next `counts` values."""
    return pa.ListArray.from_arrays(np.r_[0, np.cumsum(counts)].astype(np.int32), values)


def write_tables(path: Path, tables: Iterable[pa.Table], origin: Mapping[str, object]) -> None:
    """Write events, with a record of where they came from."""
    stamp = {_METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **origin})}
    options = {"compression": "zstd", "use_dictionary": False, "write_page_checksum": True}
    with replacing(path) as scratch, ExitStack() as stack:
        writer = None
        for table in tables:
            schema = table.schema.with_metadata(stamp)
            writer = writer or stack.enter_context(pq.ParquetWriter(scratch, schema, **options))
            writer.write_table(table)


def write_sample(path: Path, blocks: Iterable[Tracks], origin: Mapping[str, object]) -> None:
    tables = (
        pa.table({name: lists(tracks.columns[name], tracks.counts) for name in DELPHES_BRANCHES})
        for tracks in blocks
    )
    write_tables(path, tables, origin)


def read_sample(
    path: Path, names: Sequence[str], chunk_events: int, optional: Sequence[str] = ()
) -> Iterator[pa.RecordBatch]:
    """The named columns, a chunk of events at a time."""
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        schema = file.schema_arrow
        if stamp := (schema.metadata or {}).get(_METADATA_KEY):
            stamped_json(stamp, path, FORMAT_VERSION)
        if missing := [name for name in names if name not in schema.names]:
            raise L1gnnError(
                f"{path} has no column {', '.join(missing)}; it has {', '.join(schema.names)}. "
                "Give a sample from `l1gnn generate` that suits the model, or a Delphes ROOT file."
            )
        present = [name for name in optional if name in schema.names]
        yield from file.iter_batches(chunk_events, columns=[*names, *present])
