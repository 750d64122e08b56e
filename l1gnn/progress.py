"""Progress of long steps, on standard error."""

import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
_LOG_EVERY_SECONDS = 30
S = TypeVar("S", bound=Sized)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that moves a bar on by so many steps. A log gets a line now and then."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not total) as bar:
        task, logged = bar.add_task(label, total=total), time.monotonic()

        def advance(steps: int) -> None:
            nonlocal logged
            bar.advance(task, steps)
            if not console.is_terminal and time.monotonic() > logged + _LOG_EVERY_SECONDS:
                console.print(bar)
                logged = time.monotonic()

        yield advance


def counted(label: str, total: int, blocks: Iterable[S]) -> Iterator[S]:
    """The blocks, each moving a bar on by its length."""
    with progress(label, total) as advance:
        for block in blocks:
            yield block
            advance(len(block))
