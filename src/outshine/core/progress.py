"""Progress bars on standard error, for whoever asks for them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)
# Kernels compile on worker threads, which do not see the context of the job.
_awaiting_notice: list[Console] = []


@contextmanager
def show_progress(enabled: bool | int = True) -> Iterator[None]:
    """Draw a bar for each `track` inside, if standard error is a terminal or a notebook."""
    console = Console(stderr=True) if enabled and _bars.get() is None else None
    # In a notebook rich needs ipywidgets, and without it warns at every refresh.
    if not console or not (find_spec("ipywidgets") if console.is_jupyter else console.is_terminal):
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
    _awaiting_notice[:] = [console]
    try:
        with bars:
            yield
    finally:
        _awaiting_notice.clear()
        _bars.reset(token)


def announce_compiling() -> None:
    """Explain the first run's wait, once, to whoever is shown progress."""
    with suppress(IndexError):
        _awaiting_notice.pop().print("Compiling for this machine. Later runs skip this wait.")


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
