"""The one driver that every bench uses: set the inputs for each clock, and note the outputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, ReadOnly

Transfers = list[tuple[int, ...]]


async def play(
    dut: Any,
    clock: str,
    inputs: Mapping[str, Sequence[int]],
    watched: Sequence[Sequence[str]],
    hold: Callable[[int], bool] | None = None,
) -> list[Transfers]:
    """For each watched `(valid, *signals)`, a `(clock, *values)` for each clock when it is valid.

    Entry `n` of an input, and what is noted for clock `n`, are what rising edge `n` samples.
    Where `hold` is true of a clock, its inputs stay for the next, and the later entries wait.
    """
    ticking = Clock(dut[clock], 2, "ns", impl="gpi")
    ticking.start(start_high=True)
    falling = FallingEdge(dut[clock])
    driven = [(dut[name], values) for name, values in inputs.items()]
    noted: list[Transfers] = [[] for _ in watched]
    handles = [(dut[valid], [dut[name] for name in names]) for valid, *names in watched]
    number = entry = 0
    before = None
    while entry < len(driven[0][1]):
        await falling
        for signal, values in driven:
            if before is None or values[entry] != values[before]:
                signal.value = values[entry]
        await ReadOnly()
        for transfers, (valid, signals) in zip(noted, handles, strict=True):
            if valid.value:
                transfers.append((number, *(int(str(signal.value), 2) for signal in signals)))
        before = entry
        entry += not (hold and hold(number))
        number += 1
    await falling
    ticking.stop()
    return noted
