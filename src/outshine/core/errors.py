"""Errors that users can mend, and the checks that raise them."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause and the cure.

    Examples
    --------
    >>> import outshine
    >>> try:
    ...     outshine.select("no such file.csv", "price")
    ... except outshine.InputError as error:
    ...     print(error)
    There is no file no such file.csv. Check the name and the folder.
    """


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")


def check_number(
    name: str, value: object, low: float, high: float = math.inf, *, ends: str = "[]"
) -> None:
    """Require a number in an interval; `ends` is "[]", "()", "(]" or "[)"."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below:
            return
    raise InputError(
        f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}; got {value!r}."
    )


def find_name(wanted: str, names: Collection[str], what: str = "column") -> str:
    """Return the name that the user means, allowing another letter case where only one fits."""
    if wanted in names:
        return wanted
    folded = wanted.strip().casefold()
    alike = [name for name in names if name.strip().casefold() == folded]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise InputError(f"The {what} {wanted!r} could be {listed(alike)}. Give it exactly.")
    if "," in wanted and all(part.strip() in names for part in wanted.split(",")):
        raise InputError(f"There is no {what} {wanted!r}. To name several, repeat the option.")
    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(folded, by_folded, n=1, cutoff=0.5)
    hint = f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"There are {listed(names)}."
    raise InputError(f"There is no {what} {wanted!r}. {hint}")


def listed(items: Iterable[object], limit: int = 5) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module.partition('.')[0]}. Install it with: "
            f'pip install "outshine[{extra}]" (or pip install ".[{extra}]" in a clone).'
        ) from error
