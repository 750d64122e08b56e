"""Seeded random events and networks."""

import numpy as np
import torch

from l1gnn.data.level1.links import on_links
from l1gnn.data.sample import write_sample
from l1gnn.data.tracks import DELPHES_BRANCHES, Tracks
from l1gnn.models.calibrate import quantize
from l1gnn.models.config import checked_config
from l1gnn.models.kinds import new_model
from l1gnn.models.llp.config import WordConfig


def random_tracks(rng, counts):
    """Tracks from a few vertices in each event, some of them displaced."""
    counts = np.asarray(counts)
    size = counts.sum()
    columns = {name: rng.normal(0, 1, size) for name in DELPHES_BRANCHES}
    vertices = rng.normal(0, 60, (3, 8)) * [[0] * 5 + [1] * 3, [0] * 5 + [1] * 3, [1] * 8]
    x, y, z = vertices[:, rng.integers(8, size=size)] + rng.normal(0, 0.3, (3, size))
    columns |= {"x": x, "y": y, "z": z, "z0": z, "d0": x / 8, "pt": 2.1 + rng.exponential(2, size)}
    columns["eta"] = rng.uniform(-1.9, 1.9, size)
    columns["p"] = columns["pt"] * np.cosh(columns["eta"])
    return Tracks({name: column.astype(np.float32) for name, column in columns.items()}, counts)


def llpnet(settings, seed=0):
    """A quantized LLPNet or tagger with random weights, large enough that every layer matters."""
    config = checked_config({"quantization": {}} | settings, "the test")
    torch.manual_seed(seed)
    model = new_model(config.model_copy(update={"quantization": None}))
    for dense in model.dense_layers.values():
        torch.nn.init.kaiming_normal_(dense.linear.weight)
        dense.prune(0.3)
    if hasattr(model, "verdict"):  # or its ReLU may give zero for every event
        model.verdict.linear.weight.data.abs_().div_(config.capacity)
    tracks = random_tracks(np.random.default_rng(seed), [config.capacity] * 8)
    if isinstance(config, WordConfig):
        tracks = on_links(tracks)
    return quantize(model, config, [model.framing.frame(tracks)]) if config.quantization else model


def random_llpnet(seed):
    """A network of random widths and bit widths, and lanes for it. Odd seeds search all pairs.

    Every third is a tagger, and every third has a weighted, capped error.
    """
    rng = np.random.default_rng(seed)

    def between(low, high):
        return int(rng.integers(low, high + 1))

    lanes = between(1, 4)
    search = ("window", "all_pairs")[seed % 2]
    settings = {
        "capacity": lanes * between(2, 9),
        "graph": {
            "radius_mm": float(rng.choice([0.5, 0.625, 0.9, 1.0, 3.0])),
            "search": search,
            "neighbours": 2 * between(1, 3) if search == "window" else between(1, 5),
        },
        "network": {
            "width": between(3, 9),
            "latent": between(2, 5),
            "hidden": [between(2, 8) for _ in range(4)],
        },
        "quantization": {
            "weight_bits": [between(2, 6) for _ in range(8)],
            "activation_bits": [between(3, 9) for _ in range(8)],
        },
    }
    network = settings["network"]
    if seed % 3 == 1:
        network |= {"track_error_cap": 2 ** between(2, 7), "error_weights": {"d0": 4, "pt": 0.5}}
    if seed % 3 == 2:
        settings["model"] = "llpnet-tagger"
        network |= {"hidden": network["hidden"][:2], "head": between(2, 5)}
        settings["quantization"] = {key: x[:6] for key, x in settings["quantization"].items()}
    return llpnet(settings, seed), lanes


TINY = {"capacity": 8, "network": {"width": 4, "latent": 3}}
TINY_TAGGER = TINY | {"model": "llpnet-tagger"}
TINY_GTT = TINY | {"model": "llpnet-gtt", "capacity": 24}


def write_random_sample(path, counts, seed=0):
    write_sample(path, [random_tracks(np.random.default_rng(seed), counts)], {})
    return path
