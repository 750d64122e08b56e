"""The base of every settings object, and the settings that several steps share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from l1gnn.errors import L1gnnError, check_format

MAX_LANES = 8


class Settings(BaseModel):
    """Immutable settings that refuse what they do not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                nearest = get_close_matches(str(key).lower(), cls.model_fields, 1, 0)[0]
                raise ValueError(f"there is no setting '{key}'; did you mean '{nearest}'?")
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} cannot be yes, no, true or false")
        return given

    @classmethod
    def checked(cls, given: object, source: object) -> Self:
        """Validate settings from `source`, with a message for each fault."""
        with _explained(source):
            return cls.model_validate(given)

    @classmethod
    def _from_build(cls, folder: Path, name: str, version: int) -> Self:
        """Read one of the JSON files that `l1gnn synth` leaves in a folder."""
        if not (path := folder / name).is_file():
            raise L1gnnError(f"{folder} holds no {name}; give a folder from `l1gnn synth`.")
        return cls.checked(stamped_json(path.read_bytes(), path, version), path)


@contextmanager
def _explained(source: object) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        faults = [
            ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"])))
            for fault in error.errors()
        ]
        raise L1gnnError(f"{source}: {'; '.join(faults)}".replace("Value error, ", "")) from None


def stamped_json(text: str | bytes, source: object, version: int) -> dict[str, Any]:
    """A JSON object of l1gnn's, if its format version is the one that we read."""
    try:
        given: dict[str, Any] = json.loads(text)
        check_format(source, given["format_version"], version)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise L1gnnError(f"{source} is damaged; delete it and make it again.") from None
    return given


class Selection(Settings):
    """Which tracks or jets a model sees."""

    min_pt_gev: float = Field(default=2.0, ge=0)
    max_abs_eta: float = Field(default=2.0, gt=0)


class Budget(Settings):
    """The most that a design may take. The resources are those of one die (SLR) of a VU13P."""

    latency_cycles: int = 234
    interval_cycles: int = 54
    logic_levels: int = 6
    lut: int = 432_000
    ff: int = 864_000
    dsp: int = 3_072
    bram36: int = 672


class Options(Settings):
    """Settings that callers of the Python API make themselves, and get our own errors from."""

    def __init__(self, **settings: Any) -> None:
        with _explained(type(self).__name__):
            super().__init__(**settings)


class Target(Options):
    """The chip and clock that firmware is built for, and how many nodes it takes per clock."""

    part: str = Field(default="xcvu13p-flga2577-2-e", pattern=r"^[A-Za-z0-9_-]+$")
    clock_mhz: float = Field(default=360.0, gt=0)
    lanes: int | None = Field(default=None, ge=1, le=MAX_LANES)
    budget: Budget = Budget()
