"""`report.json`: every figure of a build, and where it came from."""

from pathlib import Path

from pydantic import BaseModel

from l1gnn.fixed import Field
from l1gnn.report.verification import Verification
from l1gnn.settings import Budget, Settings

FORMAT_VERSION = 1
FILE_NAME = "report.json"


class Usage(BaseModel):
    lut: int = 0
    ff: int = 0
    dsp: int = 0
    bram36: float = 0
    uram: int = 0


class Resources(Usage):
    source: str


class Layer(BaseModel):
    """`first_clock` and `last_clock` are those of a frame's first beat, from the schedule."""

    name: str
    first_clock: int
    last_clock: int
    latency_cycles: int
    interval_cycles: int
    logic_levels: int
    resources: Usage


class Capacity(BaseModel):
    nodes: int
    lanes: int
    beats: int


class GraphFigures(BaseModel):
    """Directed edges, without self-loops, in the first `events` events of the data."""

    search: str
    neighbours: int
    events: int = 0
    true_edges: int = 0
    kept_edges: int = 0


class Report(Settings):
    format_version: int = FORMAT_VERSION
    model: str
    part: str
    clock_mhz: float
    capacity: Capacity
    latency_cycles: int | None
    interval_cycles: int | None
    scheduled_latency_cycles: int
    timing_source: str
    logic_levels: int
    longest_carry_chain_bits: int
    largest_fan_out: int
    resources: Resources
    budget: Budget
    layers: list[Layer]
    graph: GraphFigures
    node_fields: list[Field]
    result_fields: list[Field]
    verification: Verification
    data: list[str]
    inputs_sha256: str

    @property
    def against_budget(self) -> dict[str, tuple[float | None, int]]:
        """Each budgeted figure, and its limit."""
        figures = self.model_dump() | self.resources.model_dump()
        return {name: (figures[name], limit) for name, limit in self.budget}

    @property
    def over_budget(self) -> list[str]:
        pairs = self.against_budget.items()
        return [name for name, (figure, limit) in pairs if figure is None or figure > limit]

    @staticmethod
    def read(folder: Path) -> "Report":
        return Report._from_build(folder, FILE_NAME, FORMAT_VERSION)
