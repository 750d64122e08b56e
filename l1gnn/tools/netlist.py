"""Resources, logic levels and fan-out of a hierarchical Yosys netlist for UltraScale+.

Each module is measured once and summed up by its ports, so paths that cross modules count whole.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

from pydantic import BaseModel

from l1gnn.errors import L1gnnError
from l1gnn.tools.paths import Bit, LogicPath, deepest_path

Pin = tuple[str, int]

_LOGIC = re.compile(r"LUT\d|INV")
_LUT_MEMORIES = {
    **dict.fromkeys(("RAM32X1S", "RAM64X1S"), 1),
    **dict.fromkeys(("RAM32X1D", "RAM64X1D", "RAM128X1S"), 2),
    **dict.fromkeys(("RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"), 4),
    **dict.fromkeys(("RAM32M16", "RAM64M8", "RAM256X1D", "RAM512X1S"), 8),
    **dict.fromkeys(("RAM32X16DR8", "RAM64X8SW"), 8),
}
_COSTS: dict[str, tuple[str, float]] = {
    **{kind: ("lut", count) for kind, count in _LUT_MEMORIES.items()},
    **dict.fromkeys(("SRL16E", "SRLC32E"), ("lut", 1)),
    **dict.fromkeys(("FDRE", "FDSE", "FDCE", "FDPE"), ("ff", 1)),
    "DSP48E2": ("dsp", 1),
    "RAMB18E2": ("bram36", 0.5),
    "RAMB36E2": ("bram36", 1),
    "URAM288": ("uram", 1),
}
_CLOCK_PIN = re.compile(r"C|.*CLK.*")
_ADDRESS_PIN = re.compile(r"(ADDR|DPRA|A).*")


class Cost(BaseModel, frozen=True):
    resources: dict[str, float]
    logic_levels: int
    path: LogicPath | None = None  # the deepest inside any one of its modules


class Synthesis(BaseModel, frozen=True):
    total: Cost
    stages: dict[str, Cost]
    longest_carry_chain_bits: int
    largest_fan_out: int


@dataclass
class _Part:
    """A cell or a module, as seen from outside. Depths are in logic levels."""

    resources: Counter[str] = field(default_factory=Counter)
    from_register: dict[Pin, int] = field(default_factory=dict)
    to_register: dict[Pin, int] = field(default_factory=dict)
    through: list[tuple[list[Pin], list[Pin], int]] = field(default_factory=list)
    loads: dict[Pin, int] = field(default_factory=dict)
    levels: int = 0
    carry_bits: int = 0
    fan_out: int = 0
    path: LogicPath | None = None


def measure(modules: Mapping[str, Any], top: str) -> Synthesis:
    """`modules` is that entry of Yosys' JSON. An attribute names the stage of each cell of the top,
    and of any core in it."""
    design = _Module(modules, top, known := dict[str, _Part]())
    cores = [cell["type"] for cell, _ in design.cells if "l1gnn_core" in cell["attributes"]]
    whole = design.summary()
    resources: dict[str, Counter[str]] = defaultdict(Counter)
    levels: Counter[str] = Counter()
    paths: dict[str, LogicPath | None] = defaultdict(lambda: None)
    for module in (design, *(_Module(modules, name, known) for name in cores)):
        for cell, part in module.cells:
            if stage := cell["attributes"].get("l1gnn_stage"):
                resources[stage].update(part.resources)
                levels[stage] = max(levels[stage], module.levels_into(cell, part))
                paths[stage] = _deeper(paths[stage], part.path)
    return Synthesis(
        total=Cost(resources=dict(whole.resources), logic_levels=whole.levels),
        stages={
            name: Cost(resources=dict(resources[name]), logic_levels=levels[name], path=paths[name])
            for name in resources
        },
        longest_carry_chain_bits=whole.carry_bits,
        largest_fan_out=whole.fan_out,
    )


def _deeper(*paths: LogicPath | None) -> LogicPath | None:
    return max(paths, key=lambda path: path.levels if path else 0)


def _pins(cell: Mapping[str, Any], direction: str) -> list[Pin]:
    ports = [port for port, way in cell["port_directions"].items() if way == direction]
    return [(port, i) for port in ports for i in range(len(cell["connections"].get(port, ())))]


def _primitive(cell: Mapping[str, Any], continues_chain: bool) -> _Part:
    kind, outputs = cell["type"], _pins(cell, "output")
    inputs = [pin for pin in _pins(cell, "input") if not _CLOCK_PIN.fullmatch(pin[0])]
    part = _Part(loads=dict.fromkeys(inputs, 1))
    if kind.startswith("CARRY"):
        entering = [pin for pin in inputs if not (continues_chain and pin[0] == "CI")]
        part.through = [(entering, outputs, 1), (inputs, outputs, 0)]
        return part
    if not (_LOGIC.fullmatch(kind) or kind in _COSTS):
        raise L1gnnError(f"Yosys made a cell of type {kind}, which l1gnn cannot count.")
    resource, count = _COSTS.get(kind, ("lut", 1))
    part.resources[resource] = count  # type: ignore[assignment]
    if kind not in _COSTS or resource == "dsp":  # Yosys leaves a DSP's registers outside it
        part.through = [(inputs, outputs, 1)]
        return part
    part.to_register = dict.fromkeys(inputs, 0)
    part.from_register = dict.fromkeys(outputs, int(resource != "ff"))
    if resource == "lut":
        part.through = [([pin for pin in inputs if _ADDRESS_PIN.fullmatch(pin[0])], outputs, 1)]
    return part


def _bits(cell: Mapping[str, Any], pins: list[Pin]) -> Iterator[Bit]:
    """The nets on these pins, leaving out constants and what is not connected."""
    for port, index in pins:
        wires = cell["connections"].get(port, ())
        if index < len(wires) and isinstance(wires[index], int):
            yield wires[index]


class _Module:
    def __init__(self, modules: Mapping[str, Any], name: str, known: dict[str, _Part]) -> None:
        self.module, self.ports = modules[name], modules[name]["ports"]
        cells = list(modules[name]["cells"].values())
        carries = [cell for cell in cells if cell["type"].startswith("CARRY")]
        self.chained = {cell["connections"]["CO"][-1]: cell for cell in carries}
        self.cells = [(cell, self._part(modules, cell, known)) for cell in cells]
        self.drivers: dict[Bit, list[tuple[list[Bit], int]]] = defaultdict(list)
        self.arrival: dict[Bit, int] = {}
        self.remaining: dict[Bit, int] = {}
        self.loads: Counter[Bit] = Counter()
        for cell, part in self.cells:
            self._connect(cell, part)
        sources = {bit: [s for arc, _ in arcs for s in arc] for bit, arcs in self.drivers.items()}
        self.order = list(TopologicalSorter(sources).static_order())
        for bit in self.order:
            for source, depth in self._arcs(bit):
                if source in self.arrival:
                    _raise(self.arrival, bit, self.arrival[source] + depth)
        for bit in reversed(self.order):
            for source, depth in self._arcs(bit) if bit in self.remaining else ():
                _raise(self.remaining, source, self.remaining[bit] + depth)

    def levels_into(self, cell: Mapping[str, Any], part: _Part) -> int:
        """The deepest path that ends in a cell, from a register or from the module's inputs."""
        ends = [(bit, d) for pin, d in part.to_register.items() for bit in _bits(cell, [pin])]
        return max([part.levels, *(self.arrival.get(bit, 0) + depth for bit, depth in ends)])

    def summary(self) -> _Part:
        whole = _Part(path=_deeper(self._path(), *(part.path for _, part in self.cells)))
        for cell, part in self.cells:
            whole.resources.update(part.resources)
            whole.levels = max(whole.levels, self.levels_into(cell, part))
            whole.carry_bits = max(whole.carry_bits, part.carry_bits, self._chain_bits(cell))
            whole.fan_out = max(whole.fan_out, part.fan_out)
        whole.fan_out = max([whole.fan_out, *self.loads.values()])
        inputs, outputs = self._port_pins("input"), self._port_pins("output")
        whole.loads = {pin: self.loads[bit] for pin, bit in inputs}
        whole.to_register = {
            pin: self.remaining[bit] for pin, bit in inputs if bit in self.remaining
        }
        whole.from_register = {
            pin: self.arrival[bit] for pin, bit in outputs if bit in self.arrival
        }
        entries = {bit: pin for pin, bit in inputs}
        for pin, bit in outputs:
            reached = self._cone(bit)
            whole.through += [([entries[b]], [pin], d) for b, d in reached.items() if b in entries]
        return whole

    def _path(self) -> LogicPath | None:
        cells = [cell for cell, _ in self.cells]
        drivers = {bit: c["type"] for c in cells for bit in _bits(c, _pins(c, "output"))}
        flip_flops = [cell["connections"] for cell in cells if cell["type"].startswith("FD")]
        registered = {
            wires[0]: pins["Q"][0]
            for pins in flip_flops
            for pin, wires in pins.items()
            if pin != "Q"
        }
        return deepest_path(self.module, self.order, self._arcs, drivers, registered)

    def _part(self, modules: Mapping[str, Any], cell: Any, known: dict[str, _Part]) -> _Part:
        kind = cell["type"]
        if kind not in modules or {"blackbox", "whitebox"} & modules[kind]["attributes"].keys():
            return _primitive(cell, cell["connections"].get("CI", [None])[0] in self.chained)
        if kind not in known:
            known[kind] = _Module(modules, kind, known).summary()
        return known[kind]

    def _connect(self, cell: Mapping[str, Any], part: _Part) -> None:
        for depths, by_bit in (
            (part.from_register, self.arrival),
            (part.to_register, self.remaining),
        ):
            for pin, depth in depths.items():
                for bit in _bits(cell, [pin]):
                    _raise(by_bit, bit, depth)
        for pin, count in part.loads.items():
            self.loads.update(dict.fromkeys(_bits(cell, [pin]), count))
        for inputs, outputs, depth in part.through:
            sources = list(_bits(cell, inputs))
            for bit in _bits(cell, outputs):
                self.drivers[bit].append((sources, depth))

    def _arcs(self, bit: Bit) -> Iterator[tuple[Bit, int]]:
        return (
            (source, depth) for sources, depth in self.drivers.get(bit, ()) for source in sources
        )

    def _cone(self, bit: Bit) -> dict[Bit, int]:
        """Every net that reaches `bit` without a register, with the depth from it."""
        reached = {bit: 0}
        for source, depth in self._arcs(bit):
            for earlier, before in self._cone(source).items():
                _raise(reached, earlier, before + depth)
        return reached

    def _chain_bits(self, cell: Any) -> int:
        bits = 0
        while cell and cell["type"].startswith("CARRY"):
            bits += len(cell["connections"]["S"])
            cell = self.chained.get(cell["connections"]["CI"][0])
        return bits

    def _port_pins(self, direction: str) -> list[tuple[Pin, Bit]]:
        ports = {name: p["bits"] for name, p in self.ports.items() if p["direction"] == direction}
        return [((name, i), bit) for name, bits in ports.items() for i, bit in enumerate(bits)]


def _raise(depths: dict[Bit, int], bit: Bit, depth: int) -> None:
    depths[bit] = max(depths.get(bit, 0), depth)
