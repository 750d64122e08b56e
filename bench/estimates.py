"""Sets `l1gnn estimate` beside Yosys, for random networks that its rules were not checked on."""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from l1gnn import Target
from l1gnn.backend.convert import convert
from l1gnn.models.export import to_qonnx
from l1gnn.tools.yosys import synthesise
from tests.custom import random_network

SEEDS = range(30)  # the rules were checked on 200 to 209


def main() -> None:
    print("| Seed | LUT, estimated | synthesised | Ratio | Logic levels |\n|--:|--:|--:|--:|--:|")
    ratios = []
    for seed in SEEDS:
        quantized, *_, lanes = random_network(seed)
        with tempfile.TemporaryDirectory() as scratch:
            model = convert(to_qonnx(quantized.network), Path(scratch), "net", Target(lanes=lanes))
            model.write()
            found = synthesise(Path(scratch) / "rtl", "net_top").total
        luts = model.firmware.plan.figures["lut"], found.resources["lut"]
        ratios.append(luts[0] / luts[1])
        cells = seed, *(f"{each:,.0f}" for each in luts), f"{ratios[-1]:.2f}", found.logic_levels
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"Ratios from {min(ratios):.2f} to {max(ratios):.2f}; median {np.median(ratios):.2f}")


if __name__ == "__main__":
    main()
