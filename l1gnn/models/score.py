"""Running a PyTorch model on frames."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray

from l1gnn.data.frames import Frames
from l1gnn.models.base import Model
from l1gnn.reference import squeezed


@contextmanager
def one_thread() -> Iterator[None]:
    """Float sums depend on how threads share them, and workers must agree."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def call(model: Model, frames: Frames, thresholds: NDArray[np.float32]) -> list[torch.Tensor]:
    """The model's outputs for one batch, on the model's device."""
    inputs = (frames.nodes, frames.valid, thresholds[:, None])
    return list(model(*(torch.as_tensor(array, device=model.device) for array in inputs)))


def scores(model: Model, frames: Frames) -> NDArray[np.float32]:
    """Each event's score."""
    return outputs(model, frames, np.zeros(len(frames), np.float32))["score"]


@torch.no_grad()
def outputs(
    model: Model, frames: Frames, thresholds: NDArray[np.float32]
) -> dict[str, NDArray[np.float32]]:
    """Each output by name, with a row for each event, from the model in eval mode."""
    model.eval()
    size = model.batch_events
    spans = [slice(start, start + size) for start in range(0, len(frames), size)]
    batches = [call(model, frames[span], thresholds[span]) for span in spans]
    columns = [squeezed(torch.cat(column).cpu().numpy()) for column in zip(*batches, strict=True)]
    return dict(zip(model.output_names, columns, strict=True))
