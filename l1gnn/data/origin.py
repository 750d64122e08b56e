"""What a generated sample of tracks says of itself."""

from pathlib import Path
from typing import Literal

from l1gnn.data.formats import explaining_damage
from l1gnn.data.recipes import signal_point
from l1gnn.data.sample import read_stamp
from l1gnn.files import check_readable, file_format
from l1gnn.settings import Settings

Split = Literal["train", "validation", "test"]
# Columns with a list for each crossing: the places in the pool of its pile-up interactions, and
# the parton pT of all its interactions that reach the lowest QCD bin.
POOL_PLACES, PT_HATS = "pool_places", "pt_hats_gev"
RESPONSE = "response"  # in the stamp of a sample of Level-1 tracks


class Origin(Settings):
    """The options of `l1gnn generate` that made it."""

    recipe: str
    events: int
    seed: int
    split: Split
    pileup: float
    pool_size: int
    strange_decays: bool = True

    @property
    def stream(self) -> tuple[object, ...]:
        """Samples that agree in this start with the same collisions."""
        return self.recipe, self.split, self.seed, self.pileup, self.strange_decays

    @property
    def is_signal(self) -> bool:
        return signal_point(self.recipe) is not None


def read_origin(path: Path) -> Origin | None:
    """None for a file from elsewhere."""
    check_readable(path)
    if file_format(path) != "parquet":
        return None
    with explaining_damage(path):
        stamp = read_stamp(path)
    stamp = {key: value for key, value in stamp.items() if key not in ("format_version", RESPONSE)}
    return Origin.checked(stamp, path) if "pool_size" in stamp else None
