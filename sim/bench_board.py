"""The bench of a board: plays `stimulus.npz` into its links, and captures the output link."""

from typing import Any

import cocotb
import numpy as np

from .player import play


@cocotb.test()
async def play_pattern(dut: Any) -> None:
    with np.load("stimulus.npz") as stimulus:
        inputs = {
            name: [int.from_bytes(row, "little") for row in x] for name, x in stimulus.items()
        }
    watched = ("out_valid", "out_data", "out_start", "out_last", "out_start_of_orbit")
    (sent,) = await play(dut, "ap_clk", inputs, [watched])
    np.save("captured.npy", np.array(sent, np.uint64).reshape(-1, len(watched)))
