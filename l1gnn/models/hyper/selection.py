"""From the scores of triplets and edges to two tops that share no jet."""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from l1gnn import ops, qnn
from l1gnn.fixed import Field
from l1gnn.ops.complete_graph import MEMBERS
from l1gnn.qnn.arithmetic import Arithmetic
from l1gnn.qnn.complete import ALL_MEMBERS

SCORE = Field("score", 8, False, -8)
_W_SCORE = Field("w_score", 6, False, -6)
_FLAG = Field("flag", 1, False)
# A candidate's columns, in the order in which they decide between candidates.
_LOGIT, _JETS, _PAIR_SCORE, _B, _W = 0, 1, 2, 3, (4, 5)


def _sigmoid(logit: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -logit)))


class Candidates(torch.nn.Module):
    """Each triplet with its best pair as the W. Ties favour the jets in the earliest places."""

    def __init__(self, capacity: int, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.places = qnn.Places()
        self.bit = qnn.Table(
            np.exp2, bits=(capacity - 1).bit_length(), exponent=0, output=Field("bit", 16, False)
        )
        self.all_members = qnn.Gather(ALL_MEMBERS)
        self.members = torch.nn.ModuleList(qnn.Gather((member,)) for member in ALL_MEMBERS)
        self.others = [[n for n in range(MEMBERS) if n != b] for b in range(MEMBERS)]
        self.pairs = torch.nn.ModuleList(qnn.Gather(((i, j), (j, i))) for i, j in self.others)
        self.sigmoid = arithmetic.function(
            _sigmoid, Field("logit", 7, True, -3), Field("pair", 10, False, -10), between=True
        )
        self.join, self.best = qnn.Concat(), qnn.BestOf()

    def forward(
        self, top_logit: Tensor, w_logit: Tensor, valid: Tensor, triplets: Tensor
    ) -> Tensor:
        places, pair_score = self.places(valid), self.sigmoid(w_logit) * 0.5
        jets = [member(places, triplets) for member in self.members]
        choices = [
            self.join(pair(pair_score, triplets), b, jets[i], jets[j])
            for b, pair, (i, j) in zip(jets, self.pairs, self.others, strict=True)
        ]
        earliest = self.all_members(self.bit(places), triplets) * -1
        candidates: Tensor = self.join(top_logit, earliest, self.best(*choices))
        return candidates


class Selection(torch.nn.Module):
    """The best candidate, then the best that shares no jet with it.

    Gives whether there are two, and each one's b jet, W jets, score and W score; all zero if not.
    """

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.best, self.spread = qnn.Global(ops.GlobalBest), qnn.Gather("event")
        self.jets = qnn.Columns([_B, *_W])
        mine, theirs = zip(*product(range(MEMBERS), repeat=2), strict=True)
        self.mine, self.theirs = qnn.Columns(mine), qnn.Columns(theirs)
        self.is_zero = qnn.Table(
            lambda x: 1.0 * (x == 0), bits=2, exponent=0, start=-1, output=_FLAG
        )
        self.clashes = qnn.Sum(len(mine))
        self.join, self.larger = qnn.Concat(), qnn.BestOf()
        self.columns = torch.nn.ModuleList(qnn.Columns([n]) for n in range(_W[-1] + 2))
        # A candidate's score is never zero, so a threshold of zero accepts every one.
        least = SCORE.step if arithmetic.quantized else np.finfo(np.float32).tiny
        self.sigmoid = arithmetic.function(
            lambda logit: np.maximum(_sigmoid(logit), least), Field("logit", 8, True, -4), SCORE
        )
        self.w_score = arithmetic.round(_W_SCORE)

    def forward(self, candidates: Tensor, triplets: Tensor) -> list[Tensor]:
        first = self.best(candidates, triplets)
        taken = self.spread(self.jets(first), triplets)
        same = self.is_zero(self.mine(self.jets(candidates)) - self.theirs(taken))
        second = self.best(self.join(self.is_zero(self.clashes(same)), candidates), triplets)
        found, *second_top = (column(second) for column in self.columns)
        first_top = [column(first) for column in list(self.columns)[:-1]]
        fields = [*self._fields(first_top), *self._fields(second_top)]
        return [found, *(field * found for field in fields)]

    def _fields(self, top: list[Tensor]) -> list[Tensor]:
        one, other = (top[n] for n in _W)
        in_order = self.larger(self.join(one, other), self.join(other, one))
        later, earlier = self.columns[0](in_order), self.columns[1](in_order)
        return [top[_B], earlier, later, self.sigmoid(top[_LOGIT]), self.w_score(top[_PAIR_SCORE])]
