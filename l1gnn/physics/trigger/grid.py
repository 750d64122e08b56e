"""The figures of a scan over graph radius and latent size, and the working points among them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from l1gnn.data.recipes import signal_point
from l1gnn.physics.trigger.figures import Measured, WorkingPoint

FORMAT_VERSION = 1
_PAPERS_FIT = {"n_estimators": 1500, "learning_rate": 0.01, "max_depth": 6, "loss": "squared_error"}


class GridPoint(BaseModel):
    """One float training, against minimum bias."""

    format_version: int = FORMAT_VERSION
    radius_mm: float
    latent: int
    seed: int
    at_rejection: WorkingPoint
    auc: dict[str, Measured]


class Choice(BaseModel):
    radius_mm: float
    latent: int
    seed: int  # the best there
    predicted_efficiency: float

    @property
    def file_name(self) -> str:
        return f"{self.radius_mm:g}mm-latent{self.latent}-seed{self.seed}.yaml"


class GridScan(BaseModel):
    """`working_points` has one for each mass, for each lifetime, and for all signals together."""

    format_version: int = FORMAT_VERSION
    rejection: float
    points: list[GridPoint]
    working_points: dict[str, Choice]
    median_edges: dict[str, float]


def choose_working_points(points: Sequence[GridPoint]) -> dict[str, Choice]:
    """As the paper does: where gradient-boosted trees predict a group's highest efficiency."""
    masses, lifetimes = defaultdict(list), defaultdict(list)
    for name in points[0].auc:
        if signal := signal_point(name):
            masses[f"{signal[0]:g} GeV"].append(name)
            lifetimes[f"{signal[1]:g} cm"].append(name)
    groups = masses | lifetimes | {"all": list(points[0].auc)}
    return {group: _best(points, names) for group, names in groups.items()}


def _best(points: Sequence[GridPoint], signals: Sequence[str]) -> Choice:
    from sklearn.ensemble import GradientBoostingRegressor  # a second that workers need not spend

    places = [(point.radius_mm, point.latent) for point in points]
    # The squared error has the same minimum for the group's mean as for its members, in less time.
    means = [np.mean([p.at_rejection.efficiencies[name].value for name in signals]) for p in points]
    rows = places * 2, means * 2  # scikit-learn refuses a single row
    predicted = GradientBoostingRegressor(**_PAPERS_FIT, random_state=0).fit(*rows).predict(places)
    radius_mm, latent = places[predicted.argmax()]
    there = [row for row, place in enumerate(places) if place == (radius_mm, latent)]
    seed = points[max(there, key=lambda row: means[row])].seed
    return Choice(
        radius_mm=radius_mm, latent=latent, seed=seed, predicted_efficiency=predicted.max()
    )
