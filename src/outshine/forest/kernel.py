"""The one way that Numba is called."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever that is possible."""
    compile_ = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Function, compile_(cache=True))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, compile_())


def step(function: Function) -> Function:
    """A part of a kernel: it is compiled into its callers, and cannot be called from Python."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(function, error_model="numpy", **options))
