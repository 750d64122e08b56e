"""Fixed functions that are tables and roundings in a quantized model, and exact in a float one."""

from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn.fixed import Field
from l1gnn.qnn.layer import to_numpy
from l1gnn.qnn.rows import Quantize, Table, WideMul

Function = Callable[[NDArray[Any]], NDArray[Any]]


class _Exact(torch.nn.Module):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return torch.as_tensor(self.function(to_numpy(x)), dtype=x.dtype, device=x.device)


def _floor(field: Field) -> Quantize:
    return Quantize(bits=field.bits, exponent=field.exponent, signed=field.signed)


class _Round(torch.nn.Module):
    def __init__(self, field: Field) -> None:
        super().__init__()
        self.half_step = field.step / 2
        self.floor = _floor(field)

    def forward(self, x: Tensor) -> Tensor:
        rounded: Tensor = self.floor(x + self.half_step)
        return rounded


class Arithmetic:
    """Makes the layers. A `Field` gives the steps and the range of a table's index or a result."""

    def __init__(self, *, quantized: bool) -> None:
        self.quantized = quantized

    def function(
        self, function: Function, index: Field, output: Field, *, between: bool = False
    ) -> torch.nn.Module:
        """If inputs lie `between` the steps of `index`, each entry is that of its step's middle."""
        if not self.quantized:
            return _Exact(function)
        return Table(
            lambda x: function(x + between * index.step / 2),
            bits=index.bits,
            exponent=index.exponent,
            start=index.codes[0] * index.step,
            output=output,
        )

    def round(self, field: Field) -> torch.nn.Module:
        return _Round(field) if self.quantized else torch.nn.Identity()

    def floor(self, field: Field) -> torch.nn.Module:
        return _floor(field) if self.quantized else torch.nn.Identity()

    def product(self, exponent: int) -> Callable[[Tensor, Tensor], Tensor]:
        return WideMul(exponent) if self.quantized else torch.mul
