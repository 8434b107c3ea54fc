"""Progress bars on standard error, for whoever asks for them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


@contextmanager
def show_progress(enabled: bool | int = True) -> Iterator[None]:
    """Draw a bar for each `track` inside, if standard error is a terminal or a notebook."""
    console = Console(stderr=True) if enabled and _bars.get() is None else None
    if console is None or not (console.is_terminal or console.is_jupyter):
        yield
        return
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    token = _bars.set(bars)
    try:
        with bars:
            yield
    finally:
        _bars.reset(token)


def track(items: Iterable[T], total: int, description: str | None) -> Iterator[T]:
    """Yield `items`, counting them on a bar if one is shown and `description` is given."""
    bars = _bars.get()
    if bars is None or description is None:
        yield from items
        return
    task = bars.add_task(description, total=total)
    try:
        for item in items:
            yield item
            bars.advance(task)
    finally:
        bars.remove_task(task)
