"""A smooth activation, as a table over the steps that its input was fitted to."""

import math
from collections.abc import Callable
from functools import partial
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from l1gnn.fixed import code_range
from l1gnn.qnn.dense import Requantize
from l1gnn.qnn.onnx_writer import OnnxWriter

FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "abs": torch.abs,
    "elu": functional.elu,
    "exp": torch.exp,
    "gelu": functional.gelu,
    "leaky_relu": functional.leaky_relu,
    "log": torch.log,
    "log1p": torch.log1p,
    "sigmoid": torch.sigmoid,
    "silu": functional.silu,
    "softplus": functional.softplus,
    "sqrt": torch.sqrt,
    "tanh": torch.tanh,
}
OF_POSITIVES = ("log", "log1p", "sqrt")


class Function(Requantize):
    """`function(scale * x + shift)`. All columns share one table of `2**bits` entries, which
    saturate at `output_bits` and a sign. With `relu`, `x` is never negative."""

    reach: Tensor  # the exponent of a power of two above all results

    def __init__(
        self,
        columns: int,
        *,
        name: str,
        slope: float = 0,
        scale: float = 1,
        shift: float = 0,
        relu: bool = False,
        bits: int | None,
        output_bits: int,
    ) -> None:
        super().__init__(columns, relu=relu, bits=bits, spread=0)
        options = {"negative_slope": slope} if name == "leaky_relu" else {}
        self.function, self.output_bits = partial(FUNCTIONS[name], **options), output_bits
        self.scale, self.shift, self.of_positives = scale, shift, name in OF_POSITIVES
        self.register_buffer("reach", torch.zeros(1, dtype=torch.int32))

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        if not self.bits:
            return self.function(self.scale * x + self.shift)
        low, step, entries = self._table()
        found = entries.to(x.device)[(x.detach() / step - low).long()]
        smooth = self._within_bounds(x, step)
        return found + (smooth - smooth.detach())

    def stored(self) -> dict[str, Tensor]:
        return super().stored() | ({"reach": self.reach} if self.bits else {})

    def start_from(self, trained: Self, outputs: Tensor) -> None:
        """What passes the float layer's quantizer is the function's input."""
        super().start_from(trained, outputs)
        self.reach.fill_(math.frexp(trained(outputs).nan_to_num(0, 0, 0).abs().max())[1])

    def export(self, onnx: OnnxWriter, x: str) -> str:
        low, step, entries = self._table()
        x = self.export_quantizer(onnx, x)
        x = onnx.node("Sub", x, onnx.constant("start", [low * step])) if low else x
        return onnx.node("Table", x, exponent=int(math.log2(step)), entries=entries.tolist())

    def _within_bounds(self, x: Tensor, step: float) -> Tensor:
        """Zero stands for all of the first step, where a logarithm has no value."""
        argument, most = self.scale * x + self.shift, 2.0 ** int(self.reach)
        argument = argument.clamp_min(abs(self.scale) * step / 2) if self.of_positives else argument
        return self.function(argument).clamp(-most, most)

    def _table(self) -> tuple[int, float, Tensor]:
        assert self.bits
        (low, high), step = code_range(self.bits, not self.relu), float(self.output_steps()[0])
        values = self._within_bounds(torch.arange(low, high + 1, dtype=torch.float64) * step, step)
        unit, codes = (
            2.0 ** (int(self.reach) - self.output_bits),
            code_range(self.output_bits + 1, True),
        )
        return low, step, ((values / unit).round().clamp(*codes) * unit).float()
