"""A softmax across an event's edges or triplets, for each column by itself."""

import numpy as np
import torch
from torch import Tensor

from l1gnn import ops
from l1gnn.fixed import Field
from l1gnn.qnn.complete import Gather
from l1gnn.qnn.pools import Global, masked
from l1gnn.qnn.rows import Quantize, Table

_INDEX_EXPONENT = -4
_POWER = Field("power", 8, False, -8)
_RECIPROCAL = Field("reciprocal", 10, False, -10)


class Softmax(torch.nn.Module):
    """Quantized and in eval mode, it takes the firmware's steps: the largest value, a table of
    powers below it, their sum over at most `rows` rows, and a table of reciprocals."""

    def __init__(self, rows: int, *, quantized: bool) -> None:
        super().__init__()
        self.quantized = quantized
        self.largest, self.total = Global(ops.GlobalMax), Global(ops.GlobalSum)
        self.spread = Gather("event")
        self.power = Table(
            lambda below: np.exp(-below), bits=7, exponent=_INDEX_EXPONENT, output=_POWER
        )
        self.reciprocal = Table(
            lambda total: 1 / (total + 2.0 ** (_INDEX_EXPONENT - 1)),
            bits=rows.bit_length() - _INDEX_EXPONENT,
            exponent=_INDEX_EXPONENT,
            output=_RECIPROCAL,
        )
        self.share = Quantize(bits=_RECIPROCAL.bits, exponent=_RECIPROCAL.exponent, signed=False)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        if self.training or not self.quantized:
            return masked(x, mask, torch.finfo(x.dtype).min).flatten(1, 2).softmax(1).view_as(x)
        power = self.power(self.spread(self.largest(x, mask), mask) - x)
        share: Tensor = self.share(
            power * self.spread(self.reciprocal(self.total(power, mask)), mask)
        )
        return share
