"""What the two writers share: templates, the hand-written sources, and names for nets."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import jinja2

from l1gnn.backend.circuit import Net
from l1gnn.backend.compiler import Firmware

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("l1gnn.backend"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, firmware: Firmware, **context: Any) -> str:
    design = firmware.design
    shared = {"design": design, "graph": firmware.graph, "node_bits": design.node_bits, "zip": zip}
    return TEMPLATES.get_template(f"{template}.j2").render(shared | context)


def library(package: str, suffix: str) -> dict[str, str]:
    """The hand-written sources of `l1gnn.hls` or `l1gnn.firmware`, by file name."""
    sources = sorted(files(package).iterdir(), key=lambda source: source.name)
    return {each.name: each.read_text("utf-8") for each in sources if each.name.endswith(suffix)}


def net_names(nets: Iterable[Net]) -> dict[Net, str]:
    """A unique name for each net, which tells its tensor and column where it has one."""
    return {net: f"v{number}_{net.name}".rstrip("_") for number, net in enumerate(nets)}
