"""The SHA-256 of a file's bytes, which takes as long as the imports for a large one."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from outshine.core.parallel import start_beside
from outshine.io.formats import parquet_parts

# A thread needs the GIL between blocks, and may wait 5 ms for it.
BLOCK_BYTES = 2**24

_begun: dict[str | os.PathLike[str], Callable[[], str]] = {}


@contextmanager
def checksum_begun(path: str, n_jobs: int | None) -> Iterator[None]:
    """Start on a file that is read inside."""
    if os.path.isfile(path) or os.path.isdir(path):  # reading a pipe would use it up
        _begun[path] = start_beside(partial(_of_file, path), n_jobs)
    try:
        yield
    finally:
        _begun.pop(path, None)


def file_checksum(path: str | os.PathLike[str]) -> Callable[[], str]:
    """Call the result to get it. A folder of Parquet parts counts as one file."""
    return _begun.pop(path, partial(_of_file, path))


def _of_file(path: str | os.PathLike[str]) -> str:
    digest, whole = hashlib.sha256(), Path(path).expanduser()
    for part in parquet_parts(whole) or [whole]:
        with part.open("rb") as file:
            block = memoryview(bytearray(min(BLOCK_BYTES, part.stat().st_size)))
            while size := file.readinto(block):
                digest.update(block[:size])
    return digest.hexdigest()
