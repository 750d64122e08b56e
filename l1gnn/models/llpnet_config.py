"""LLPNet's config: its graph, its network and how it is trained."""

import math
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from l1gnn.models.settings import ANY_CASE, FORMAT_VERSION, Bits, Descent, Seed, Share, Width
from l1gnn.settings import Selection, Settings

_LINEAR_LAYERS = 8


def _power_of_two(value: float) -> float:
    if value <= 0 or math.frexp(value)[0] != 0.5:
        raise ValueError(f"must be a power of two, such as 0.5, 1 or 64, not {value:g}")
    return value


PowerOfTwo = Annotated[float, AfterValidator(_power_of_two)]
T = TypeVar("T")
# One value for all linear layers, or one for each in turn.
PerLayer = Annotated[
    tuple[T, ...],
    BeforeValidator(
        lambda given: given if isinstance(given, list | tuple) else [given] * _LINEAR_LAYERS
    ),
    Field(min_length=_LINEAR_LAYERS, max_length=_LINEAR_LAYERS),
]


class Graph(Settings):
    """Which tracks are connected. A window has half of its `neighbours` on either side."""

    radius_mm: float = Field(default=0.9, gt=0, le=15)
    search: Annotated[Literal["window", "all_pairs"], ANY_CASE] = "window"
    neighbours: int = Field(default=4, ge=1, le=255)

    def model_post_init(self, _: Any) -> None:
        if self.search == "window" and self.neighbours % 2:
            raise ValueError(f"a window needs an even number of neighbours, not {self.neighbours}")


class FeatureScales(Settings):
    """Each node feature is its track quantity (GeV, mm, radians) divided by this."""

    pt: PowerOfTwo = 2
    p: PowerOfTwo = 4
    d0: PowerOfTwo = 2
    x: PowerOfTwo = 32
    y: PowerOfTwo = 32
    z: PowerOfTwo = 128
    eta_outer: PowerOfTwo = 1
    phi_outer: PowerOfTwo = 2
    z0: PowerOfTwo = 64
    dt: PowerOfTwo = 64


class Network(Settings):
    """Four EdgeConv blocks. Each has two linear layers; the first is as wide as `hidden` says."""

    width: Width = 32
    latent: Width = 6
    hidden: tuple[Width, Width, Width, Width] | None = None
    feature_scales: FeatureScales = FeatureScales()


class Quantization(Settings):
    """Bit widths, and the training that follows the float epochs."""

    weight_bits: PerLayer[Bits] = (6, 4, 6, 6, 6, 4, 6, 6)
    activation_bits: PerLayer[Bits] = (6, 7, 9, 9, 6, 7, 9, 9)
    epochs: int = Field(default=10, ge=0)
    learning_rate: float = Field(default=1e-3, gt=0)


class Training(Descent):
    sparsity: PerLayer[Share] = (0.0,) * _LINEAR_LAYERS
    validation_fraction: float = Field(default=1 / 3, gt=0, lt=1)
    accepted_fraction: float = Field(default=0.01, gt=0, lt=1)
    seed: Seed = 0


class LLPNetConfig(Settings):
    """Everything that decides what `l1gnn train` makes of its data."""

    format_version: int = FORMAT_VERSION
    model: Annotated[Literal["llpnet"], ANY_CASE] = "llpnet"
    capacity: int = Field(default=216, ge=2, le=1024)
    selection: Selection = Selection()
    graph: Graph = Graph()
    network: Network = Network()
    training: Training = Training()
    quantization: Quantization | None = None
