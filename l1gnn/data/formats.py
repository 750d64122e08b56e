"""What the readers share: opening ROOT files, and explaining a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uproot

from l1gnn.errors import L1gnnError


@contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except L1gnnError:
        raise
    except Exception as error:  # each decompressor has exceptions of its own for damaged bytes
        cause = " ".join(str(error).split())[:200]
        raise L1gnnError(
            f"{path} is truncated or damaged, or in a form that l1gnn cannot read. ({cause})"
        ) from error


@contextmanager
def open_root(path: Path) -> Iterator[Any]:
    # An open file, because uproot reads a colon in a path as the start of an object's name.
    with path.open("rb") as handle, uproot.open(handle, array_cache=None) as file:
        if file.file.fEND > path.stat().st_size:
            raise L1gnnError(
                f"{path} is truncated: it has {path.stat().st_size} of its {file.file.fEND} "
                "bytes. Copy it again."
            )
        yield file
