"""Layers with nothing to learn that treat each row by itself."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn import ops
from l1gnn.fixed import Field, snap
from l1gnn.qnn.layer import Layer, to_numpy
from l1gnn.qnn.onnx_writer import OnnxWriter
from l1gnn.qnn.quantizers import Steps, quantized_activation


class Fields(Layer):
    """Declares an input's columns as the fixed-point fields of a port, and rounds to them."""

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__()
        self.fields = tuple(fields)

    def forward(self, x: Tensor) -> Tensor:
        return torch.as_tensor(snap(to_numpy(x), self.fields), device=x.device)

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return onnx.node(
            "Fields",
            x,
            names=[field.name for field in self.fields],
            bits=[field.bits for field in self.fields],
            signed=[int(field.signed) for field in self.fields],
            exponents=[field.exponent for field in self.fields],
        )


class Columns(Layer):
    """Picks columns."""

    def __init__(self, columns: Sequence[int]) -> None:
        super().__init__()
        self.columns = list(columns)

    def forward(self, x: Tensor) -> Tensor:
        first = self.columns[0]
        return x.narrow(-1, first, 1) if len(self.columns) == 1 else x[..., self.columns]

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return onnx.node("Columns", x, columns=self.columns)


class Concat(Layer):
    """Joins the columns of its inputs."""

    def forward(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, dim=-1)

    def export(self, onnx: OnnxWriter, *parts: str) -> str:
        return onnx.concat(*parts)


class Scale(Layer):
    """Multiplies each column by a constant."""

    factors: Tensor

    def __init__(self, factors: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("factors", torch.tensor(factors), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factors

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return onnx.node("Mul", x, onnx.constant("factors", to_numpy(self.factors)))


class Quantize(Layer):
    """Rounds down to steps of `2**exponent` and saturates to a width."""

    def __init__(self, *, bits: int, exponent: int, signed: bool) -> None:
        super().__init__()
        self.bits, self.exponent, self.signed = bits, exponent, signed
        self.quantizer = quantized_activation(Steps(torch.tensor(exponent)), bits, signed=signed)

    def forward(self, x: Tensor) -> Tensor:
        quantized: Tensor = self.quantizer(x)
        return quantized

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return onnx.quant(x, 2.0**self.exponent, self.bits, signed=self.signed, rounding="FLOOR")


class Table(Layer):
    """A function of values from `start` up, as `2**bits` entries rounded to `output`'s steps."""

    def __init__(
        self,
        function: Callable[[NDArray[np.float64]], NDArray[np.float64]],
        *,
        bits: int,
        exponent: int,
        output: Field,
        start: float = 0,
    ) -> None:
        super().__init__()
        self.exponent, self.start = exponent, start
        values = function(start + np.ldexp(np.arange(1 << bits, dtype=np.float64), exponent))
        self.entries = snap(values[:, None], [output])[:, 0]

    def forward(self, x: Tensor) -> Tensor:
        found = ops.Table.compute(
            to_numpy(x) - self.start, exponent=self.exponent, entries=self.entries
        )
        return torch.as_tensor(found, device=x.device)

    def export(self, onnx: OnnxWriter, x: str) -> str:
        x = onnx.node("Sub", x, onnx.constant("start", [self.start])) if self.start else x
        return onnx.node("Table", x, exponent=self.exponent, entries=self.entries.tolist())


class WideMul(Layer):
    """A product too wide for float32, rounded down to steps of `2**exponent`; no gradient."""

    def __init__(self, exponent: int) -> None:
        super().__init__()
        self.exponent = exponent

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        product = ops.WideMul.compute(to_numpy(a), to_numpy(b), exponent=self.exponent)
        return torch.as_tensor(product, device=a.device)

    def export(self, onnx: OnnxWriter, a: str, b: str) -> str:
        return onnx.node("WideMul", a, b, exponent=self.exponent)


class Sum(Layer):
    """One column: the sum of a row's `width` columns, each times its weight if any are given."""

    weights: Tensor

    def __init__(self, width: int, weights: Sequence[float] = ()) -> None:
        super().__init__()
        column = torch.tensor([*weights] or [1] * width, dtype=torch.float32)[:, None]
        self.register_buffer("weights", column, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weights

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return onnx.node("MatMul", x, onnx.constant("weights", to_numpy(self.weights)))


class SumOfSquares(Sum):
    """One column: the sum of the squares of a row's `width` columns."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.square())

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return super().export(onnx, onnx.node("Mul", x, x))
