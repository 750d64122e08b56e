"""The network, and the task, that a config stands for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from l1gnn.models.base import Model
from l1gnn.models.config import AnyConfig
from l1gnn.models.fit import Task
from l1gnn.models.hyper.network import HyPER
from l1gnn.models.hyper.task import HyperTask
from l1gnn.models.llpnet import LLPNet
from l1gnn.models.llpnet_task import LLPNetTask

_KINDS: dict[str, tuple[Any, Any]] = {"hyper": (HyPER, HyperTask), "llpnet": (LLPNet, LLPNetTask)}


def new_model(config: AnyConfig) -> Model:
    model: Model = _KINDS[config.model][0](config)
    return model


def new_task(model: Model, data: Sequence[Path], validation: Sequence[Path]) -> Task[Any, Any]:
    task: Task[Any, Any] = _KINDS[model.config.model][1](model, data, validation)
    return task
