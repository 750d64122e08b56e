"""The loss of the paper's Eq. 10, with partially matched events as in its Appendix B."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn.data.jets.events import TOP_LABELS
from l1gnn.ops.complete_graph import edge_sources, triplet_members


def targets(labels: NDArray[np.int8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which triplets are a top and which edges a W, from the labels `[event, place]`."""
    bits, capacity = 1 << labels.astype(np.int16), labels.shape[1]
    of_triplets = np.bitwise_or.reduce(bits[:, triplet_members(capacity)], axis=-1)
    of_edges = bits[..., None] | bits[:, edge_sources(capacity)]
    tops = 1 << np.array(TOP_LABELS)
    return np.isin(of_triplets, tops.sum(axis=1)), np.isin(of_edges, tops[:, 1:].sum(axis=1))


def event_losses(
    logits: tuple[Tensor, Tensor, Tensor, Tensor], labels: NDArray[np.int8], alpha: float
) -> Tensor:
    """For each event, from `HyPER.logits`. One without a whole top has only its W loss."""
    top_logit, w_logit, triplets, edges = logits
    is_top, is_w = (torch.as_tensor(each, device=edges.device) for each in targets(labels))
    weight = alpha * (is_top & triplets).flatten(1).any(dim=1)
    of_tops, of_ws = _entropy(top_logit, is_top, triplets), _entropy(w_logit, is_w, edges)
    return weight * of_tops + (1 - weight) * of_ws


def _entropy(logit: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    each = torch.nn.functional.binary_cross_entropy_with_logits(
        logit[..., 0], wanted.float(), reduction="none"
    )
    return (each * mask).sum(dim=(1, 2)) / mask.sum(dim=(1, 2)).clamp_min(1)
