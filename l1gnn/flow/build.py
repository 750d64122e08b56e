"""From a written design to its report: co-simulation and synthesis, side by side."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from qonnx.custom_op.registry import getCustomOp

from l1gnn.design import Design
from l1gnn.flow.engine import Engine
from l1gnn.flow.verify import verify
from l1gnn.folder import add_files
from l1gnn.ops import RadiusGraph
from l1gnn.reference import Reference, read_qonnx
from l1gnn.report.figures import Capacity, GraphFigures, Layer, Report, Resources, Usage
from l1gnn.report.page import write_report
from l1gnn.tools.netlist import Synthesis
from l1gnn.tools.programs import tool
from l1gnn.tools.yosys import synthesise


def build(
    folder: Path, data: Sequence[Path], brevitas: Engine | None = None, inputs_sha256: str = ""
) -> Report:
    """Verify and synthesise the design in `folder`, and write its report there."""
    design = Design.read(folder)
    graph = _graph_figures(Reference(read_qonnx(folder / "model.onnx")), data)
    with ThreadPoolExecutor() as pool:
        synthesising = pool.submit(synthesise, folder / "rtl", design.top)
        verification, synthesis = verify(folder, data, brevitas), synthesising.result()
    source = (
        f"the RTL, synthesised by {tool('yosys').version} for UltraScale+; not placed or routed"
    )
    report = Report(
        model=design.name,
        part=design.target.part,
        clock_mhz=design.target.clock_mhz,
        capacity=Capacity(nodes=design.capacity, lanes=design.lanes, beats=design.beats),
        latency_cycles=verification.latency_cycles,
        interval_cycles=verification.interval_cycles,
        scheduled_latency_cycles=design.latency_cycles,
        timing_source=f"the RTL, simulated by {' '.join(tool('verilator').version.split()[:2])}",
        logic_levels=synthesis.total.logic_levels,
        longest_carry_chain_bits=synthesis.longest_carry_chain_bits,
        largest_fan_out=synthesis.largest_fan_out,
        resources=Resources.model_validate({**synthesis.total.resources, "source": source}),
        budget=design.target.budget,
        layers=_layers(design, synthesis),
        graph=graph,
        node_fields=list(design.node_fields),
        result_fields=list(design.result_fields),
        verification=verification,
        data=[path.name for path in data],
        inputs_sha256=inputs_sha256,
    )
    add_files(folder, {n: (folder / n).read_bytes() for n in write_report(report, folder)})
    return report


def _layers(design: Design, synthesis: Synthesis) -> list[Layer]:
    """A layer's figures include the delay lines in front of its stages."""
    layers = []
    for name in dict.fromkeys(stage.layer for stage in design.stages):
        stages = [stage for stage in design.stages if stage.layer == name]
        timed = [stage for stage in stages if stage.latency]
        costs = [synthesis.stages[each.name] for each in stages if each.name in synthesis.stages]
        if timed:
            used = sum((Counter(cost.resources) for cost in costs), Counter[str]())
            first = min(stage.start for stage in timed)
            last = max(stage.start + stage.latency for stage in timed)
            layer = Layer(
                name=name,
                first_clock=first,
                last_clock=last,
                latency_cycles=last - first,
                interval_cycles=design.beats,
                logic_levels=max(cost.logic_levels for cost in costs),
                resources=Usage.model_validate(dict(used)),
            )
            layers.append(layer)
    return sorted(layers, key=lambda layer: (layer.first_clock, layer.last_clock))


def _graph_figures(reference: Reference, data: Sequence[Path]) -> GraphFigures:
    """How many edges of the uncapped radius graph the search keeps, in the data's first chunk."""
    if not (node := reference.node("RadiusGraph")):
        others = reference.framing.capacity - 1
        return GraphFigures(search="complete", neighbours=others)
    radius, search, neighbours = map(getCustomOp(node).get_nodeattr, RadiusGraph.attributes)
    events = true_edges = kept_edges = 0
    if frames := next(reference.framing.read(data), None):
        events = len(frames)
        names = [*node.input, *node.output]
        tensors = reference.tensors(frames, np.zeros(events, np.float32), names)
        for positions, valid, kept in zip(*map(tensors.__getitem__, names), strict=True):
            uncapped = RadiusGraph.compute(
                positions[None],
                valid[None],
                radius=radius,
                search="all_pairs",
                neighbours=len(valid),
            )
            true_edges += int((uncapped[..., 1:] >= 0).sum())
            kept_edges += int((kept[..., 1:] >= 0).sum())
    return GraphFigures(
        search=search,
        neighbours=neighbours,
        events=events,
        true_edges=true_edges,
        kept_edges=kept_edges,
    )
