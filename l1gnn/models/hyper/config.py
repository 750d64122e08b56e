"""HyPER's config. The defaults are the paper's."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BeforeValidator, Field

from l1gnn.data.jets.options import JetReading
from l1gnn.models.settings import ANY_CASE, FORMAT_VERSION, Bits, Descent, OwnData, Seed, Share
from l1gnn.settings import Selection, Settings

T = TypeVar("T")
Depth = Annotated[int, Field(ge=1, le=5)]
Part = Literal["edges", "nodes", "hyperedges"]


class _Parts(Settings, Generic[T]):
    """For the layers on edges, for those on nodes and events, and for those on hyperedges."""

    edges: T
    nodes: T
    hyperedges: T


def _for_all_parts(given: Any) -> Any:
    return given if isinstance(given, dict | _Parts) else dict.fromkeys(_Parts.model_fields, given)


PartBits = Annotated[_Parts[Bits], BeforeValidator(_for_all_parts), Field(validate_default=True)]
PartDepths = Annotated[_Parts[Depth], BeforeValidator(_for_all_parts), Field(validate_default=True)]
PartShares = Annotated[_Parts[Share], BeforeValidator(_for_all_parts), Field(validate_default=True)]


class JetSelection(Selection):
    """The input fields hold jets out to |eta| = 3."""

    min_pt_gev: float = Field(default=25.0, ge=0)
    max_abs_eta: float = Field(default=2.5, gt=0, le=3)


class Network(Settings):
    """The paper's T, S and D, and the linear layers in each MLP."""

    steps: int = Field(default=3, ge=1, le=8)
    width: int = Field(default=64, ge=1, le=256)
    hyperedge_width: int = Field(default=128, ge=1, le=256)
    depth: PartDepths = 3  # type: ignore[assignment]
    jet_mass: bool = False
    hyperedge_pairs: bool = False


class Training(Descent):
    epochs: int = Field(default=100, ge=1)
    batch_events: int = Field(default=512, ge=1)
    learning_rate: float = Field(default=3e-4, gt=0)
    optimiser: Annotated[Literal["adam", "muon"], ANY_CASE] = "adam"
    alpha: float = Field(default=0.8, ge=0, le=1)
    choice_weight: float = Field(default=0.0, ge=0)
    dropout: Share = 0.01
    partial_events: bool = True
    augment: bool = True
    sparsity: PartShares = 0.0  # type: ignore[assignment]
    validation_fraction: float = Field(default=0.05, gt=0, lt=1)
    seed: Seed = 0


class Quantization(Settings):
    """Bit widths, and the training that follows the float epochs."""

    weight_bits: PartBits = 5  # type: ignore[assignment]
    activation_bits: PartBits = 7  # type: ignore[assignment]
    epochs: int = Field(default=10, ge=0)
    learning_rate: float = Field(default=3e-4, gt=0)


class Range(Settings):
    """Numbers for a scan to try."""

    low: float
    high: float
    log: bool = False

    def model_post_init(self, _: Any) -> None:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low below high, and above 0 if it is logarithmic")


Choices = Annotated[tuple[bool | int | float | str, ...], Field(min_length=1)]


class HyperConfig(Settings):
    """Everything that decides what `l1gnn train` and `l1gnn scan` make of their data."""

    format_version: int = FORMAT_VERSION
    model: Annotated[Literal["hyper"], ANY_CASE] = "hyper"
    capacity: int = Field(default=8, ge=6, le=12)
    selection: JetSelection = JetSelection()
    reading: JetReading = JetReading()
    data: OwnData = None
    network: Network = Network()
    training: Training = Training()
    quantization: Quantization | None = None
    scan: dict[str, Choices | Range] = Field(default_factory=dict)
