"""LLPNet: an EdgeConv autoencoder on the radius graph of an event's tracks."""

import math

import torch
from torch import Tensor

from l1gnn import nn
from l1gnn.models.llp.config import LLPNetConfig
from l1gnn.models.llp.encoder import FEATURE_EXPONENT, THRESHOLD_FIELD, TRACK_FIELDS, Encoder

_ERROR_BITS = 9


class ReconstructionError(torch.nn.Module):
    """The mean squared error over an event's tracks and features.

    No track adds more than `cap`, so that one K-short cannot fire the trigger by itself. Training
    goes without it, or the network would give up on all displaced tracks.
    """

    def __init__(self, cap: float | None) -> None:
        super().__init__()
        exponent = 2 * FEATURE_EXPONENT
        cap_bits = int(math.log2(cap)) - exponent if cap else None
        # An error that reaches the cap by itself needs no top bit.
        bits = _ERROR_BITS - bool(cap_bits and cap_bits < 2 * (_ERROR_BITS - 2))
        self.narrow = nn.Quantize(bits=bits, exponent=FEATURE_EXPONENT, signed=True)
        self.square = nn.SumOfSquares(len(TRACK_FIELDS))
        self.cap = nn.Quantize(bits=cap_bits, exponent=exponent, signed=False) if cap_bits else None
        self.mean = nn.GlobalMean(divisor=len(TRACK_FIELDS), exponent=THRESHOLD_FIELD.exponent)

    def forward(self, rebuilt: Tensor, features: Tensor, valid: Tensor) -> Tensor:
        errors = self.square(self.narrow(rebuilt - features))
        score: Tensor = self.mean(
            self.cap(errors) if self.cap and not self.training else errors, valid
        )
        return score


class LLPNet(Encoder):
    """Frames of tracks in; each event's anomaly score and decision out."""

    config: LLPNetConfig

    def __init__(self, config: LLPNetConfig) -> None:
        super().__init__(config)
        network = config.network
        self.decoder1 = self.block(2, 2 * network.latent, network.width)
        self.decoder2 = self.block(3, 2 * network.width, len(TRACK_FIELDS), signed=True)
        self.error = ReconstructionError(network.track_error_cap)

    def forward(self, nodes: Tensor, valid: Tensor, threshold: Tensor) -> tuple[Tensor, Tensor]:
        latent, features, edge_index, valid = self.encode(nodes, valid)
        rebuilt = self.decoder2(self.decoder1(latent, edge_index), edge_index)
        score = self.error(rebuilt, features, valid)
        return score, self.decision(score, self.setting(threshold))
