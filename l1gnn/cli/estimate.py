"""What `l1gnn estimate` prints."""

from collections.abc import Iterator

from l1gnn.cli.table import table
from l1gnn.flow.estimate import Estimate
from l1gnn.report.text import LABELS, number


def estimate_lines(found: Estimate) -> Iterator[str]:
    yield f"Lanes: {found.lanes}. Clocks are from the schedule, and resources are estimated."
    figures = [*found.layers.items(), ("Design", found.figures), ("Budget", dict(found.budget))]
    rows = [
        (layer, *(number(own[name]) if name in own else "" for name in found.figures))
        for layer, own in figures
    ]
    yield from table(("Layer", *(LABELS[name] for name in found.figures)), rows)
    for name, excess in found.over_budget.items():
        most = f" Layer {excess.layer} takes the most."
        yield f"Over budget: {name} must be {number(excess.figure)}, not {excess.limit:,}.{most}"
