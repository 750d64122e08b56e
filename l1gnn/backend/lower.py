"""From a network's tensors to a circuit of kernels and movers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from l1gnn.backend import network as net
from l1gnn.backend.blocks import Blocks, Column
from l1gnn.backend.circuit import Block
from l1gnn.backend.kernel import Kernel, Value, literal
from l1gnn.backend.labels import label_nets
from l1gnn.backend.network import Domain, Rounding, lowest_bits
from l1gnn.backend.reduce import best_of, lower_reduce
from l1gnn.backend.shift_add import multiply_matrix
from l1gnn.backend.structure import Structure
from l1gnn.errors import L1gnnError
from l1gnn.fixed import Field


@dataclass(frozen=True)
class Circuit:
    """Every block, and the fields of the result port."""

    blocks: tuple[Block, ...]
    result: tuple[Field, ...]


def lower(network: net.Network, lanes: int) -> Circuit:
    return _Lowering(network, lanes).run()


class _Lowering:
    def __init__(self, network: net.Network, lanes: int) -> None:
        self.network = network
        self.blocks = Blocks(lanes, network.capacity // lanes)
        self.structure = Structure(self.blocks, network.nodes.fields, network.threshold.fields[0])
        self.ports = {network.threshold: self.structure.threshold}
        is_sorted = network.nodes.domain is Domain.ARRIVALS
        self.ports[network.nodes] = (
            self.structure.arrivals if is_sorted else self.structure.buffer("input")
        )
        self.columns: dict[net.Tensor, list[Column]] = {}

    def run(self) -> Circuit:
        # Until the nodes are sorted, there is no mask for a graph or a reduction to read.
        tensors = [t for t in self.network if t.domain is Domain.ARRIVALS]
        tensors += [t for t in self.network if isinstance(t, net.Sorted)]
        for order, tensor in enumerate(dict.fromkeys([*tensors, *self.network])):
            self.columns[tensor] = self._lower(
                tensor, *(self.columns[each] for each in tensor.inputs)
            )
            label_nets(tensor, self.columns[tensor], order)
        outputs = [self.columns[output][0] for output in self.network.outputs]
        if outputs[0].value.net.is_constant:
            raise L1gnnError("The model's score is the same for every event; train it again.")
        kernel = self.blocks.kernel(self.network.outputs[1].layer, Domain.EVENT, outputs)
        values = [kernel.plain(self.blocks.bring(kernel, output)) for output in outputs]
        nets = [value.net for value in values]
        self.structure.result_out([n if n.block else kernel.resize(n, n.low, n.high) for n in nets])
        fields = [
            Field(name, value.net.bits, value.net.signed, value.exponent)
            for name, value in zip(self.network.output_names, values, strict=True)
        ]
        return Circuit(tuple(self.blocks.all), tuple(fields))

    def _lower(self, tensor: net.Tensor, *inputs: list[Column]) -> list[Column]:
        columns = list(chain(*inputs))
        match tensor:
            case net.Port():
                return self.ports[tensor]
            case net.Sorted(keys=keys, descending=descending):
                return self.structure.sort(tensor.layer, columns, keys, descending)
            case net.Places():
                return [self.structure.places]
            case net.Graph():
                return [self.structure.graph(tensor, columns)]
            case net.Gather(end=end):
                rows = self.blocks.settled(tensor.layer, tensor.inputs[0].domain, inputs[0])
                return [column.seen_from(end) for column in rows]
            case net.Linear():
                return self._linear(tensor, columns)
            case net.Reduce():
                present = inputs[1][0] if len(inputs) > 1 else self.structure.valid
                return lower_reduce(self.blocks, tensor, inputs[0], present)
        kernel = self.blocks.kernel(tensor.layer, tensor.domain, columns)
        if isinstance(tensor, net.BestOf):
            values = [self.blocks.bring(kernel, column) for column in columns]
            groups = [values[n : n + tensor.width] for n in range(0, len(values), tensor.width)]
            return list(map(Column, best_of(kernel, groups)))
        return [
            Column(
                _elementwise(kernel, tensor, index, *(self.blocks.bring(kernel, c) for c in row))
            )
            for index, row in enumerate(zip(*inputs, strict=True))
        ]

    def _linear(self, tensor: net.Linear, columns: list[Column]) -> list[Column]:
        weights, bias = np.concatenate(tensor.weights), tensor.bias
        for row, column in enumerate(columns):
            if column.value.net.is_constant:
                number = column.value.net.low * column.value.scale
                bias, weights[row] = bias + number * weights[row], 0
        used = np.flatnonzero(weights.any(axis=1))
        columns, weights = [columns[row] for row in used], weights[used]
        if not columns:
            return [Column(literal(offset)) for offset in bias]
        if (
            not bias.any()
            and np.all(np.count_nonzero(weights, axis=0) == 1)
            and _are_shifts(weights)
        ):
            return [_rescaled(columns, weight) for weight in weights.T]
        kernel = self.blocks.kernel(tensor.layer, tensor.domain, columns)
        products = multiply_matrix(kernel, [self.blocks.bring(kernel, c) for c in columns], weights)
        pairs = zip(products, bias, strict=True)
        return [Column(kernel.add(product, literal(offset))) for product, offset in pairs]


def _are_shifts(weights: net.Array) -> bool:
    return bool(np.all(np.abs(np.frexp(weights[weights != 0])[0]) == 0.5))


def _rescaled(columns: Sequence[Column], weights: net.Array) -> Column:
    """The one column that `weights` picks, times its power of two: this needs no kernel."""
    row: int = np.flatnonzero(weights).item()
    value = columns[row].value.scaled(int(lowest_bits(weights[row])))
    return replace(columns[row], value=-value if weights[row] < 0 else value)


def _elementwise(kernel: Kernel, tensor: net.Tensor, index: int, *values: Value) -> Value:
    match tensor:
        case net.Relu():
            value = kernel.plain(values[0])
            return replace(value, net=kernel.clip(value.net, 0, max(value.net.high, 0)))
        case net.Requantize(exponents=exponents, rounding=rounding, codes=codes):
            value = kernel.round(values[0], exponents[index], rounding)
            if codes is None:
                return value
            return Value(
                kernel.clip(kernel.floor(value, exponents[index]), *codes), exponents[index]
            )
        case net.Lookup(exponent=exponent, entries=entries):
            place = kernel.clip(kernel.floor(values[0], exponent), 0, len(entries) - 1)
            finest = int(lowest_bits(entries).min()) if entries.any() else 0
            return Value(
                kernel.table(place, lambda code: int(entries[code] * 2.0**-finest)), finest
            )
        case net.Product(exponent=step):
            product = kernel.multiply(*values)
            return product if step is None else kernel.round(product, step, Rounding.FLOOR)
        case net.Greater():
            return kernel.greater(*values)
    raise TypeError(f"{type(tensor).__name__} has no lowering.")
