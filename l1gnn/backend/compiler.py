"""Lanes and clocks for a network, and the description of the design that results."""

from dataclasses import dataclass

import numpy as np

from l1gnn.backend.cost import resources
from l1gnn.backend.lower import lower
from l1gnn.backend.network import Linear, Network, RadiusGraph, Sorted
from l1gnn.backend.primitives import Primitive
from l1gnn.backend.stream_graph import StreamGraph, build_stream_graph
from l1gnn.design import Design, Geometry, Probe, StageInfo
from l1gnn.errors import L1gnnError
from l1gnn.settings import MAX_LANES, Target

_MIN_BEATS = 2


@dataclass(frozen=True)
class Firmware:
    """A compiled model, ready for the writers."""

    graph: StreamGraph
    design: Design


def schedule(network: Network, name: str, target: Target) -> Firmware:
    """Lower a network onto lanes and clocks."""
    lanes, graph = _fitted(network, target)
    writers = {stream: stage.name for stage in graph.stages for stream in stage.outputs}
    design = Design(
        name=name,
        target=target,
        lanes=lanes,
        beats=network.capacity // lanes,
        latency_cycles=graph.latency,
        node_fields=network.nodes.fields,
        threshold_field=network.threshold.fields[0],
        result_fields=graph.result,
        stages=tuple(
            StageInfo(
                name=stage.name,
                layer=stage.block.layer,
                kind=stage.work.kind if isinstance(stage.work, Primitive) else "map",
                start=stage.start,
                latency=stage.work.latency,
                sources=tuple(writers[stream] for stream in stage.inputs),
            )
            for stage in graph.stages
        ),
        probes=_probes(graph),
        geometry=_geometry(network),
    )
    return Firmware(graph, design)


def _fitted(network: Network, target: Target) -> tuple[int, StreamGraph]:
    """The fewest lanes that keep the interval; more if those then meet the latency, and fit."""
    budget, choices = target.budget, _lane_choices(network.capacity, target)
    designs = ((n, build_stream_graph(lower(network, n), budget.logic_levels)) for n in choices)
    if (fewest := next(designs))[1].latency > budget.latency_cycles:
        for lanes, graph in designs:
            if any(used > getattr(budget, name) for name, used in resources(graph.stages).items()):
                break
            if graph.latency <= budget.latency_cycles:
                return lanes, graph
    return fewest


def _lane_choices(capacity: int, target: Target) -> list[int]:
    """The lanes asked for, or all that keep the interval, or else the most there can be."""
    possible = [
        n for n in range(1, MAX_LANES + 1) if capacity % n == 0 and capacity >= n * _MIN_BEATS
    ]
    if target.lanes is None and possible:
        fast_enough = [n for n in possible if capacity <= n * target.budget.interval_cycles]
        return fast_enough or possible[-1:]
    if target.lanes is None or target.lanes not in possible:
        raise L1gnnError(
            f"A capacity of {capacity} nodes cannot have {target.lanes or 'any'} lanes: they must "
            f"divide it into {_MIN_BEATS} beats or more, as these do: {possible}."
        )
    return [target.lanes]


def _probes(graph: StreamGraph) -> tuple[Probe, ...]:
    probes = [
        Probe(
            stream=stream.name,
            rows=stream.rows,
            row_bits=stream.row_bits,
            offset=offset,
            bits=net.bits,
            signed=net.signed,
            expected=net.probe,
        )
        for stream in graph.streams
        for net, offset in stream.offsets
        if net.probe
    ]
    once = {probe.expected: probe for probe in reversed(probes)}
    return tuple(sorted(once.values(), key=lambda probe: probe.expected.order))


def _geometry(network: Network) -> Geometry | None:
    """None unless the coordinates are input fields of one step, which a test can then set."""
    for graph in network:
        match graph:
            case RadiusGraph(inputs=(Linear(inputs=(Sorted(inputs=(port,)),), weights=(picks,)),)):
                columns = picks.argmax(axis=0).tolist()
                if port is network.nodes and np.array_equal(picks, np.eye(len(picks))[:, columns]):
                    step, *others = {network.nodes.fields[column].step for column in columns}
                    limit = int((graph.radius / step) ** 2)
                    return None if others else Geometry(columns=columns, limit=limit)
    return None
