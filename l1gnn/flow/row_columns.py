"""Outputs of many columns, or of nodes and their links, as a list for each event."""

from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from l1gnn.data.nodes import MEMBERS_SUFFIX


def listed(
    outputs: Mapping[str, NDArray[Any]],
    valid: NDArray[np.bool_],
    kept: NDArray[np.bool_],
    counts: NDArray[np.int64],
) -> dict[str, Any]:
    """`kept` says which of the file's objects, `counts` in each event, the frames hold.

    Nodes then stand where the file has them, with None for those that were cut.
    """
    in_file = np.zeros(valid.shape, np.int64)
    in_file[valid] = (np.arange(len(kept)) - (counts.cumsum() - counts).repeat(counts))[kept]
    columns: dict[str, Any] = {}
    for name, values in outputs.items():
        if name in columns or values.ndim < 3:
            columns.setdefault(name, values if values.ndim == 1 else ak.Array(values.copy()))
            continue
        rows = values[..., 0] if values.shape[-1] == 1 else values
        if values.ndim == 3:
            found = ak.Array(rows[valid])[ak.mask(kept.cumsum() - 1, kept)]
            columns[name] = ak.unflatten(found, counts)
            continue
        others = outputs.get(name + MEMBERS_SUFFIX)
        present = (
            valid[..., None] & np.ones(values.shape[2], bool)
            if others is None
            else others[..., 0] > 0
        )
        event, place, _ = np.nonzero(present)
        links = present.sum(axis=(1, 2))
        columns[name] = ak.unflatten(rows[present], links)
        if others is not None:
            places = np.column_stack([others[present].astype(np.int64) - 1, place])
            members = in_file[event[:, None], places if places.shape[1] == 2 else np.sort(places)]
            columns[name + MEMBERS_SUFFIX] = ak.unflatten(members.astype(np.int32), links)
    return columns
