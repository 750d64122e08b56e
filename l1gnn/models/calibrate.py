"""Steps that go by a model's activations on sample events."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from l1gnn.data.frames import Frames
from l1gnn.errors import L1gnnError
from l1gnn.models.base import Model
from l1gnn.models.config import AnyConfig
from l1gnn.models.custom.config import CustomConfig
from l1gnn.models.kinds import new_model
from l1gnn.models.score import outputs as run


def quantize(trained: Model, config: AnyConfig | CustomConfig, samples: Sequence[Frames]) -> Model:
    """A quantized twin of a float model, with steps fitted to its activations on `samples`."""
    model = new_model(config).to(trained.device)
    for name, outputs in _activations(trained, samples).items():
        if not len(outputs):
            raise L1gnnError(
                "The sample events have no edge or hyperedge to fit a layer's steps on."
            )
        model.fitted_layers[name].start_from(trained.fitted_layers[name], outputs)
    model.reconcile_steps()
    return model.eval()


def drop_dead_channels(model: Model, samples: Sequence[Frames]) -> None:
    """Remove the channels that are zero on all `samples`; no result of those events changes."""
    used: dict[str, Any] = dict.fromkeys(model.fitted_layers, False)
    for frames in samples:
        for name, outputs in _activations(model, [frames]).items():
            used[name] = outputs.any(dim=0) | used[name]
    for name, dense in model.dense_layers.items():
        dense.silence(~used[name])


def _activations(model: Model, samples: Sequence[Frames]) -> dict[str, torch.Tensor]:
    """Each fitted layer's outputs, as `[row, column]`."""
    seen: dict[torch.nn.Module, list[torch.Tensor]] = defaultdict(list)
    with ExitStack() as hooks:
        for layer in model.fitted_layers.values():
            note = layer.activation.register_forward_hook(
                lambda activation, _, out: seen[activation].append(out.flatten(0, -2))
            )
            hooks.enter_context(note)
        for frames in samples:
            run(model, frames, np.zeros(len(frames), np.float32))
    return {name: torch.cat(seen[each.activation]) for name, each in model.fitted_layers.items()}
