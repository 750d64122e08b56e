"""From a network's outputs to the result port, and the fields that it then has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from l1gnn.backend import primitives
from l1gnn.backend.blocks import Blocks, Column
from l1gnn.backend.circuit import Net
from l1gnn.backend.kernel import Kernel
from l1gnn.backend.network import Domain, Network, Tensor
from l1gnn.backend.structure import Structure
from l1gnn.design import RowFields, whole_bytes
from l1gnn.errors import L1gnnError
from l1gnn.fixed import Field

_MAX_BEAT_BITS = 4088  # with its flags, a beat must fit a stream of Vitis HLS

Named = list[tuple[str, Column]]


@dataclass(frozen=True)
class Result:
    """The event's fields, and above them those of each kind of row."""

    event: tuple[Field, ...]
    rows: tuple[RowFields, ...]


def lower_result(
    structure: Structure, network: Network, columns: Mapping[Tensor, list[Column]]
) -> Result:
    blocks, by_domain = structure.blocks, dict[Domain, Named]()
    for name, output in zip(network.output_names, network.outputs, strict=True):
        by_domain.setdefault(output.domain, []).extend((name, c) for c in columns[output])
    for named in by_domain.values():
        deciding = named[:1] if network.threshold and named[0][0] == "score" else named
        if all(column.value.net.is_constant for _, column in deciding):
            raise L1gnnError(
                f"The model's {named[0][0]} is the same for every event; train it again."
            )
    event, fields = _event(blocks, network, by_domain.pop(Domain.EVENT, []))
    beat, rows = _beat(blocks, by_domain)
    if (bits := sum(net.bits for net in event + beat)) > _MAX_BEAT_BITS:
        raise L1gnnError(
            f"The outputs have {bits:,} bits in a beat, and {_MAX_BEAT_BITS:,} is the most; give "
            "them fewer columns or bits."
        )
    beats, nets = blocks.beats if beat else 1, event + beat
    if event and beat:
        event_w = sum(net.bits for net in event)
        trailer = primitives.Trailer(beats, bits - event_w, event_w)
        joined = blocks.mover("output", "trailer", Domain.EVENT, [beat, event], lambda _: trailer)
        nets = [joined.output(0, (1 << bits) - 1, "beat")]
    port = primitives.ResultOut(bits, whole_bytes(bits), beats)
    blocks.mover("output", "port", Domain.EVENT, [nets, structure.status], lambda _: port)
    return Result(fields, rows)


def _event(blocks: Blocks, network: Network, named: Named) -> tuple[list[Net], tuple[Field, ...]]:
    if not named:
        return [], ()
    layer = network.outputs[1].layer if network.threshold else "output"
    return _packed(blocks.kernel(layer, Domain.EVENT, [c for _, c in named]), named, 0)


def _beat(
    blocks: Blocks, by_domain: Mapping[Domain, Named]
) -> tuple[list[Net], tuple[RowFields, ...]]:
    """All of a beat's rows, side by side in one."""
    operands = [column for named in by_domain.values() for _, column in named]
    kernel, nets, rows = blocks.kernel("output", Domain.NODES, operands, rows=1), [], []
    for domain, named in by_domain.items():
        for row in range(blocks.rows(domain)):
            row_nets, fields = _packed(kernel, named, row)
            nets += row_nets
        rows.append(RowFields(rows=domain.name, slots=domain.slots, fields=fields))
    return nets, tuple(rows)


def _packed(kernel: Kernel, named: Named, row: int) -> tuple[list[Net], tuple[Field, ...]]:
    nets, fields = [], []
    for name, column in named:
        value = kernel.plain(replace(column.value, net=kernel.take(column.value.net, row)))
        net = (
            value.net
            if value.net.block
            else kernel.resize(value.net, value.net.low, value.net.high)
        )
        nets.append(net)
        fields.append(Field(name, net.bits, net.signed, value.exponent))
    return nets, tuple(fields)
