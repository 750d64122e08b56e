"""`l1gnn estimate`: a model's latency and size in seconds, without simulation or synthesis."""

from pathlib import Path

from pydantic import BaseModel

from l1gnn.backend.budget import Excess, Figures
from l1gnn.backend.convert import convert
from l1gnn.flow.model_files import ModelFile, target_for
from l1gnn.reference import read_qonnx
from l1gnn.settings import Budget, Target


class Estimate(BaseModel):
    """Latency and interval are the schedule's, and exact. Resources are estimated."""

    lanes: int
    figures: Figures
    layers: dict[str, Figures]
    budget: Budget
    over_budget: dict[str, Excess]


def estimate(model: str | Path, *, target: Target | str | Path | None = None) -> Estimate:
    """The figures of the design that `synth` would build for this target."""
    found, target = ModelFile.find(model), target_for(model, target)
    plan = convert(read_qonnx(found.qonnx()), Path(), found.path.stem, target).firmware.plan
    return Estimate(
        lanes=plan.lanes,
        figures=plan.figures,
        layers=plan.layers,
        budget=target.budget,
        over_budget=plan.over(target.budget),
    )
