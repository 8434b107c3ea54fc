"""Progress bars on standard error, for whoever asks for them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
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
def show_progress(enabled: bool | int = True, *, bars: bool = True) -> Iterator[None]:
    """Say so if kernels are compiled inside. In a terminal or notebook, draw each `track`."""
    if not enabled or _bars.get() is not None:
        yield
        return
    console = Console(stderr=True)
    # In a notebook rich needs ipywidgets, and without it warns at every refresh.
    can_draw = find_spec("ipywidgets") if console.is_jupyter else console.is_terminal
    _awaiting_notice[:] = [console]
    try:
        with _bars_on(console) if bars and can_draw else nullcontext():
            yield
    finally:
        _awaiting_notice.clear()


@contextmanager
def _bars_on(console: Console) -> Iterator[None]:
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
