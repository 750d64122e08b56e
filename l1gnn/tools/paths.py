"""The deepest path through a module's logic, by the names that the RTL gave its ends."""

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from pydantic import BaseModel

Bit = int | str  # Yosys numbers its nets, and writes constants as text


class LogicPath(BaseModel):
    levels: int
    start: str
    end: str
    cells: list[str]


def deepest_path(
    module: Mapping[str, Any],
    order: Iterable[Bit],
    arcs: Callable[[Bit], Iterable[tuple[Bit, int]]],
    drivers: Mapping[Bit, str],
    registered: Mapping[Bit, Bit],
) -> LogicPath | None:
    """`order` lists nets after those that their `arcs` come from. `drivers` has each net's type of
    cell, and `registered` the output of the flip-flop that a net ends in."""
    best: dict[Bit, tuple[int, Bit | None]] = {}
    for bit in order:
        steps = [(best[source][0] + depth, source) for source, depth in arcs(bit)]
        best[bit] = max(steps, key=itemgetter(0)) if steps else (0, None)
    end = max(best.keys() & registered.keys(), key=lambda bit: (best[bit][0], bit), default=None)
    if end is None or not best[end][0]:
        return None
    start, kinds = end, list[str]()
    while (source := best[start][1]) is not None:
        start, kinds = source, [drivers[start], *kinds]
    cells = [
        name
        for is_carry, run in groupby(kinds, lambda kind: kind.startswith("CARRY"))
        for name in (["carry chain"] if is_carry else run)
    ]
    ends = (_name(module, bit) for bit in (start, registered[end]))
    return LogicPath(levels=best[end][0], start=next(ends), end=next(ends), cells=cells)


def _name(module: Mapping[str, Any], bit: Bit) -> str:
    names = [
        f"{name}[{net['bits'].index(bit)}]"
        for name, net in module.get("netnames", {}).items()
        if not name.startswith("$") and bit in net["bits"]
    ]
    return min(names, key=len, default="unnamed")
