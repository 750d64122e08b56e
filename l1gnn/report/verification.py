"""What co-simulation found."""

from pydantic import BaseModel


class Check(BaseModel):
    """One form of the design in one scenario, and the first of its failures."""

    form: str
    scenario: str
    failures: list[str] = []


class Verification(BaseModel):
    """`mismatches` counts the events that any form got wrong, in any bit or by any clock."""

    events: int = 0
    mismatches: int = 0
    corner_events: int = 0
    forms: list[str] = []
    scenarios: list[str] = []
    failures: list[str] = []
    checks: list[Check] = []
    waveform: str | None = None
    latency_cycles: int | None = None
    interval_cycles: int | None = None
