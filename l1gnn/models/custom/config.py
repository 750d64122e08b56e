"""A user's network as data, so that its file holds no code: its inputs, steps and outputs."""

from typing import Annotated, Any, Literal

from pydantic import Field as Limits

from l1gnn.data.nodes import Inputs
from l1gnn.models.settings import FORMAT_VERSION, Bits, Share
from l1gnn.settings import Options, Settings

MAX_WIDTH, MAX_STEPS = 1_024, 2_000
Place = Annotated[int, Limits(ge=0)]
GRAPHS = ("radius_graph", "knn_graph", "all_sets")


class Step(Settings):
    """`inputs` are earlier steps. The result has a row for each event, node, or link of the graph
    that step `rows` makes. Step 0 is the model's input."""

    op: Literal[
        "input", "dense", "relu", "function", "quantize", "coordinates", "scale", "columns",
        "concat", "add", "sub", "mul", "radius_graph", "knn_graph", "all_sets", "fetch",
        "max", "sum", "mean",
    ]  # fmt: skip
    layer: str
    inputs: tuple[Place, ...] = ()
    rows: Literal["nodes", "event"] | Place
    width: int = Limits(ge=1, le=MAX_WIDTH)
    options: dict[str, Any] = Limits(default_factory=dict)
    bits: Bits | None = None
    weight_bits: Bits | None = None
    index_bits: Bits | None = None  # of a function's table
    gains: tuple[Annotated[int, Limits(ge=-60, le=60)], ...] = ()  # see `qnn.Balanced`


class Output(Settings):
    name: str
    step: Place
    is_flat: bool = False  # the float model gives it without an axis of columns


class LayerSettings(Settings):
    weight_bits: Bits | None = None
    activation_bits: Bits | None = None
    sparsity: Share | None = None


class Quantization(Options):
    """`layers` has exceptions to the first three, by the name of a layer."""

    weight_bits: Bits
    activation_bits: Bits | None
    sparsity: Share
    output_bits: Bits
    coordinate_bits: Bits | None
    layers: dict[str, LayerSettings]

    def of(self, layer: str) -> "Quantization":
        own = self.layers.get(layer, LayerSettings())
        return self.model_copy(update=own.model_dump(exclude_none=True))


class CustomConfig(Settings):
    format_version: int = FORMAT_VERSION
    model: Literal["custom"] = "custom"
    inputs: Inputs
    steps: tuple[Step, ...] = Limits(min_length=1, max_length=MAX_STEPS)
    outputs: tuple[Output, ...] = Limits(min_length=1)
    returns: Literal["tensor", "tuple", "dict"]
    threshold_exponent: int = Limits(default=-12, ge=-60, le=60)
    quantization: Quantization | None = None
