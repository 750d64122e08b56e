"""Results for the events of files, from any of a model's four forms."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from l1gnn.data.frames import Frames
from l1gnn.data.jets.frames import JetFraming
from l1gnn.data.jets.options import JetReading
from l1gnn.data.jets.read import read_jets
from l1gnn.data.jets.tops import JET_OUTPUTS, Tops
from l1gnn.errors import L1gnnError
from l1gnn.files import Files, as_paths, check_all_readable, check_writable, replacing
from l1gnn.flow.engine import EngineName, Form, load_form
from l1gnn.flow.model_files import ModelFile
from l1gnn.reference import OUTPUTS

FORMAT_VERSION = 1
Columns = dict[str, NDArray[Any]]


def predict(
    model: str | Path,
    files: Files,
    output: str | Path | None = None,
    *,
    engine: EngineName = "reference",
    threshold: float | None = None,
    reading: JetReading | None = None,
) -> pa.Table:
    """`score`, `accept`, `overflow` and any other outputs for each event, in order.

    They are also written to `output`.
    """
    found, files = ModelFile.find(model), as_paths(files)
    check_all_readable(files)
    if output:
        check_writable(Path(output), inputs=[found.path, *files])
    form = load_form(found, engine)
    if (threshold := form.threshold if threshold is None else threshold) is None:
        raise L1gnnError(
            f"{found.path} has lost its l1gnn metadata, which holds its threshold and its "
            "selection. Export it again, or give a threshold and take the default selection."
        )
    schema = _schema(form)
    batches = (
        pa.record_batch([pa.array(chunk[f.name]).cast(f.type) for f in schema], schema)
        for chunk in _chunks(form, files, threshold, reading)
    )
    table = pa.Table.from_batches(batches, schema)
    if output:
        with replacing(Path(output)) as scratch:
            pq.write_table(table, scratch)
    return table


def _schema(form: Form) -> pa.Schema:
    types = {"score": pa.float32(), "accept": pa.bool_(), "overflow": pa.bool_()}
    types |= dict.fromkeys(form.output_names[len(OUTPUTS) :], pa.float32())
    if form.finds_tops:
        types |= {"found": pa.bool_()} | dict.fromkeys(JET_OUTPUTS, pa.int16())
    return pa.schema(types, metadata={"l1gnn": f'{{"format_version": {FORMAT_VERSION}}}'})


def _chunks(
    form: Form, files: Sequence[Path], threshold: float, reading: JetReading | None
) -> Iterator[Columns]:
    def run(frames: Frames) -> Columns:
        values = form.run(frames, form.framing.thresholds(threshold, len(frames)))
        return {**values, "overflow": frames.overflow}

    if not isinstance(form.framing, JetFraming):
        yield from map(run, form.framing.read(files))
        return
    for jets in read_jets(files, (reading or JetReading()).without_truth()):
        columns = run(form.framing.frame_jets(jets))
        if form.finds_tops:  # users count jets as their file does, not as the frame does
            places = Tops.of(columns, form.framing.places(jets)).places.reshape(len(jets), -1)
            columns.update(zip(JET_OUTPUTS, places.T, strict=True))
        yield columns
