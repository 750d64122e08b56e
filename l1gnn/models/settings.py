"""The settings that the configs of all models share."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from l1gnn.data.layout import Layout
from l1gnn.settings import Settings

FORMAT_VERSION = 1
ANY_CASE = BeforeValidator(lambda word: str(word).lower())
Width = Annotated[int, Field(ge=1, le=128)]
Bits = Annotated[int, Field(ge=2, le=12)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
OwnData = Annotated[Layout | None, Field(exclude_if=lambda layout: layout is None)]


class Descent(Settings):
    """The learning rate is cut whenever the validation loss stalls, or falls along a cosine."""

    epochs: int = Field(default=20, ge=1)
    batch_events: int = Field(default=32, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)
    schedule: Annotated[Literal["plateau", "cosine"], ANY_CASE] = "plateau"
    plateau_factor: float = Field(default=0.5, gt=0, lt=1)
    plateau_patience: int = Field(default=3, ge=0)
