"""LLPNet's encoder with a supervised head."""

import torch
from torch import Tensor

from l1gnn import nn
from l1gnn.models.llp.config import TaggerConfig
from l1gnn.models.llp.encoder import Encoder

EVEN_ODDS = 8.0  # the score is the logit plus this, since the threshold's port is unsigned


class Tagger(Encoder):
    """Each track gives evidence of a few kinds, and the score weighs the event's sums of them."""

    config: TaggerConfig

    def __init__(self, config: TaggerConfig) -> None:
        super().__init__(config)
        self.evidence = self.dense(4, config.network.latent, config.network.head)
        self.total = nn.GlobalSum()
        self.verdict = self.dense(5, config.network.head, 1)
        with torch.no_grad():  # else a sum over all tracks starts far beyond the logit's range
            self.verdict.linear.weight.abs_().div_(config.capacity)
            self.verdict.linear.bias.fill_(EVEN_ODDS / 2)

    def forward(self, nodes: Tensor, valid: Tensor, threshold: Tensor) -> tuple[Tensor, Tensor]:
        latent, _, _, valid = self.encode(nodes, valid)
        score = self.verdict(self.total(self.evidence(latent), valid))
        return score, self.decision(score, self.setting(threshold))
