"""A constant matrix product as a graph of shifts and additions with shared partial sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from alkaid.cmvm import cmvm_solve

from l1gnn.backend.kernel import Kernel, Value, literal
from l1gnn.backend.network import Array

_NEGATE, _INPUT, _ADD, _SUBTRACT = -2, -1, 0, 1  # alkaid's opcodes
_EXTRA_ADDER_LEVELS = 0  # beyond the least depth possible: deeper graphs share a little more


@dataclass(frozen=True)
class _Sum:
    """A value, how much of each input it holds, and what constant beside them."""

    value: Value
    shares: Array
    excess: float = 0

    def times(self, shift: int, negate: bool = False) -> "_Sum":
        value, factor = self.value.scaled(shift), (-1 if negate else 1) * 2.0**shift
        return _Sum(-value if negate else value, self.shares * factor, self.excess * factor)


def multiply_matrix(
    kernel: Kernel, inputs: Sequence[Value], weights: Array
) -> list[tuple[Value, float]]:
    """`inputs @ weights`, for inputs that are nets of `kernel`: each value, and its excess."""
    scales = np.array([each.scale for each in inputs])
    matrix = weights * scales[:, None]
    low, high = np.array([(each.net.low, each.net.high) for each in inputs], np.float64).T
    ranges = tuple((float(a), float(b), 1.0) for a, b in zip(low, high, strict=True))
    programs = _solved(matrix.astype(np.float32).tobytes(), ranges)
    sums = [
        _Sum(Value(each.net), row) for each, row in zip(inputs, np.eye(len(inputs)), strict=True)
    ]
    for program in programs:
        sums = _replay(kernel, program, sums, low, high)
    if not np.array_equal(np.array([each.shares for each in sums]).T, matrix):
        raise RuntimeError(f"The adder graph of {kernel.name} is not the product it was asked for.")
    return [(each.value, each.excess) for each in sums]


@lru_cache(maxsize=256)  # the scheduler lowers one network for several numbers of lanes
def _solved(matrix: bytes, ranges: tuple[tuple[float, float, float], ...]) -> Any:
    rows = np.frombuffer(matrix, np.float32).reshape(len(ranges), -1).copy()
    return list(cmvm_solve(rows, qintervals=list(ranges), hard_dc=_EXTRA_ADDER_LEVELS))


def _replay(
    kernel: Kernel, program: Any, inputs: list[_Sum], low: Array, high: Array
) -> list[_Sum]:
    sums: list[_Sum] = []
    for op in program.ops:
        if op.opcode == _INPUT:
            sums.append(inputs[op.data[0]].times(program.inp_shifts[op.data[0]]))
        elif op.opcode == _NEGATE:
            sums.append(sums[op.addr[0]].times(0, negate=True))
        elif op.opcode in (_ADD, _SUBTRACT):
            a, b = sums[op.addr[0]], sums[op.addr[1]].times(op.data[0], op.opcode == _SUBTRACT)
            shares = a.shares + b.shares
            excess = a.excess + b.excess
            ends = np.sort([shares * low, shares * high], axis=0).sum(axis=1) + excess
            total, more = kernel.add_unsigned(a.value, b.value, (ends[0], ends[1]))
            sums.append(_Sum(total, shares, excess + more))
        else:
            raise RuntimeError(f"alkaid's adder graph has the unexpected opcode {op.opcode}.")
    zero = _Sum(literal(0), np.zeros(len(low)))
    outputs = zip(program.out_idxs, program.out_shifts, program.out_negs, strict=True)
    return [zero if index < 0 else sums[index].times(*scaling) for index, *scaling in outputs]
