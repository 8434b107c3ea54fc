"""How a table is read."""

from collections.abc import Iterable
from dataclasses import dataclass

from outshine.core.errors import check_choice


@dataclass(frozen=True)
class Reading:
    """The options of `read_table`. Where a list is wanted, one item will do."""

    sheet: str | int | None = None
    na: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None
    sentinels: bool = True
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("day_first", self.day_first, (None, True, False))
        for name in ("na", "categorical"):
            object.__setattr__(self, name, as_texts(getattr(self, name)))


def as_texts(given: object) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(dict.fromkeys(map(str, given)))
    return () if given is None else (str(given),)
