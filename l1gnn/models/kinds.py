"""The network, and the task, that a config stands for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from l1gnn.errors import L1gnnError
from l1gnn.models.base import Model
from l1gnn.models.config import AnyConfig
from l1gnn.models.custom.config import CustomConfig
from l1gnn.models.custom.network import Custom
from l1gnn.models.fit import Task
from l1gnn.models.hyper.network import HyPER
from l1gnn.models.hyper.task import HyperTask
from l1gnn.models.llp.autoencoder import LLPNet
from l1gnn.models.llp.tagger import Tagger
from l1gnn.models.llp.task import LLPNetTask, TaggerTask

_KINDS: dict[str, tuple[Any, Any]] = {
    "hyper": (HyPER, HyperTask),
    "llpnet": (LLPNet, LLPNetTask),
    "llpnet-gtt": (Tagger, TaggerTask),
    "llpnet-gtt-autoencoder": (LLPNet, LLPNetTask),
    "llpnet-tagger": (Tagger, TaggerTask),
}


def new_model(config: AnyConfig | CustomConfig) -> Model:
    if isinstance(config, CustomConfig):
        return Custom(config)
    model: Model = _KINDS[config.model][0](config)
    return model


def new_task(
    model: Model, data: Sequence[Path], validation: Sequence[Path], signal: Sequence[Path] = ()
) -> Task[Any, Any]:
    supervised = isinstance(model, Tagger)
    if signal and not supervised:
        raise L1gnnError(f"--signal is for the taggers; {model.config.model} takes only --data.")
    files = (data, validation, signal) if supervised else (data, validation)
    task: Task[Any, Any] = _KINDS[model.config.model][1](model, *files)
    return task
