"""A trained model's file: safetensors, which holds no code, with the config in its header."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from l1gnn.errors import L1gnnError
from l1gnn.files import check_readable, replacing
from l1gnn.models.base import Model
from l1gnn.models.config import checked_config
from l1gnn.models.kinds import new_model
from l1gnn.settings import stamped_json

FORMAT_VERSION = 1


def _tensors(model: Model) -> dict[str, torch.Tensor]:
    return {
        f"{name}.{role}": tensor
        for name, layer in model.fitted_layers.items()
        for role, tensor in layer.stored().items()
    }


def save_model(model: Model, path: Path) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "config": model.config.model_dump(mode="json"),
        "threshold": model.default_threshold,
    }
    tensors = {name: tensor.detach().cpu() for name, tensor in _tensors(model).items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {"l1gnn": json.dumps(header)}))


def load_model(path: Path) -> Model:
    """The model in a file from `l1gnn train`, in eval mode."""
    check_readable(path)
    try:
        with safe_open(path, "pt") as file:
            header = stamped_json(file.metadata()["l1gnn"], path, FORMAT_VERSION)
            model = new_model(checked_config(header["config"], path))
            model.default_threshold = float(header["threshold"])
            for name, tensor in _tensors(model).items():
                stored = file.get_tensor(name)
                if stored.shape != tensor.shape or not stored.isfinite().all():
                    raise L1gnnError(f"{path}: {name} has the wrong shape, or holds NaN.")
                tensor.data.copy_(stored)
    except (SafetensorError, KeyError, TypeError, AttributeError, ValueError) as error:
        raise L1gnnError(
            f"{path} is truncated, or is not a model from `l1gnn train`. ({error})"
        ) from error
    return model.eval()
