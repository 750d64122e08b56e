"""A smooth activation, as a table over the steps that its input was fitted to."""

import math
from collections.abc import Callable
from functools import partial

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
    """All columns share one table, of `2**bits` entries that keep `output_bits` of the largest."""

    def __init__(
        self, columns: int, name: str, slope: float, *, bits: int | None, output_bits: int
    ) -> None:
        super().__init__(columns, relu=name in OF_POSITIVES, bits=bits, spread=0)
        options = {"negative_slope": slope} if name == "leaky_relu" else {}
        self.function, self.output_bits = partial(FUNCTIONS[name], **options), output_bits

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        if not self.bits:
            return self.function(x)
        low, step, entries = self._table()
        found = entries.to(x.device)[(x.detach() / step - low).long()]
        smooth = self._within_domain(x, step)
        return found + (smooth - smooth.detach())

    def export(self, onnx: OnnxWriter, x: str) -> str:
        low, step, entries = self._table()
        x = self.export_quantizer(onnx, x)
        x = onnx.node("Sub", x, onnx.constant("start", [low * step])) if low else x
        return onnx.node("Table", x, exponent=int(math.log2(step)), entries=entries.tolist())

    def _within_domain(self, x: Tensor, step: float) -> Tensor:
        """Zero stands for all of the first step, where a logarithm has no value."""
        return self.function(x.clamp_min(step / 2) if self.relu else x)

    def _table(self) -> tuple[int, float, Tensor]:
        assert self.bits
        (low, high), step = code_range(self.bits, not self.relu), float(self.output_steps()[0])
        values = self._within_domain(torch.arange(low, high + 1, dtype=torch.float64) * step, step)
        unit = 2.0 ** (math.frexp(values.abs().max())[1] - self.output_bits)
        return low, step, ((values / unit).round() * unit).float()
