"""The target file: a part, a clock and a budget."""

from pathlib import Path
from typing import Any

from l1gnn.errors import L1gnnError
from l1gnn.settings import Target
from l1gnn.shipped import SHIPPED, TARGETS
from l1gnn.yaml_file import read_yaml

FORMAT_VERSION = 1


def read_target(path: str | Path, **changes: Any) -> Target:
    """A checked target from a YAML file, or the shipped one of this name, with any `changes`."""
    if not Path(path).is_file():
        if str(path).lower() not in TARGETS:
            raise L1gnnError(
                f"There is no target file {path}, and the shipped targets are {', '.join(TARGETS)}."
            )
        path = SHIPPED / f"{str(path).lower()}.yaml"
    given = read_yaml(Path(path), FORMAT_VERSION)
    given.pop("format_version", None)
    target = Target.checked(given, path)
    # A default that suits one board would pass or fail a design for another without a word.
    needed = {"part", "clock_mhz"} - given.keys()
    needed |= {
        f"budget.{key}"
        for key in {"latency_cycles", "interval_cycles"} - {*given.get("budget", ())}
    }
    if needed:
        raise L1gnnError(f"{path} must set {', '.join(sorted(needed))}.")
    if not target.chip:
        raise L1gnnError(f"{path}: l1gnn does not know the size of {target.part}; give its `chip`.")
    return Target(**given | changes)
