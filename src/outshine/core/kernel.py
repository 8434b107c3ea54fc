"""The one way that Numba is called."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _checksum(folder: Path) -> int:
    """Numba's cache notices a change to a kernel's own file only, and its steps live beside it."""
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py")))))


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever that is possible."""
    folder = Path(function.__code__.co_filename).parent
    function.__qualname__ += f"_{_checksum(folder):x}"  # which names the cache file
    compile_ = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Function, compile_(cache=True))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, compile_())


def step(function: Function) -> Function:
    """A part of a kernel, compiled into its callers. It allocates nothing and returns no array.

    In return it counts no references, which would double the cost of a small node.
    """
    compile_ = register_jitable(error_model="numpy", forceinline=True, _nrt=False)
    return cast(Function, compile_(function))
