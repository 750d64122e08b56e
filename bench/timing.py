"""Times of commands and of calls."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self):
        return f"{self.seconds:.{1 if self.seconds < 30 else 0}f} s, {self.gigabytes:.1f} GB"


@contextmanager
def on_cores(count):
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def command(*arguments):
    """Run the l1gnn command, noting the memory of all its processes together."""
    print("l1gnn", *arguments, flush=True)
    program = Path(sys.executable).with_name("l1gnn")
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([program, *map(str, arguments)], **quiet) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.Error:
                continue  # one of them has just ended
            time.sleep(min(0.01 + (time.perf_counter() - start) / 100, 0.1))
    if process.returncode:
        sys.exit("That command failed.")
    return Cost(time.perf_counter() - start, peak / 1e9)


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start
