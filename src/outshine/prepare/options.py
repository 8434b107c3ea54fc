"""How to read a table and what its columns are for: the options that all jobs share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from outshine.chem.recipe import Recipe
from outshine.core.errors import InputError, check_choice
from outshine.data.target import TASKS


@dataclass(frozen=True, eq=False)
class TableOptions:
    """Left at None, `group` and `time` are found from the table.

    `group` is a column, "scaffold", "none" (or False), or one label per row. `time` is a column,
    "rows" (or True) if the rows are in time order, or "none" (or False). `target_file` is a second
    table that holds the target, joined on the column `on`. `features`, `radius`, `n_bits` and
    `salts` say what to compute from the column `smiles`. The options from `sheet` to
    `encoding` are those of `read_table`. Where a list of names is wanted, one name will do.
    """

    task: str = "auto"
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: Any = None
    time: str | bool | None = None
    smiles: str | None = None
    features: str = "descriptors"
    radius: int = 2
    n_bits: int = 2048
    salts: str = "strip"
    sheet: str | int | None = None
    na: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    sentinels: bool = True
    encoding: str | None = None
    target_file: Any = None
    on: str | None = None

    def __post_init__(self) -> None:
        for name in ("drop", "keep", "categorical", "na"):
            object.__setattr__(self, name, _as_texts(getattr(self, name)))
        check_choice("task", self.task, TASKS)
        if not isinstance(self.time, str | bool | None):
            raise InputError(
                f"time must be a column's name, 'rows' or 'none'; got {type(self.time).__name__}."
            )
        if self.recipe != Recipe() and self.smiles is None:
            raise InputError("Molecular features need structures. Name their column with --smiles.")
        if self.on is not None and self.target_file is None:
            raise InputError("--on joins a second table. Name that table with --target-file.")

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.features, self.radius, self.n_bits, self.salts)


def _as_texts(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(dict.fromkeys(map(str, given))) if several else (str(given),)
