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
    """Top to bottom, each layer just above the first that it feeds."""
    layers = sorted(layers, key=lambda layer: layer.last_clock)
    sources = _direct_sources(layers)
    heights: dict[str, int] = defaultdict(int)
    for name in reversed(sources):
        for source in sources[name]:
            heights[source] = max(heights[source], heights[name] + 1)
    rows: dict[int, list[Layer]] = defaultdict(list)
    # Long arrows run down the left margin, so the boxes that they end at go first.
    for layer in sorted(
        layers, key=lambda x: -max((heights[s] for s in sources[x.name]), default=0)
    ):
        rows[heights[layer.name]].append(layer)
    width, top = _COLUMN * max(map(len, rows.values())) + 2 * _MARGIN, max(rows)
    boxes = [
        (layer, width / 2 + (place - (len(row) - 1) / 2) * _COLUMN, 1.0 + (top - height) * _ROW)
        for height, row in rows.items()
        for place, layer in enumerate(row)
    ]
    at = {layer.name: (x, y) for layer, x, y in boxes}
    arrows = [_arrow(at[source], at[name]) for name in sources for source in sources[name]]
    return Diagram(width, top * _ROW + BOX_HEIGHT + 2, boxes, arrows)


def _direct_sources(layers: list[Layer]) -> dict[str, list[str]]:
    """Without the arrows that other arrows imply."""
    above: dict[str, set[str]] = {}
    direct = {}
    for layer in layers:
        sources = {name for name in layer.sources if name in above}
        implied = {name for source in sources for name in above[source]}
        above[layer.name], direct[layer.name] = sources | implied, sorted(sources - implied)
    return direct


def _arrow(start: tuple[float, float], end: tuple[float, float]) -> str:
    (x, y), (to_x, to_y) = start, end
    if to_y - y <= _ROW:
        return f"M{x} {y + BOX_HEIGHT}v6H{to_x}V{to_y}"
    leaving = f"M{x - BOX_WIDTH / 3} {y + BOX_HEIGHT}v3"
    return f"{leaving}H{_MARGIN / 2}V{to_y + BOX_HEIGHT / 2}H{to_x - BOX_WIDTH / 2}"
