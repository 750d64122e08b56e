"""`l1gnn synth`: a model in; verified firmware and its report out."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from l1gnn.design import Design
from l1gnn.files import Files, as_paths, cached_folder, check_readable, digest, toolkit_digest
from l1gnn.flow.export import compiled
from l1gnn.flow.model_files import ModelFile
from l1gnn.folder import check_design_folder, write_design
from l1gnn.progress import console
from l1gnn.report.figures import Report
from l1gnn.settings import Target
from l1gnn.tools.programs import compiler, tool


def synth(
    model: str | Path, output: str | Path, *, data: Files = (), target: Target | None = None
) -> Report:
    """Write, verify and synthesise a model into the folder `output`.

    A build is made in the cache, under a digest of all that decides it, and copied out when whole.
    """
    found, target = ModelFile.find(model), target or Target()
    data, output = as_paths(data), Path(output)
    for path in data:
        check_readable(path)
    check_design_folder(output)
    found.qonnx()  # refuses a bad model before any tool is installed
    versions = [program.version for program in (compiler(), tool("verilator"), tool("yosys"))]
    named_files = [part for path in (found.path, *data) for part in (path.name, path)]
    key = digest(toolkit_digest(), target.model_dump_json(), *versions, *named_files)
    built = cached_folder("builds", key, partial(_build, found, data, target, key))
    design = Design.read(built)
    write_design(design, {name: (built / name).read_bytes() for name in design.files}, output)
    return Report.read(output)


def _build(model: ModelFile, data: Sequence[Path], target: Target, key: str, folder: Path) -> None:
    from l1gnn.flow.build import build
    from l1gnn.reference import Reference, read_qonnx

    framing = Reference(read_qonnx(model.qonnx())).framing
    framing.count(data := data or [framing.sample])
    console.print("Writing the HLS C++ and the RTL")
    shutil.copytree(compiled(model, target), folder, dirs_exist_ok=True)
    brevitas = None
    if not model.is_qonnx:
        from l1gnn.models.score import outputs

        brevitas = partial(outputs, model.trained())
    console.print("Compiling, co-simulating and synthesising")
    build(folder, data, brevitas, key)
