"""Where the block diagram's boxes and arrows lie, in SVG units."""

from collections import defaultdict
from dataclasses import dataclass

from l1gnn.report.figures import Layer

BOX_WIDTH, BOX_HEIGHT = 156, 34
_COLUMN, _ROW, _MARGIN = 170, 50, 24


@dataclass(frozen=True)
class Diagram:
    width: float
    height: float
    boxes: list[tuple[Layer, float, float]]  # each with the middle of its top edge
    arrows: list[str]


def diagram(layers: list[Layer]) -> Diagram:
    """Top to bottom, each layer below all that feed it. Arrows that others imply are left out."""
    above: dict[str, set[str]] = {}
    direct: dict[str, set[str]] = {}
    ranks: dict[str, int] = {}
    rows: dict[int, list[Layer]] = defaultdict(list)
    for layer in sorted(layers, key=lambda layer: layer.last_clock):
        sources = {name for name in layer.sources if name in above}
        implied = {name for source in sources for name in above[source]}
        above[layer.name], direct[layer.name] = sources | implied, sources - implied
        ranks[layer.name] = max((ranks[name] + 1 for name in sources), default=0)
        rows[ranks[layer.name]].append(layer)
    width = _COLUMN * max(map(len, rows.values())) + 2 * _MARGIN
    boxes = [
        (layer, width / 2 + (place - (len(row) - 1) / 2) * _COLUMN, 1.0 + rank * _ROW)
        for rank, row in rows.items()
        for place, layer in enumerate(row)
    ]
    at = {layer.name: (x, y) for layer, x, y in boxes}
    arrows = [
        _arrow(at[source], at[name], width) for name in direct for source in sorted(direct[name])
    ]
    return Diagram(width, (len(rows) - 1) * _ROW + BOX_HEIGHT + 2, boxes, arrows)


def _arrow(start: tuple[float, float], end: tuple[float, float], width: float) -> str:
    (x, y), (to_x, to_y) = start, end
    if to_y - y <= _ROW:
        return f"M{x} {y + BOX_HEIGHT}v5H{to_x}V{to_y}"
    side = _MARGIN / 2 if x < width / 2 else width - _MARGIN / 2  # round the rows between
    return f"M{x} {y + BOX_HEIGHT}v3H{side}V{to_y - _ROW + BOX_HEIGHT + 8}H{to_x}V{to_y}"
