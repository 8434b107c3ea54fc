"""How to read a table and what its columns are for: the options that all jobs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from outshine.chem.recipe import Recipe
from outshine.core.errors import InputError, check_choice
from outshine.data.problem import check_families
from outshine.data.target import TASKS
from outshine.results.reading import Reading, as_texts
from outshine.spectra.preprocessing import parse_steps


@dataclass(frozen=True, eq=False)
class TableOptions:
    """How to read a table, and what its columns are for.

    Where a list of names is wanted, one name will do.

    Parameters
    ----------
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide, and a finding says how.
    event : str, optional
        Makes the target a follow-up time. It names the column that says who had the event, with
        its code unless that is evident: "died" or "status=2". It goes with the first target.
    positive : str, optional
        The class that effects and predictions refer to. By default the evident one (true, 1, yes),
        or else the rarer.
    adjust : list of str, default=()
        Covariates, such as age or batch: ask what matters beyond them. They stay in the model.
    weight : str or array-like, optional
        The column of row weights, or one weight per row. Only their ratios matter.
    families : mapping of str to list of str, optional
        Columns that are judged, kept and dropped as one, by the family's name. A member is a
        column's name, or a pattern such as "colour_*".
    split : str, optional
        How rows are divided for the score: "scaffold", "forward" (train on the past alone), or a
        column that marks the test rows, such as "set" or "fold=5". It does not change the test.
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
        What to compute from `smiles`: "descriptors", "morgan" bits, Morgan "counts", "maccs" keys,
        or "none" to use the structures only for groups and splits.
    radius : int, default=2
        The radius of Morgan fingerprints.
    n_bits : int, default=2048
        The length of Morgan fingerprints.
    salts : {"strip", "keep"}, default="strip"
        Describe the largest fragment of a SMILES, or all of it.
    spectra : str, optional
        Preprocessing of spectra: "snv", "smooth", "d1" or "d2" (Savitzky–Golay), joined by "+",
        with an optional window, as in "snv+d1:15".
    transpose : bool, optional
        Whether features are in rows and samples in columns. By default the table is turned if
        `target_file` lists its header, or the target names a row.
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
        A sample sheet that holds the target. Other options can name its columns, and groups and
        time are looked for in them, but they are no candidates unless kept.
    on : str, optional
        The identifier on which `target_file` is joined. By default, the one that both tables have.
    """

    task: str = "auto"
    event: str | None = None
    positive: Any = None
    adjust: Sequence[str] = ()
    weight: Any = None
    families: Mapping[str, Any] | None = None
    split: str | None = None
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
    spectra: str | None = None
    transpose: bool | None = None
    sheet: str | int | None = None
    na: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    sentinels: bool = True
    encoding: str | None = None
    target_file: Any = None
    on: str | None = None

    def __post_init__(self) -> None:
        for name in ("adjust", "drop", "keep", "categorical", "na"):
            object.__setattr__(self, name, as_texts(getattr(self, name)))
        check_choice("task", self.task, TASKS)
        if not isinstance(self.time, str | bool | None):
            raise InputError(
                f"time must be a column's name, 'rows' or 'none'; got {type(self.time).__name__}."
            )
        for name in ("event", "split"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} must name a column; got {type(value).__name__}.")
        check_families(self.families)
        parse_steps(self.spectra)
        if self.recipe != Recipe() and self.smiles is None:
            raise InputError("Molecular features need structures. Name their column with --smiles.")
        if self.on is not None and self.target_file is None:
            raise InputError("--on joins a second table. Name that table with --target-file.")

    @property
    def reading(self) -> Reading:
        shared = (field.name for field in fields(Reading) if hasattr(self, field.name))
        return Reading(**{name: getattr(self, name) for name in shared})

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.features, self.radius, self.n_bits, self.salts)
