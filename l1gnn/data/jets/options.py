"""What a file of jets cannot say for itself."""

from typing import Any

from l1gnn.settings import Options


class JetReading(Options):
    """For NanoAOD, which score above what makes a b tag. For HyPER's layouts, the label codes:
    those of the b jet and the W jets of one top, then of the other."""

    btag_branch: str | None = None
    btag_threshold: float | None = None
    labels: tuple[int, int, int, int, int, int] = (1, 2, 3, 4, 5, 6)

    def model_post_init(self, _: Any) -> None:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError(f"labels must be six different codes, not {self.labels}")
        if self.btag_threshold is not None and not self.btag_branch:
            raise ValueError("btag_threshold needs the btag_branch that it is for")
