"""LLPNet: an EdgeConv autoencoder on the radius graph of an event's tracks."""

import math

import torch
from torch import Tensor

from l1gnn import qnn
from l1gnn.models.llp.config import Autoencoder, GttAutoencoderConfig, LLPNetConfig, WordAutoencoder
from l1gnn.models.llp.encoder import Encoder
from l1gnn.models.llp.front import FEATURE_EXPONENT, THRESHOLD_FIELD

_ERROR_BITS = 9


class ReconstructionError(torch.nn.Module):
    """The mean squared error over an event's tracks and features, weighted and capped for a score.

    The cap keeps one K-short from firing the trigger by itself. Training goes without both: the
    network would give up on displaced tracks, or learn to rebuild the signal's d0 as well.
    """

    def __init__(self, network: Autoencoder | WordAutoencoder, names: tuple[str, ...]) -> None:
        super().__init__()
        cap, exponent = network.track_error_cap, 2 * FEATURE_EXPONENT
        self.narrow = qnn.Quantize(bits=_ERROR_BITS, exponent=FEATURE_EXPONENT, signed=True)
        weights = {str(name): weight for name, weight in network.error_weights.items()}
        self.square = qnn.SumOfSquares(len(names), [weights.get(name, 1) for name in names])
        cap_bits = int(math.log2(cap)) - exponent if cap else None
        self.cap = (
            qnn.Quantize(bits=cap_bits, exponent=exponent, signed=False) if cap_bits else None
        )
        self.mean = qnn.GlobalMean(divisor=len(names), exponent=THRESHOLD_FIELD.exponent)

    def forward(self, rebuilt: Tensor, features: Tensor, valid: Tensor) -> Tensor:
        differences = self.narrow(rebuilt - features)
        if self.training:
            errors = differences.square().sum(dim=-1, keepdim=True)
        else:
            errors = self.cap(self.square(differences)) if self.cap else self.square(differences)
        score: Tensor = self.mean(errors, valid)
        return score


class LLPNet(Encoder):
    """Frames of tracks in; each event's anomaly score and decision out."""

    config: LLPNetConfig | GttAutoencoderConfig

    def __init__(self, config: LLPNetConfig | GttAutoencoderConfig) -> None:
        super().__init__(config)
        network = config.network
        self.decoder1 = self.block(2, 2 * network.latent, network.width)
        self.decoder2 = self.block(3, 2 * network.width, len(self.feature_names), signed=True)
        self.error = ReconstructionError(network, self.feature_names)

    def forward(self, nodes: Tensor, valid: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        latent, features, edge_index, valid, *flags = self.encode(nodes, valid)
        rebuilt = self.decoder2(self.decoder1(latent, edge_index), edge_index)
        score = self.error(rebuilt, features, valid)
        return score, self.decision(score, self.setting(threshold)), *flags
