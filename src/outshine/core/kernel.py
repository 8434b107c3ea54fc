"""The one way that Numba is called."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from outshine.core.progress import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    """A damaged file or a full disk costs a compilation, and never the job."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = None
        try:
            compiled = super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
        if compiled is None:
            announce_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(sig, data)


@cache
def _sources(file: Path) -> frozenset[Path]:
    """A file, and all that it imports from its own folder."""
    pattern = rf"^from outshine\.{file.parent.name}\.(\w+) import"
    names = re.findall(pattern, file.read_text(encoding="utf-8"), re.MULTILINE)
    return frozenset([file]).union(*(_sources(file.with_stem(name)) for name in names))


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever that is possible.

    It allocates nothing and returns no array. In return it counts no references, which would
    double the cost of a small node, and it compiles sooner.
    """
    # Numba would notice a change to the kernel's own file only, and not to the steps it imports.
    sources = sorted(_sources(Path(function.__code__.co_filename)))
    checksum = zlib.crc32(b"".join(map(Path.read_bytes, sources)))
    function.__qualname__ += f"_{checksum:x}"  # which names the cache file
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False
    )
    with suppress(RuntimeError, OSError):  # no cache folder is writable
        compiled._cache = _ForgivingCache(function)  # as `enable_caching` sets Numba's own
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """A part of a kernel, compiled into its callers."""
    compile_ = register_jitable(error_model="numpy", forceinline=True, _nrt=False)
    return cast(Function, compile_(function))
