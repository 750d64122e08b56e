"""`design.json`: what verification, synthesis and the report must know of written firmware."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from l1gnn.errors import L1gnnError
from l1gnn.files import replacing
from l1gnn.fixed import Field
from l1gnn.settings import Settings, Target

FORMAT_VERSION = 1
FILE_NAME = "design.json"

# These reach command lines and file deletions, so a design.json cannot make them anything else.
Identifier = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
InnerPath = Annotated[str, StringConstraints(pattern=r"^(\w+/)*\w+\.\w+$")]


class StageInfo(Settings):
    """A stage of the stream graph; its instances in the RTL top are named after it."""

    name: str
    layer: str
    kind: str
    start: int
    latency: int


class Expected(Settings):
    """What a net, times `scale`, is on every valid row: `offset` plus the `terms`, rounded down.

    A term is a QONNX tensor, a column and a weight. For the graph's tensor, the net says only
    whether a slot holds a neighbour. `order` is the net's place in the network.
    """

    layer: str
    description: str
    order: int
    terms: tuple[tuple[str, int, float], ...]
    offset: float
    scale: float
    is_graph: bool
    on_triplets: bool = False


class Probe(Settings):
    """Bits of a stream that the verifier can check against the reference."""

    stream: str
    rows: int
    row_bits: int
    offset: int
    bits: int
    signed: bool
    expected: Expected


class Geometry(Settings):
    """The input fields that are the graph's coordinates, and its squared radius in their steps."""

    columns: tuple[int, ...]
    limit: int


class Design(Settings):
    """The ports and the schedule of a design. `probes` are in the network's order."""

    format_version: int = FORMAT_VERSION
    name: Identifier
    target: Target
    lanes: int
    beats: int
    latency_cycles: int
    node_fields: tuple[Field, ...]
    threshold_field: Field
    result_fields: tuple[Field, ...]
    stages: tuple[StageInfo, ...]
    probes: tuple[Probe, ...]
    geometry: Geometry | None
    model_sha256: str = ""  # of the model.onnx that it was built from
    files: tuple[InnerPath, ...] = ()  # all that l1gnn wrote beside this file

    @property
    def top(self) -> str:
        return f"{self.name}_top"

    @property
    def capacity(self) -> int:
        return self.lanes * self.beats

    @property
    def lane_bits(self) -> int:
        """A node's fields and its valid bit, padded."""
        return whole_bytes(sum(field.bits for field in self.node_fields) + 1)

    @property
    def node_bits(self) -> int:
        return self.lanes * self.lane_bits

    @property
    def result_bits(self) -> int:
        return whole_bytes(sum(field.bits for field in self.result_fields))

    @staticmethod
    def read(folder: Path) -> "Design":
        return Design._from_build(folder, FILE_NAME, FORMAT_VERSION)


def write_design(design: Design, files: Mapping[str, bytes], folder: Path) -> None:
    """Put a design's files in `folder`, in the place of those of the design that was there."""
    check_design_folder(folder)
    earlier = Design.read(folder).files if (folder / FILE_NAME).exists() else ()
    for name in files.keys() - {*earlier}:
        if (path := folder / name).exists() and not (
            path.is_file() and path.read_bytes() == files[name]
        ):
            raise L1gnnError(
                f"{path} is in the way, and l1gnn did not write it; move it, or write elsewhere."
            )
    with ExitStack() as written:  # nothing takes its place until everything is written
        for name, content in {FILE_NAME: _listing(design, files), **files}.items():
            written.enter_context(replacing(folder / name)).write_bytes(content)
    for name in set(earlier) - set(files):
        (folder / name).unlink(missing_ok=True)


def record_files(folder: Path, *names: str) -> None:
    """Note more files as l1gnn's own, so that they go when the design that they describe does."""
    design = Design.read(folder)
    with replacing(folder / FILE_NAME) as scratch:
        scratch.write_bytes(_listing(design, {*design.files, *names}))


def _listing(design: Design, files: Iterable[str]) -> bytes:
    return design.model_copy(update={"files": tuple(sorted(files))}).model_dump_json().encode()


def check_design_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise L1gnnError(f"{folder} is a file; give a folder for the design.")


def whole_bytes(bits: int) -> int:
    """AXI4-Stream data is a whole number of bytes wide."""
    return -(-bits // 8) * 8
