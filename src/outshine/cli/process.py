"""Running a job so that Ctrl-C ends it at once, and delivering what it made.

Python handles a signal only on the main thread, between bytecodes. So the job, with its long
library calls and compilation, runs on another thread, while the main one waits and then writes.
"""

import os
import signal
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar

from outshine.core.errors import InputError

if TYPE_CHECKING:
    from outshine.api.layout import Layout

T = TypeVar("T")

MAX_WARNINGS = 10


@dataclass(frozen=True)
class Outcome:
    """What a command has to write, print and remark. `known` messages need no warning too."""

    output: "Layout | str" = ""
    files: Mapping[Path, str | bytes | None] = field(default_factory=dict)
    inputs: Sequence[Path] = ()
    notes: Sequence[str] = ()
    known: Sequence[str] = ()


def perform(work: Callable[[], Outcome]) -> None:
    """Do the work; then write its files, and only then print."""
    from outshine.core.progress import show_progress

    # The bars belong to this thread, so that it restores the cursor after Ctrl-C.
    with warnings.catch_warnings(record=True) as caught, show_progress(bars=sys.stderr.isatty()):
        outcome = _on_another_thread(work)
    if outcome.files:
        from outshine.io.writing import write_files

        write_files(outcome.files, outcome.inputs)
    messages = dict.fromkeys(str(warning.message) for warning in caught)
    fresh = [" ".join(message.split()) for message in messages if message not in outcome.known]
    for message in fresh[:MAX_WARNINGS]:
        say(f"Warning: {message}")
    if fresh[MAX_WARNINGS:]:
        say(f"Warning: and {len(fresh) - MAX_WARNINGS:,} more.")
    try:
        _show(outcome.output)
    except OSError as error:
        # Python would otherwise fail in the same way when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
    for note in outcome.notes:
        say(note)


def say(message: str) -> None:
    """Write one line to standard error, with any control characters spelled out."""
    line = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in message)
    print(line, file=sys.stderr, flush=True)


def leave_at_once(status: int) -> NoReturn:
    """Exit without waiting for the job's threads, and leave none of its processes behind."""
    import multiprocessing

    for child in multiprocessing.active_children():
        child.terminate()
    os._exit(status)


def _on_another_thread(work: Callable[[], T]) -> T:
    from concurrent.futures import wait

    from outshine.core.background import in_background

    def shielded() -> T:
        _shield_from_ctrl_c()
        return work()

    future = in_background(shielded)
    while not future.done():
        wait([future], 0.1)  # a wait without an end cannot be interrupted on every system
    return future.result()


def _shield_from_ctrl_c() -> None:
    """Hide the signal from this thread and the processes that it starts, lest each report it."""
    if hasattr(signal, "pthread_sigmask"):
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # started later, it would lift the block
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _show(output: "Layout | str") -> None:
    if isinstance(output, str):
        sys.stdout.write(output)
    elif not sys.stdout.isatty():
        sys.stdout.write(f"{output}\n")
    else:
        from rich.console import Console

        console = Console()
        for line in output.lines:
            console.print(line, soft_wrap=True)
    sys.stdout.flush()
