"""A share of counted things, with its error."""

from typing import Any

import numpy as np
from pydantic import BaseModel


class Ratio(BaseModel):
    """With its binomial error; both are null where nothing was counted."""

    passed: int
    total: int
    value: float | None
    error: float | None

    @staticmethod
    def of(passed: Any, counted: Any = True) -> "Ratio":
        """From two arrays of flags."""
        passed, counted = np.broadcast_arrays(passed, counted)
        return Ratio.counts(int((passed & counted).sum()), int(counted.sum()))

    @staticmethod
    def counts(passed: int, total: int) -> "Ratio":
        if not total:
            return Ratio(passed=0, total=0, value=None, error=None)
        error = (passed * (total - passed) / total**3) ** 0.5
        return Ratio(passed=passed, total=total, value=passed / total, error=error)

    def __str__(self) -> str:
        if self.passed in (0, self.total):  # where the binomial error is a misleading zero
            return f"{self.passed} of {self.total}"
        return f"{self.value:.3f} ± {self.error:.3f}"
