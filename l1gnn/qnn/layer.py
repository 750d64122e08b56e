"""The base of every layer that can be exported."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


class Layer(torch.nn.Module, ABC):
    """A module with a QONNX form."""

    @abstractmethod
    def export(self, *arguments: Any, **keywords: Any) -> str | tuple[Any, ...]:
        """Given an `OnnxWriter` and `forward`'s tensors by name, write nodes that do the same."""


def to_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy()


def padded(x: torch.Tensor, valid: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Packed nodes in their frames."""
    rows = np.zeros((*valid.shape, x.shape[-1]), np.float32)
    rows[valid] = to_numpy(x)
    return rows
