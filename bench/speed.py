"""Times each step that users call, from an empty cache, and prints a Markdown table.

Arguments name the shipped models to time, or `scaling`; without any, all are timed.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import yaml

import l1gnn
from l1gnn.data.jets.flat import write_jet_sample
from l1gnn.data.jets.read import read_jets
from l1gnn.data.read import read_tracks
from l1gnn.data.sample import write_sample
from l1gnn.data.tracks import DELPHES_BRANCHES
from l1gnn.files import cache_folder
from l1gnn.shipped import JET_SAMPLE, SAMPLE

ENGINES = ("reference", "brevitas", "hls", "rtl")


def command(label: str, *arguments: object) -> None:
    """Run the l1gnn command, noting the memory of all its processes together."""
    program = Path(sys.executable).with_name("l1gnn")
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([program, *map(str, arguments)], **quiet) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.Error:
                continue  # one of them has just ended
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{label} failed")
    print(f"| {label} | {time.perf_counter() - start:.1f} s | {peak / 1e9:.1f} GB |", flush=True)


def time_model(model: str, small: Path, large: Path, *signal: object) -> None:
    events = {path: pq.read_metadata(path).num_rows for path in (small, large)}
    many = f"{events[large]:,} events"
    command(f"`synth {model}`, from nothing", "synth", model)
    command(f"`synth {model}`, unchanged", "synth", model)
    command(f"`verify`, {many}", "verify", f"build/{model}", "--data", large)
    for engine in ENGINES:
        for path, count in events.items():
            label = f"`predict --engine {engine}`, {count:,} events"
            command(label, "predict", model, path, "-o", "scores.parquet", "--engine", engine)
    for engine in ENGINES:
        l1gnn.predict(model, small, engine=engine)
        start = time.perf_counter()
        l1gnn.predict(model, large, engine=engine)
        rate = events[large] / (time.perf_counter() - start)
        print(f'| `l1gnn.predict(engine="{engine}")` | {rate:,.0f} events/s | |', flush=True)
    config = l1gnn.read_config(model).model_dump(mode="json")
    config["training"]["epochs"] = config["quantization"]["epochs"] = 1
    Path("c.yaml").write_text(yaml.safe_dump(config))
    training = ("train", "c.yaml", "--data", large, *signal, "-o", "trained")
    command(f"`train`, one epoch of each kind, {many}", *training)


def many_tracks(name: str) -> Path:
    (tracks,) = read_tracks(SAMPLE, set(DELPHES_BRANCHES))
    write_sample(Path(name), [tracks] * 40, {})
    return Path(name)


def time_llpnet() -> None:
    time_model("llpnet", SAMPLE, many_tracks("tracks.parquet"))


def time_tagger() -> None:
    time_model("llpnet-tagger", SAMPLE, many_tracks("tracks.parquet"), "--signal", SAMPLE)


def time_scaling() -> None:
    """Ten times the events, on one small pool of pile-up."""
    generate = ("generate", "minbias", "--pool-size", 14_100, "-o", "m", "--events")
    command("`generate minbias`, 100 events", *generate, 100)
    for events in (10_000, 100_000):
        command(f"`generate`, {events:,} crossings of a cached pool", *generate, events)
        for workers in (1, 2):
            size, where = f"{events:,} events, --workers {workers}", ("--workers", workers)
            command(f"`evaluate`, {size}", "evaluate", "llpnet", "m", "--rate-khz", 1_200, *where)
        command(f"`predict`, {size}", "predict", "llpnet-tagger", "m", "-o", "p", *where)


def time_hyper() -> None:
    (jets,) = read_jets([JET_SAMPLE])
    write_jet_sample(small := Path("few jets.parquet"), [jets[:50]], {})
    write_jet_sample(large := Path("jets.parquet"), [jets] * 10, {})
    time_model("hyper", small, large)
    command("`evaluate --plots`, 20,000 events", "evaluate", "hyper", large, "--plots", "plots")
    for recipe, events in (("ttbar", 500), ("ttbar-matched", 4_000)):
        label = f"`generate {recipe}`, {events:,} events"
        command(label, "generate", recipe, "--events", events, "-o", "t")


def main(folder: Path, models: list[str]) -> None:
    (folder / "cache").mkdir()
    (folder / "cache" / "tools").symlink_to(cache_folder("tools"))
    os.environ["L1GNN_CACHE"] = str(folder / "cache")
    os.chdir(folder)
    print("| Step | Time | Peak memory |\n|---|--:|--:|")
    command("`--help`", "--help")
    timings = {
        "llpnet": time_llpnet,
        "llpnet-tagger": time_tagger,
        "hyper": time_hyper,
        "scaling": time_scaling,
    }
    for model in models or timings:
        timings[model]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
