"""The bench of `l1gnn_result_out`."""

from typing import Any

import cocotb
import numpy as np

from l1gnn.stimulus.beats import LOST, MALFORMED

from .player import Transfers, play
from .streams import assert_same, primitive

_CLOCKS = 600


@cocotb.test()
async def holds_a_result_and_owns_up_to_losses(dut: Any) -> None:
    port, rng = primitive(), np.random.default_rng(0)
    comes, ready = rng.random(_CLOCKS) < 0.4, rng.random(_CLOCKS) < 0.6
    status, rows = rng.integers(4, size=_CLOCKS), rng.integers(1 << port.row_w, size=_CLOCKS)
    good = comes & (status & MALFORMED == 0)
    ends = comes & ~(good & (rng.random(_CLOCKS) < 1 - 1 / port.beats))
    reset = np.isin(np.arange(_CLOCKS), (0, _CLOCKS // 2))

    expected: Transfers = []
    offer, lost = None, False
    for clock in range(_CLOCKS):
        expected += [(clock, *offer)] if offer else []
        offer = None if ready[clock] else offer
        if reset[clock]:
            offer, lost = None, False
        elif comes[clock] and offer:
            lost = True
        elif comes[clock]:
            flags = int(status[clock] * ends[clock] + LOST * lost)
            offer, lost = (int(rows[clock] * good[clock]), flags, int(ends[clock])), False

    inputs = {"rst": reset, "tready": ready, "s_rows_valid": good, "s_rows_data": rows}
    inputs |= {"s_status_valid": ends, "s_status_data": status}
    driven = {name: values.tolist() for name, values in inputs.items()}
    (seen,) = await play(dut, "clk", driven, [("tvalid", "tdata", "tuser", "tlast")])
    assert_same([transfer for transfer in seen if transfer[0] > 0], expected)
