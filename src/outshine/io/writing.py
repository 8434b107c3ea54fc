"""Writing outputs: all of them whole or none, and never over an input."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from outshine.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def check_outputs(paths: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse paths that `write_files` would refuse. Call it before a long job."""
    sources = [Path(source).expanduser() for source in inputs]
    for path in (Path(path).expanduser() for path in paths):
        if os.path.exists(path):
            if any(os.path.exists(source) and path.samefile(source) for source in sources):
                raise InputError(f"{path} is an input and is never overwritten. Write elsewhere.")
            if not path.is_file():
                raise InputError(f"{path} is a folder or a device. Give the name of a file.")
        folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: {folder} is not a folder. Write elsewhere.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: {folder} is read-only. Write elsewhere.")


def write_files(
    contents: Mapping[Any, str | bytes | None], inputs: Iterable[PathLike] = ()
) -> None:
    """Write each path's content (text as UTF-8), making folders as needed. None removes the file.

    Everything is drafted beside its destination first, so an error or Ctrl-C leaves earlier
    outputs as they were. If one is locked, as when Excel holds it, the others are put back.
    """
    check_outputs(contents, inputs)
    wanted = {Path(name).expanduser().resolve(): content for name, content in contents.items()}
    drafts: dict[Path, Path] = {}
    try:
        for path, content in wanted.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".outshine-{secrets.token_hex(8)}.tmp")
            if content is not None:
                _write_draft(drafts[path], path, content)
            if len(drafts) < len(wanted) and path.exists():
                shutil.copy2(path, drafts[path].with_suffix(".old"))
        with _interrupts_held(), ExitStack() as undo:
            for path, draft in drafts.items():
                if wanted[path] is None:
                    path.unlink(missing_ok=True)
                else:
                    draft.replace(path)
                undo.callback(_put_back, draft.with_suffix(".old"), path)
            undo.pop_all()
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Close any program that has it open, "
            "or write elsewhere."
        ) from error
    finally:
        for draft in drafts.values():
            for leftover in (draft, draft.with_suffix(".old")):
                with suppress(OSError):
                    leftover.unlink()


def _put_back(earlier: Path, path: Path) -> None:
    if earlier.exists():
        earlier.replace(path)
    else:
        path.unlink(missing_ok=True)


def _write_draft(draft: Path, destination: Path, content: str | bytes) -> None:
    with draft.open("xb") as file:
        if destination.exists():
            draft.chmod(destination.stat().st_mode)  # a private file stays private
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C until the block ends, so that old and new outputs are never mixed."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    held = []
    signal.signal(signal.SIGINT, lambda *_: held.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)
