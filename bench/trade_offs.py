"""Remakes docs/trade-offs.md: each shipped model's efficiency against its size and its latency.

The argument is a file of top pairs, for HyPER.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from studies import (
    DOCS,
    SMALL_POOL,
    SMALL_TEST,
    TAGGER_SIGNALS,
    WORK,
    at_rate,
    on_small_pool,
    scored,
    trained_once,
    write_page,
)

import l1gnn
from l1gnn.models.config import checked_config
from l1gnn.physics.trigger.figures import Measured

KEPT = (0.7, 0.4)  # shares of the shipped model's weights
SUPERVISED = {"minbias": 12_000, "qcd": 1_000, TAGGER_SIGNALS: 1_000}
# The pile-up, the training events, the epochs in float and quantized, and the lanes to estimate.
MODELS = {
    "llpnet": (140, {"qcd-30-50": 8_000}, (2, 1), (4, 8)),
    "llpnet-tagger": (140, SUPERVISED, (2, 1), (4, 8)),
    "llpnet-gtt": (200, SUPERVISED, (2, 1), (6, 8)),
    "hyper": (None, 140_000, (4, 2), (1, 2)),
}


def training_data(model):
    pileup, sizes, *_ = MODELS[model]
    if pileup:
        return on_small_pool(sizes, "train", pileup)
    if not (path := WORK / f"ttbar-{sizes}.parquet").exists():
        l1gnn.generate("ttbar-matched", path, events=sizes, split="train")
    return [path]


def pruned(model, kept):
    def sparser(share):
        return share and 1 - (1 - share) * kept

    settings = l1gnn.read_config(model).model_dump()
    training, shares = settings["training"], settings["training"]["sparsity"]
    by_part = isinstance(shares, dict)
    training["sparsity"] = (
        {part: sparser(x) for part, x in shares.items()} if by_part else [*map(sparser, shares)]
    )
    training["learning_rate"] /= 2
    training["epochs"], settings["quantization"]["epochs"] = MODELS[model][2]
    return trained_once(checked_config(settings, model), training_data(model), start_from=model)


def point(label, model, pileup, lanes, tops):
    if pileup:
        results = scored(model, on_small_pool(SMALL_TEST, "test", pileup))
        efficiency = at_rate(results).mean_efficiency
    else:
        ratio = l1gnn.evaluate(model, tops).network.all_events
        efficiency = Measured(value=ratio.value, error=ratio.error)
    targets = [each and l1gnn.Target(lanes=each) for each in lanes]
    return label, efficiency, [l1gnn.estimate(model, target=target) for target in targets]


def points(model, tops):
    pileup, *_, lanes = MODELS[model]
    variants = {"as shipped": model}
    variants |= {f"{kept:.0%} of its weights": pruned(model, kept) for kept in KEPT}
    found = [point(*each, pileup, lanes, tops) for each in variants.items()]
    if model == "llpnet":
        found.append(point("llpnet-all-pairs", "llpnet-all-pairs", pileup, [None], tops))
    return found


def plot(figures):
    figure = Figure(figsize=(9, 2.7 * len(figures)), layout="constrained")
    panels = figure.subplots(len(figures), 2, sharey="row")
    for (model, found), (by_size, by_latency) in zip(figures.items(), panels, strict=True):
        for colour, (label, efficiency, estimates) in enumerate(found):
            for marker, each in zip("o^", estimates, strict=False):
                style = {"fmt": f"C{colour}{marker}", "label": f"{label}; lanes: {each.lanes}"}
                height = 100 * efficiency.value, 100 * efficiency.error
                by_size.errorbar(each.figures["lut"] / 1000, *height, **style)
                by_latency.errorbar(each.figures["latency_cycles"], *height, **style)
        by_size.axvline(216, color="grey", lw=0.8, ls="--")
        by_size.set(xlabel="Thousand LUTs, estimated; dashed: half an SLR", xlim=(0, None))
        by_size.set(ylabel=f"{model}\nefficiency [%]")
        by_latency.set(xlabel="Latency [clocks], scheduled")
        by_latency.legend(fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(DOCS / "physics" / "trade-offs.png", dpi=100)


if __name__ == "__main__":
    figures = {model: points(model, Path(sys.argv[1])) for model in MODELS}
    plot(figures)
    write_page("trade-offs", {"figures": figures, "pool": SMALL_POOL, "test": SMALL_TEST})
