"""A linear layer and its activation, in float or quantized; and a quantizer by itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from l1gnn.qnn.layer import Layer, to_numpy
from l1gnn.qnn.onnx_writer import OnnxWriter
from l1gnn.qnn.quantizers import BIAS_BITS, SPREAD, Steps, quantized_activation, quantized_linear


@dataclass(frozen=True)
class Precision:
    """The widths of a dense layer's weights and of its output."""

    weight_bits: int
    output_bits: int


class Requantize(Layer):
    """Rounds down to steps that suit each column, and saturates. In float, where `bits` is None,
    it is only a ReLU or nothing."""

    def __init__(self, columns: int, *, relu: bool, bits: int | None, spread: int = SPREAD) -> None:
        super().__init__()
        self.relu, self.bits = relu, bits
        if bits is None:
            self.activation = torch.nn.ReLU() if relu else torch.nn.Identity()
        else:
            self.output_steps = Steps(torch.zeros(columns), spread)
            self.activation = quantized_activation(self.output_steps, bits, signed=not relu)

    def forward(self, x: Tensor) -> Tensor:
        activated: Tensor = self.activation(x)
        return activated

    def stored(self) -> dict[str, Tensor]:
        """What a model file keeps of this layer, free of Brevitas' inner names."""
        return {"output_exponent": self.output_steps.exponent} if self.bits else {}

    def start_from(self, trained: Self, outputs: Tensor) -> None:
        """Take over a float layer, with steps that suit its sample `outputs`."""
        assert self.bits
        self.output_steps.fit(outputs, self.bits, signed=not self.relu)

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return self.export_quantizer(onnx, x)

    def export_quantizer(self, onnx: OnnxWriter, x: str) -> str:
        assert self.bits
        x = onnx.node("Relu", x) if self.relu else x
        step = to_numpy(self.output_steps())
        return onnx.quant(x, step, self.bits, signed=not self.relu, rounding="FLOOR")


class Dense(Requantize):
    """`activation(x @ weight.T + bias)`; in float where `precision` is None.

    The bias shares the output's step. The firmware can then drop an accumulator's low bits
    before it adds the bias, and the bias learns the half step that makes rounding down fair.
    """

    kept: Tensor

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        relu: bool,
        precision: Precision | None = None,
        bias: bool = True,
        spread: int = SPREAD,
    ) -> None:
        bits = precision.output_bits if precision else None
        super().__init__(outputs, relu=relu, bits=bits, spread=spread)
        self.precision, self.has_bias = precision, bias
        self.register_buffer("kept", torch.ones(outputs, inputs, dtype=torch.bool))
        if precision is None:
            self.linear = torch.nn.Linear(inputs, outputs, bias)
            return
        self.weight_steps = Steps(torch.zeros(outputs, 1))
        bias_steps = self.output_steps if bias else None
        self.linear = quantized_linear(
            inputs, outputs, self.weight_steps, precision.weight_bits, bias_steps
        )

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(torch.nn.functional.linear(x, self.weight, self.bias))

    @property
    def weight(self) -> Tensor:
        """The weights as the forward pass uses them."""
        if not self.precision:
            return self.linear.weight
        return self.linear.quant_weight().value * self.kept  # type: ignore[operator, no-any-return]

    @property
    def bias(self) -> Tensor:
        """The bias as the forward pass uses it."""
        if not self.has_bias:
            return self.linear.weight.new_zeros(len(self.kept))
        bias = self.linear.bias
        return self.linear.bias_quant(bias).value if self.precision else bias  # type: ignore[operator]

    def stored(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {"weight": self.linear.weight}
        if self.has_bias:
            tensors["bias"] = self.linear.bias
        if self.precision:
            tensors["weight_exponent"] = self.weight_steps.exponent
        return tensors | super().stored()

    @torch.no_grad()
    def start_from(self, trained: Self, outputs: Tensor) -> None:
        assert self.precision
        super().start_from(trained, outputs)
        self.weight_steps.fit(trained.weight.T, self.precision.weight_bits, signed=True)
        self.linear.weight.copy_(trained.weight)
        self.kept.copy_(trained.weight != 0)
        if self.has_bias:
            self.linear.bias.copy_(trained.bias + self.output_steps() / 2)

    @torch.no_grad()
    def prune(self, sparsity: float) -> None:
        """Give up the smallest weights for good, until this share of them is zero."""
        size = (self.linear.weight.abs() * self.kept).flatten()
        self.kept.view(-1)[size.argsort(stable=True)[: int(sparsity * len(size))]] = False
        self.zero_pruned()

    @torch.no_grad()
    def silence(self, outputs: Tensor) -> None:
        """Make the marked outputs zero for any input, so that the firmware leaves them out."""
        self.kept[outputs] = False
        if self.has_bias:
            self.linear.bias[outputs] = 0
        self.zero_pruned()

    @torch.no_grad()
    def zero_pruned(self) -> None:
        """Undo what an optimiser step did to the pruned weights."""
        self.linear.weight.mul_(self.kept)

    def export(self, onnx: OnnxWriter, x: str) -> str:
        assert self.precision
        weight_step, output_step = to_numpy(self.weight_steps()).T, to_numpy(self.output_steps())
        weight = onnx.constant("weight", to_numpy(self.weight).T)
        weight = onnx.quant(
            weight, weight_step, self.precision.weight_bits, signed=True, rounding="ROUND"
        )
        x = onnx.node("MatMul", x, weight)
        if self.has_bias:
            bias = onnx.constant("bias", to_numpy(self.bias))
            bias = onnx.quant(bias, output_step, BIAS_BITS, signed=True, rounding="ROUND")
            x = onnx.node("Add", x, bias)
        return self.export_quantizer(onnx, x)


class Balanced(Dense):
    """A dense layer whose inputs are first shifted, each by its own number of bits."""

    gains: Tensor

    def __init__(self, inputs: int, outputs: int, shifts: Sequence[int], **options: Any) -> None:
        super().__init__(inputs, outputs, **options)
        self.register_buffer("gains", torch.tensor(shifts or [0] * inputs).exp2(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x * self.gains)

    def export(self, onnx: OnnxWriter, x: str) -> str:
        return super().export(
            onnx, onnx.node("Mul", x, onnx.constant("gains", to_numpy(self.gains)))
        )
