"""A network as typed tensor operations: what the passes rewrite and the lowering reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from l1gnn.fixed import Field

Array = NDArray[np.float64]
ENDS = ("source", "target")
# Where a row comes from: an end of its edge, one member of its triplet, the edge between two
# members, or its event.
End = str | tuple[int, ...]
FROM_EVENT = "event"


class Domain(Enum):
    """What a tensor has one row for."""

    ARRIVALS = "unsorted nodes"
    NODES = "nodes"
    EDGES = "edges"
    TRIPLETS = "triplets"
    EVENT = "event"

    @property
    def rank(self) -> int:
        """How many axes its QONNX tensors have."""
        return {Domain.EVENT: 2, Domain.EDGES: 4, Domain.TRIPLETS: 4}.get(self, 3)


class Combine(Enum):
    """How many rows become one."""

    SUM = "sum"
    MAX = "max"
    BEST = "best"  # the whole row that is largest, column by column


class Rounding(Enum):
    FLOOR = "FLOOR"
    CEIL = "CEIL"
    HALF_EVEN = "HALF_EVEN"


@dataclass(frozen=True, eq=False, kw_only=True)
class Tensor:
    """An operation's result. `label` names the QONNX tensor that it equals on every valid row."""

    label: str | None
    layer: str
    domain: Domain
    width: int
    inputs: tuple["Tensor", ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Port(Tensor):
    fields: tuple[Field, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Tensor):
    """`sum(input @ weight) + bias`, with a weight matrix for each input."""

    weights: tuple[Array, ...]
    bias: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Relu(Tensor):
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class Requantize(Tensor):
    """Round each column to steps of `2**exponent`, then clip the codes if there are bounds."""

    exponents: tuple[int, ...]
    rounding: Rounding
    codes: tuple[int, int] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Product(Tensor):
    exponent: int | None = None  # of the steps that it is rounded down to


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup(Tensor):
    exponent: int
    entries: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Sorted(Tensor):
    keys: tuple[int, ...]
    descending: tuple[bool, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class BestOf(Tensor):
    """The best of the groups of `width` columns."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Places(Tensor):
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class Graph(Tensor):
    """Which of each node's slots hold an edge or a triplet; by itself, all that there can be."""

    slots: int


@dataclass(frozen=True, eq=False, kw_only=True)
class RadiusGraph(Graph):
    """Input: positions. Slot 0 is a self-loop."""

    radius: float
    search: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Gather(Tensor):
    """Inputs: the rows to fetch, and the graph unless they go to nodes."""

    end: End


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduce(Tensor):
    """Up to `terms` rows become one. Inputs: the rows, and the graph unless they are nodes'."""

    combine: Combine
    terms: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Mean(Reduce):
    combine: Combine = Combine.SUM
    divisor: int
    exponent: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Greater(Tensor):
    pass


@dataclass(frozen=True)
class Network:
    """Events of up to `capacity` nodes and a threshold in; a score, a decision and more out."""

    capacity: int
    nodes: Port
    threshold: Port
    outputs: tuple[Tensor, ...]
    output_names: tuple[str, ...]

    def __iter__(self) -> Iterator[Tensor]:
        """Every tensor that an output needs, each after its inputs."""
        seen: set[Tensor] = set()
        stack = [(tensor, False) for tensor in reversed(self.outputs)]
        while stack:
            tensor, inputs_done = stack.pop()
            if inputs_done:
                yield tensor
            elif tensor not in seen:
                seen.add(tensor)
                stack += [(tensor, True), *((each, False) for each in reversed(tensor.inputs))]

    def rewrite(self, rule: Callable[[Tensor], Tensor]) -> "Network":
        """Apply `rule` to each tensor, after it has been applied to that tensor's inputs."""
        new: dict[Tensor, Tensor] = {}
        for tensor in self:
            inputs = tuple(new[each] for each in tensor.inputs)
            new[tensor] = rule(replace(tensor, inputs=inputs) if inputs else tensor)
        return replace(self, outputs=tuple(new[output] for output in self.outputs))


def linear(
    terms: list[tuple[Tensor, Array]], bias: Array | float, *, layer: str, label: str | None = None
) -> Linear:
    """A `Linear` over `(input, weight)` terms; those of one input are added together."""
    merged: dict[Tensor, Array] = {}
    for source, weight in terms:
        merged[source] = merged.get(source, 0) + weight
    width = terms[0][1].shape[1]
    return Linear(
        label=label,
        layer=layer,
        domain=terms[0][0].domain,
        width=width,
        inputs=tuple(merged),
        weights=tuple(merged.values()),
        bias=np.zeros(width) + bias,
    )


def lowest_bits(values: Array) -> NDArray[np.float64]:
    """The exponent of each value's lowest set bit; infinity for zero."""
    mantissa, exponent = np.frexp(values)
    digits = np.abs(mantissa * 2.0**53).astype(np.int64)
    with np.errstate(divide="ignore"):
        return np.where(digits == 0, np.inf, np.log2(digits & -digits) + exponent - 53)
