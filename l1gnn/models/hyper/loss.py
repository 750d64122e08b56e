"""The loss of the paper's Eq. 10, with partially matched events as in its Appendix B.

Beside it, a loss on the very choices that the selection makes.
"""

from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from l1gnn.data.jets.events import TOP_LABELS
from l1gnn.ops.complete_graph import MEMBERS, edge_sources, hyperedge_members, side_edges


def targets(labels: NDArray[np.int8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which triplets are a top and which edges a W, from the labels `[event, place]`."""
    bits, capacity = 1 << labels.astype(np.int16), labels.shape[1]
    of_triplets = np.bitwise_or.reduce(bits[:, hyperedge_members(capacity)], axis=-1)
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


def choice_loss(logits: tuple[Tensor, Tensor, Tensor, Tensor], labels: NDArray[np.int8]) -> Tensor:
    """For a true top, on average: the cross-entropy of choosing it before every wrong triplet, and
    that of choosing its W among its three pairs."""
    top_logit, w_logit, triplets, _ = logits
    is_top, is_w = (torch.as_tensor(each, device=triplets.device) for each in targets(labels))
    event, node, slot = (is_top & triplets).nonzero().T
    wrong = top_logit[..., 0].masked_fill(is_top | ~triplets, -torch.inf).flatten(1).logsumexp(1)
    of_top = torch.nn.functional.softplus(wrong[event] - top_logit[event, node, slot, 0])

    pairs = list(combinations(range(MEMBERS), 2))
    ends = [[side_edges(labels.shape[1], *way) for way in (pair, pair[::-1])] for pair in pairs]
    sides = torch.as_tensor(np.array(ends), device=event.device)[..., node, slot]
    scores = torch.nn.functional.logsigmoid(w_logit.flatten(1)[event, sides]).logsumexp(dim=1)
    of_w = -(scores.log_softmax(dim=0) * is_w.flatten(1)[event, sides[:, 0]]).sum(dim=0)
    return (of_top + of_w).sum() / max(len(event), 1)


def _entropy(logit: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    each = torch.nn.functional.binary_cross_entropy_with_logits(
        logit[..., 0], wanted.float(), reduction="none"
    )
    return (each * mask).sum(dim=(1, 2)) / mask.sum(dim=(1, 2)).clamp_min(1)
