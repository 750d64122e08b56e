"""Where l1gnn keeps its files, and how it writes them whole or not at all."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_cache_path

from l1gnn.errors import L1gnnError

Files = str | Path | Iterable[str | Path]
Format = Literal["root", "parquet", "hdf5", "model"]
_MAGIC: dict[bytes, Format] = {b"root": "root", b"PAR1": "parquet", b"\x89HDF": "hdf5"}


def as_paths(files: Files) -> list[Path]:
    """One file or several, as callers of the Python API may give them."""
    return [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))


def cache_folder(name: str) -> Path:
    """A folder for results that can be made again, under `L1GNN_CACHE` if that is set."""
    folder = Path(os.environ.get("L1GNN_CACHE") or user_cache_path("l1gnn")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_all_readable(paths: Sequence[Path]) -> None:
    if not paths:
        raise L1gnnError("No file of events was given.")
    for path in paths:
        check_readable(path)


def check_readable(path: Path) -> None:
    """Refuse a path that is not a file with something in it."""
    if path.is_dir():
        raise L1gnnError(f"{path} is a folder; give its files, such as {path / '*.parquet'}.")
    if not path.is_file():
        raise L1gnnError(f"There is no file {path}.")
    if path.stat().st_size == 0:
        raise L1gnnError(f"{path} is an empty file (0 bytes); make or copy it again.")


def file_format(path: Path) -> Format | None:
    with path.open("rb") as file:
        start = file.read(10)
    # A safetensors file has its JSON header from its ninth byte.
    return _MAGIC.get(start[:4], "model" if start[8:] == b'{"' else None)


def check_output(path: Path, kind: Format | None, *, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, to replace an input or another kind of file."""
    if path.resolve() in {source.resolve() for source in inputs}:
        raise L1gnnError(f"{path} is also an input; give the output another name.")
    _check_place(path)
    if path.is_file() and (found := file_format(path)) not in (None, kind):
        what = {"parquet": "a Parquet file", "model": "a trained model"}.get(
            found, "a ROOT or HDF5 file"
        )
        raise L1gnnError(f"{path} is {what}, and would be lost; choose another name.")


def _check_place(path: Path) -> None:
    if path.is_dir():
        raise L1gnnError(f"{path} is a folder; give the name of a file to write.")
    if any(parent.is_file() for parent in path.parents):
        raise L1gnnError(f"{path} lies below a file, not a folder; choose another place.")
    path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    _check_place(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".l1gnn-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        scratch.replace(path)


def digest(*parts: str | bytes | Path) -> str:
    """SHA-256 over texts, bytes and the contents of files."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
        else:
            total.update(
                hashlib.sha256(
                    part.encode(errors="replace") if isinstance(part, str) else part
                ).digest()
            )
    return total.hexdigest()


def cached_folder(kind: str, key: str, make: Callable[[Path], None]) -> Path:
    """The cache's folder for `key`. If it is missing, `make` fills it; it appears only whole."""
    folder = cache_folder(kind) / key[:32]
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            for left_by_a_kill in folder.parent.glob(f".{folder.name}-*"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            with tempfile.TemporaryDirectory(
                dir=folder.parent, prefix=f".{folder.name}-"
            ) as scratch:
                (fresh := Path(scratch) / "new").mkdir()
                make(fresh)
                fresh.rename(folder)
    return folder


def folder_digest(folder: Path, *patterns: str) -> str:
    """A digest of the names and contents of the matching files below `folder`."""
    paths = sorted(path for pattern in patterns for path in folder.rglob(pattern) if path.is_file())
    return digest(*(part for path in paths for part in (path.relative_to(folder).as_posix(), path)))


@cache
def toolkit_digest() -> str:
    """Changes whenever l1gnn's own code does, or a library that shapes its results."""
    packages = ("l1gnn", "l1gnn.firmware", "l1gnn.hls", "l1gnn.sim")
    folders = [Path(import_module(package).__path__[0]) for package in packages]
    sources = [
        folder_digest(folder, "*.py", "*.j2", "*.sv", "*.h", "*.parquet") for folder in folders
    ]
    return digest(
        *sources, *map(version, ("alkaid", "brevitas", "cocotb", "hls4ml", "qonnx", "torch"))
    )
