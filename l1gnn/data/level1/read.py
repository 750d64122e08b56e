"""Level-1 tracks from any file: measured ones as they are, and true ones through the response."""

from collections.abc import Iterator
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow.parquet as pq

from l1gnn.data.formats import explaining_damage
from l1gnn.data.layout import Layout
from l1gnn.data.level1.links import CHANNELS, from_pattern, on_links, valid_tracks
from l1gnn.data.level1.ntuple import is_ntuple, read_ntuple
from l1gnn.data.level1.patterns import NO_STROBE, Pattern, is_pattern, read_pattern
from l1gnn.data.level1.response import MEASURED, TRUTH, Response
from l1gnn.data.own import own_or_known
from l1gnn.data.read import CHUNK_EVENTS, own_tracks, read_tracks
from l1gnn.data.tracks import Tracks
from l1gnn.errors import L1gnnError
from l1gnn.files import check_readable, file_format


def measured_tracks(
    path: Path, response: Response, span: range | None = None, layout: Layout | None = None
) -> Iterator[Tracks]:
    """Tracks that have a production point are true ones."""
    own = own_tracks(path, MEASURED, layout) if layout else None
    for tracks in own_or_known(path, own, _known(path, response, span)):
        if not (tracks.columns["pt"] > 0).all():
            raise L1gnnError(f"{path} has a track whose pt is not above zero; remove it.")
        if np.isin(np.abs(tracks.columns["d0"]), (999, 9990)).any():
            raise L1gnnError(
                f"{path} has a d0 of ±999, which prompt fits write; use extended tracking."
            )
        yield tracks


def link_tracks(
    path: Path, response: Response, span: range | None = None, layout: Layout | None = None
) -> Iterator[Tracks]:
    """As `on_links` gives them."""
    check_readable(path)
    if is_pattern(path):
        yield valid_tracks(from_pattern(read_input_pattern(path)).words)
    else:
        yield from map(on_links, measured_tracks(path, response, span, layout))


def read_input_pattern(path: Path) -> Pattern:
    """A pattern for a board's 54 inputs, with at least one event."""
    pattern = read_pattern(path).of_channels(CHANNELS)
    if len(paused := np.argwhere(pattern.flags & NO_STROBE)):
        raise L1gnnError(
            f"{path}: the strobe is low in frame {paused[0, 0]} of link {paused[0, 1]}, and the "
            "board takes a frame in every clock."
        )
    if not len(from_pattern(pattern).starts):
        raise L1gnnError(f"{path} starts no packet on the input links 0 to {CHANNELS[-1]}.")
    return pattern


def _known(path: Path, response: Response, span: range | None) -> Iterator[Tracks]:
    with explaining_damage(path):
        is_measured = file_format(path) == "parquet" and "x" not in pq.read_schema(path).names
    if is_measured:
        yield from read_tracks(path, set(MEASURED), span)
    elif is_ntuple(path):
        yield from map(_flat, read_ntuple(path, CHUNK_EVENTS, span))
    else:
        yield from map(response, read_tracks(path, TRUTH, span))


def _flat(chunk: ak.Array) -> Tracks:
    columns = {name: ak.to_numpy(ak.flatten(chunk[name])) for name in chunk.fields}
    return Tracks(columns, np.asarray(ak.num(chunk["pt"]), np.int64))
