"""Results for the events of files, from any of a model's four forms."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from l1gnn.cluster import Cluster
from l1gnn.data.jets.options import JetReading
from l1gnn.data.jets.tops import JET_OUTPUTS
from l1gnn.errors import L1gnnError
from l1gnn.files import Files, as_paths, check_all_readable, check_output, replacing
from l1gnn.flow.engine import EngineName, Form
from l1gnn.flow.model_files import ModelFile
from l1gnn.flow.scoring import Scorer
from l1gnn.reference import OUTPUTS

FORMAT_VERSION = 1


def predict(
    model: str | Path,
    files: Files,
    output: str | Path | None = None,
    *,
    engine: EngineName = "reference",
    threshold: float | None = None,
    reading: JetReading | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pa.Table:
    """`score`, `accept`, `overflow` and any other outputs for each event, in order.

    They are also written to `output`.
    """
    found, files = ModelFile.find(model), as_paths(files)
    check_all_readable(files)
    if output:
        check_output(Path(output), "parquet", inputs=[found.path, *files])
    scorer = Scorer(found, engine, threshold, reading)
    if threshold is None and scorer.form.threshold is None:
        raise L1gnnError(
            f"{found.path} has lost its l1gnn metadata, which holds its threshold and its "
            "selection. Export it again, or give a threshold and take the default selection."
        )
    schema = _schema(scorer.form)
    with Cluster(workers, scheduler) as cluster:
        scored = scorer.score_files(files, cluster)
    batches = (
        pa.record_batch([pa.array(chunk[f.name]).cast(f.type) for f in schema], schema)
        for chunk in scored
        if chunk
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
