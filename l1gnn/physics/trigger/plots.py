"""The plots of `l1gnn evaluate` for a model on tracks: a panel for each mass."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from l1gnn.data.recipes import signal_point
from l1gnn.files import replacing
from l1gnn.physics.trigger.counts import CUTS
from l1gnn.physics.trigger.figures import AtRate, Separation
from l1gnn.physics.trigger.rates import COLLISION_RATE_KHZ

PLOTS = ("roc.png", "rates.png", "scores.png", "efficiencies.png")
Labels = dict[str, str]  # for each signal of a panel


def write_plots(folder: Path, title: str, found: AtRate, minimum_bias: Separation) -> None:
    panels = _panels(found.auc) or {"": {}}
    for name in PLOTS:
        figure = Figure((1 + 4 * len(panels), 4.2), dpi=130, layout="constrained")
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (heading, labels) in zip(row, panels.items(), strict=True):
            if name == "scores.png":
                _scores(axes, labels, found, minimum_bias)
            else:
                {"roc.png": _roc, "rates.png": _rates}.get(name, _efficiencies)(axes, labels, found)
            axes.set_title(heading, fontsize=10)
            axes.label_outer()
            if axes.get_legend_handles_labels()[0]:
                axes.legend(frameon=False, fontsize=7)
        figure.suptitle(title[:100], parse_math=False, fontsize=10)
        with replacing(folder / name) as scratch:
            figure.savefig(scratch)


def _panels(names: Iterable[str]) -> dict[str, Labels]:
    panels: dict[str, Labels] = defaultdict(dict)
    for name in names:
        if point := signal_point(name):
            panels[f"{point[0]:g} GeV"][name] = f"{point[1]:g} cm"
        else:  # matplotlib would take dollars for a formula, and hide a name after an underscore
            panels["Other files"][name] = " " + name.replace("$", r"\$")[:40]
    return panels


def _roc(axes: Axes, labels: Labels, found: AtRate) -> None:
    accepted = np.divide(found.roc.rates_khz, COLLISION_RATE_KHZ)
    for name, label in labels.items():
        axes.plot(
            accepted,
            found.roc.efficiencies[name],
            label=f"{label}, AUC {found.auc[name].value:.3f}",
        )
    axes.axvline(1e-3, color="grey", lw=0.8)
    axes.set_xscale("log", nonpositive="mask")
    axes.set(xlabel="Minimum bias accepted", ylabel="Signal efficiency", ylim=(0, 1))


def _rates(axes: Axes, labels: Labels, found: AtRate) -> None:
    styles = dict(zip(("score", *CUTS), ("-", "o", "x"), strict=True))
    for column, curve in found.rate_curves.items():
        for colour, (name, label) in enumerate(labels.items()):
            shown = label if column == "score" else None
            line = curve.efficiencies[name], curve.rates_khz, f"C{colour % 10}{styles[column]}"
            axes.plot(*line, markersize=2.5, mew=0.6, label=shown)
    for column, description in CUTS.items():
        axes.plot([], f"k{styles[column]}", markersize=2.5, mew=0.6, label=description)
    axes.axhline(found.requested_khz, color="grey", lw=0.8)
    axes.set_yscale("log", nonpositive="mask")
    axes.set(xlabel="Signal efficiency", ylabel="Rate [kHz]", xlim=(0, 1))


def _scores(axes: Axes, labels: Labels, found: AtRate, separation: Separation) -> None:
    background = separation.background_scores
    top = max(np.quantile(x, 0.99) for x in (background, *separation.signals.values()))
    bins = np.linspace(0, max(top, 1.2 * found.network.threshold) or 1, 60)

    def shares(scores: np.ndarray) -> np.ndarray:
        return np.asarray(np.histogram(np.minimum(scores, bins[-1]), bins)[0] / len(scores))

    axes.stairs(shares(background), bins, fill=True, color="#d5d9de", label="minimum bias")
    for name, label in labels.items():
        axes.stairs(shares(separation.signals[name]), bins, label=label)
    axes.axvline(found.network.threshold, color="grey", lw=0.8)
    axes.set(xlabel="Score; the last bin has all above", ylabel="Share of events", yscale="log")


def _efficiencies(axes: Axes, labels: Labels, found: AtRate) -> None:
    methods = {"network": found.network} | {
        f"{point.threshold + 1:g} {CUTS[name]}": point
        for name, point in found.counting_cuts.items()
    }
    for method, point in methods.items():
        each = [point.efficiencies[name] for name in labels]
        values, errors = [x.value for x in each], [x.error for x in each]
        axes.errorbar(
            range(len(each)), values, errors, fmt="o", ms=4, label=f"{method}: {point.rate}"
        )
    axes.set_xticks(range(len(labels)), labels.values(), fontsize=8)
    axes.set(ylabel=f"Efficiency within {found.requested_khz:g} kHz", ylim=(0, 1.15))
