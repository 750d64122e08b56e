"""What the readers share: telling file formats apart, and explaining a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import uproot

from l1gnn.errors import L1gnnError
from l1gnn.files import check_readable

Format = Literal["root", "parquet", "hdf5"]
_MAGIC: dict[bytes, Format] = {b"root": "root", b"PAR1": "parquet", b"\x89HDF": "hdf5"}


def file_format(path: Path) -> Format | None:
    check_readable(path)
    with path.open("rb") as file:
        return _MAGIC.get(file.read(4))


@contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except L1gnnError:
        raise
    except Exception as error:  # each decompressor has exceptions of its own for damaged bytes
        cause = " ".join(str(error).split())[:200]
        raise L1gnnError(f"{path} is truncated or damaged; copy it again. ({cause})") from error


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
