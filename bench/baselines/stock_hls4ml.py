"""The shipped LLPNet's dense layers in the C simulation of stock hls4ml.

Each block's two layers are one Vitis project with io_parallel, run by `predict` on every valid
edge, self-loops included; empty slots and places cost nothing. Gathers and maxes are in NumPy, and
the sort, the graph, the features and the score come from l1gnn's PyTorch layers, so this simulates
less of the firmware than our C++ does. hls4ml has one step for a whole tensor, so activations are
integer codes at the model's widths, and each channel's step is folded into the weights.
"""

import contextlib
import io
import tempfile
from pathlib import Path

import hls4ml
import numpy as np
import torch

from l1gnn.backend.circuit import bits_for
from l1gnn.backend.network import lowest_bits
from l1gnn.flow.model_files import ModelFile
from l1gnn.models.score import scores
from l1gnn.shipped import SAMPLE

CHECKED_EVENTS = 8


def exact_type(values):
    """The narrowest fixed-point type that holds all the values."""
    values = values.detach().double().numpy()
    exponent = int(lowest_bits(values).min())
    bits = bits_for(min(int(values.min() * 2**-exponent), -1), int(values.max() * 2**-exponent))
    return f"fixed<{bits},{bits + exponent}>"


def compiled_block(block, input_steps, input_bits, folder):
    """An hls4ml model from the codes of `[x_i, x_j - x_i, e_ij]` to those of the message."""
    mlp, types = torch.nn.Sequential(), {}
    for name, dense in (("first", block.first), ("second", block.second)):
        linear, steps = torch.nn.Linear(*dense.weight.T.shape), dense.output_steps()
        linear.weight.copy_(dense.weight * input_steps / steps[:, None])
        linear.bias.copy_(dense.bias / steps)
        mlp.add_module(name, linear)
        types[name] = {"weight": exact_type(linear.weight), "bias": exact_type(linear.bias)}
        codes = f"fixed<{dense.bits},{dense.bits},TRN,SAT>"
        if dense.relu:
            mlp.add_module(f"{name}_relu", torch.nn.ReLU())
            types[f"{name}_relu"] = {"result": f"u{codes}"}
        else:
            types[name]["result"] = codes
        input_steps = steps
    with contextlib.redirect_stdout(io.StringIO()):
        config = hls4ml.utils.config_from_pytorch_model(
            mlp, (mlp.first.in_features,), granularity="name", backend="Vitis"
        )
        source = next(iter(config["LayerName"]))
        types[source] = {"result": f"fixed<{input_bits},{input_bits}>"}
        for name, precision in types.items():
            config["LayerName"][name]["Precision"].update(precision)
        project = hls4ml.converters.convert_from_pytorch_model(
            mlp,
            hls_config=config,
            backend="Vitis",
            io_type="io_parallel",
            output_dir=str(folder),
            project_name=folder.name,
        )
        project.compile()
    return project


@torch.no_grad()
def hls4ml_scorer():
    """Compile, and give a function from `Frames` to scores, checked to equal ours in every bit."""
    model = ModelFile.find("llpnet").trained()
    feature_step, projects = 2.0**model.features.clip.exponent, []

    @torch.no_grad()
    def score(frames):
        nodes, valid = torch.as_tensor(frames.nodes), torch.as_tensor(frames.valid)
        tracks, valid = model.sort(model.tracks(nodes), valid)
        features, (edge_index, _) = model.features(tracks), model.graph(tracks, valid)
        x = features.numpy() / feature_step
        edge = [model.edge_features(tracks, edge_index).numpy() / feature_step]
        source, target = edge_index.numpy()
        starts = np.flatnonzero(np.diff(target, prepend=-1))
        for project in projects:
            rows = np.hstack([x[target], x[source] - x[target], *edge])
            x, edge = np.maximum.reduceat(np.atleast_2d(project.predict(rows)), starts), []
        rebuilt = torch.as_tensor(x) * model.decoder2.second.output_steps()
        return model.error(rebuilt, features, valid)[:, 0].numpy()

    # The first `predict` loads the weights from the project's folder; later ones do not need it.
    with tempfile.TemporaryDirectory() as scratch:
        steps, bits = feature_step, model.features.clip.bits
        for name in ("encoder1", "encoder2", "decoder1", "decoder2"):
            block = model.get_submodule(name)
            projects.append(compiled_block(block, steps, bits + 1, Path(scratch) / name))
            steps, bits = block.second.output_steps().repeat(2), block.second.bits
        frames = next(model.framing.read([SAMPLE]))[:CHECKED_EVENTS]
        if not np.array_equal(score(frames), scores(model, frames)):
            raise AssertionError("Stock hls4ml gives other scores than l1gnn.")
    return score
