"""`l1gnn estimate`: a model's latency and size in seconds, without simulation or synthesis."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from l1gnn.backend.convert import convert
from l1gnn.backend.cost import resources
from l1gnn.backend.stream_graph import Stage
from l1gnn.flow.model_files import ModelFile
from l1gnn.reference import read_qonnx
from l1gnn.settings import Budget, Target
from l1gnn.target import read_target

Figures = dict[str, float]  # by the names of a budget's limits


class Excess(BaseModel):
    """A figure over its limit, and the layer that takes the most of it."""

    figure: float
    limit: int
    layer: str | None


class Estimate(BaseModel):
    """Latency and interval are the schedule's, and exact. Resources are estimated."""

    lanes: int
    figures: Figures
    layers: dict[str, Figures]
    budget: Budget
    over_budget: dict[str, Excess]


def estimate(model: str | Path, *, target: Target | str | Path | None = None) -> Estimate:
    """The figures of the design that `synth` would build for this target."""
    found = ModelFile.find(model)
    target = target if isinstance(target, Target) else read_target(target or "vu13p")
    firmware = convert(read_qonnx(found.qonnx()), Path(), found.path.stem, target).firmware
    design, stages = firmware.design, defaultdict(list)
    for stage in sorted(firmware.graph.stages, key=lambda stage: stage.start):
        stages[stage.block.layer].append(stage)
    layers = {
        name: _figures(own) for name, own in stages.items() if any(s.work.latency for s in own)
    }
    figures: Figures = {"latency_cycles": design.latency_cycles, "interval_cycles": design.beats}
    figures |= resources(firmware.graph.stages)
    over_budget = {}
    for name, figure in figures.items():
        if figure > (limit := getattr(target.budget, name)):
            shares = Counter({layer: own[name] for layer, own in layers.items() if name in own})
            layer = shares.most_common(1)[0][0] if shares else None
            over_budget[name] = Excess(figure=figure, limit=limit, layer=layer)
    return Estimate(
        lanes=design.lanes,
        figures=figures,
        layers=layers,
        budget=target.budget,
        over_budget=over_budget,
    )


def _figures(stages: Sequence[Stage]) -> Figures:
    timed = [stage for stage in stages if stage.work.latency]
    clocks = max(stage.start + stage.work.latency for stage in timed) - timed[0].start
    return {"latency_cycles": clocks, **resources(stages)}
