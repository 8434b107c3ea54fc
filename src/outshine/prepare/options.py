"""How to read a table and what its columns are for: the options that all jobs share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from outshine.chem.recipe import Recipe
from outshine.core.errors import InputError, check_choice
from outshine.data.target import TASKS
from outshine.results.reading import as_texts


@dataclass(frozen=True, eq=False)
class TableOptions:
    """How to read a table, and what its columns are for.

    Where a list of names is wanted, one name will do.

    Parameters
    ----------
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide, and a finding says how.
    drop : list of str, default=()
        Columns to leave out. A dropped key can still be the group.
    keep : list of str, default=()
        Columns to select whatever the checks and the method say.
    categorical : list of str, default=()
        Columns whose numbers stand for categories.
    group : str or array-like, optional
        The column that ties rows together (a patient, a batch), "scaffold", "none", or one label
        per row. By default it is found from the table.
    time : str or bool, optional
        The column that orders the rows in time, "rows" if they are in time order, or "none". By
        default it is found from the table.
    smiles : str, optional
        A column of SMILES to compute features from.
    features : str, default="descriptors"
        What to compute from `smiles`: "descriptors" or "morgan".
    radius : int, default=2
        The radius of Morgan fingerprints.
    n_bits : int, default=2048
        The length of Morgan fingerprints.
    salts : {"strip", "keep"}, default="strip"
        Describe the largest fragment of a SMILES, or all of it.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. By default, the first with a table.
    na : list of str or float, default=()
        More words or numbers that mean missing, such as "unknown" or -999.
    decimal : {".", ","}, optional
        The decimal mark. Needed only if no number in the file shows which it is.
    day_first : bool, optional
        Whether 01/02/2024 is in February. Needed only if no date shows it.
    sentinels : bool, default=True
        Whether to read an evident code for a gap, such as -999, as missing.
    encoding : str, optional
        A text file's encoding, if the names come out garbled.
    target_file : path or data frame, optional
        A second table that holds the target.
    on : str, optional
        The identifier on which `target_file` is joined. By default, the one that both tables have.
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
            object.__setattr__(self, name, as_texts(getattr(self, name)))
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
