"""Lets a public function take the fields of option objects as keywords, each declared once."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?=\n\n\w+\n-|\Z)", re.M | re.S)
# A longer list may be the target or the groups, which stay out of a report that is passed on.
MAX_SPELLED_ITEMS = 9


def takes(*groups: Any) -> Callable[[Function], Function]:
    """Show these dataclasses' fields, in place of `**options`, in the signature and in `help`."""

    def decorate(function: Any) -> Any:
        signature, text = inspect.signature(function), inspect.getdoc(function) or ""
        *parameters, _ = signature.parameters.values()
        for group in groups:
            added = inspect.signature(group).parameters.values()
            parameters += [each.replace(kind=each.KEYWORD_ONLY) for each in added]
        function.__signature__ = signature.replace(parameters=parameters)
        texts = [text, *(inspect.getdoc(base) for group in groups for base in group.mro()[::-1])]
        entries = "\n".join(found for each in texts for found in _PARAMETERS.findall(each or ""))
        function.__doc__ = _PARAMETERS.sub(lambda _: f"Parameters\n----------\n{entries}", text)
        return function

    return decorate


def sort_keywords(options: Mapping[str, Any], *groups: Any) -> list[Any]:
    """Build one object of each group. An unknown keyword is a TypeError, as in any call."""
    names = [[field.name for field in fields(group)] for group in groups]
    if unknown := set(options).difference(*names):
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return [
        group(**{name: options[name] for name in own if name in options})
        for group, own in zip(groups, names, strict=True)
    ]


def spelled_call(function: Callable[..., Any], **arguments: Any) -> str:
    """The call for the record: what differs from the defaults, with "..." for data."""
    given = ", ".join(
        f"{name}={_spelled(arguments[name])}"
        for name, parameter in inspect.signature(function).parameters.items()
        if name in arguments and _spelled(arguments[name]) != repr(parameter.default)
    )
    return f"outshine.{function.__name__}({given})"


def _spelled(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return repr(os.fspath(value))
    if value is None or isinstance(value, int | float | dict) or hasattr(value, "get_params"):
        return " ".join(repr(value).split())
    is_short = isinstance(value, list | tuple) and len(value) <= MAX_SPELLED_ITEMS
    return repr(value) if is_short and all(map(np.isscalar, value)) else "..."
