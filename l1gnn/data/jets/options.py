"""What a file of jets cannot say for itself."""

from typing import Any

from l1gnn.settings import Options

_QUARKS = 6


class JetReading(Options):
    """`btag_branch` above `btag_threshold` makes a b tag in NanoAOD. `labels` are the codes, in
    HyPER's layouts, of one top's b jet and W jets, then of the other's; with none, no truth is
    read from any layout. `tree` chooses among those of a ROOT file."""

    btag_branch: str | None = None
    btag_threshold: float | None = None
    labels: tuple[int, ...] = (1, 2, 3, 4, 5, 6)
    tree: str | None = None

    def model_post_init(self, _: Any) -> None:
        if self.labels and {len(self.labels), len(set(self.labels))} != {_QUARKS}:
            raise ValueError(f"labels must be six different codes, not {self.labels}")
        if self.btag_threshold is not None and not self.btag_branch:
            raise ValueError("btag_threshold needs the btag_branch that it is for")

    def without_truth(self) -> "JetReading":
        return self.model_copy(update={"labels": ()})
