"""LLPNet's encoder with a supervised head."""

import torch
from torch import Tensor

from l1gnn import qnn
from l1gnn.fixed import FLOAT32_BITS
from l1gnn.models.llp.config import GttConfig, TaggerConfig
from l1gnn.models.llp.encoder import Encoder
from l1gnn.models.llp.front import THRESHOLD_FIELD

EVEN_ODDS = 8.0  # the score is the logit plus this, since the threshold's port is unsigned
_ROOM = 2 ** (FLOAT32_BITS - 1)  # leaves a bit for the weights to grow in training


class Tagger(Encoder):
    """Each track gives evidence of a few kinds, and the score weighs the event's sums of them."""

    config: TaggerConfig | GttConfig

    def __init__(self, config: TaggerConfig | GttConfig) -> None:
        super().__init__(config)
        self.evidence = self.dense(4, config.network.latent, config.network.head)
        self.total = qnn.GlobalSum()
        self.verdict = self.dense(5, config.network.head, 1)
        with torch.no_grad():  # else a sum over all tracks starts far beyond the logit's range
            self.verdict.linear.weight.abs_().div_(config.capacity)
            self.verdict.linear.bias.fill_(EVEN_ODDS / 2)

    @torch.no_grad()
    def reconcile_steps(self) -> None:
        """Coarsen the evidence until the verdict on a full frame fits float32."""
        assert self.evidence.bits
        self.verdict.output_steps.exponent.clamp_(min=THRESHOLD_FIELD.exponent)
        steps, weight_step = self.evidence.output_steps, self.verdict.weight_steps()
        codes = (
            self.config.capacity * 2**self.evidence.bits * self.verdict.weight.abs() / weight_step
        )
        bias = (self.verdict.bias / weight_step).abs().sum()
        while (codes * steps()).sum() + bias > (room := _ROOM * steps().min()) and (
            steps().min() < steps().max() or bias > room / 2
        ):
            steps.exponent.clamp_(min=steps.exponent.min() + 1)

    def forward(self, nodes: Tensor, valid: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        latent, _, _, valid, *flags = self.encode(nodes, valid)
        score = self.verdict(self.total(self.evidence(latent), valid))
        return score, self.decision(score, self.setting(threshold)), *flags
