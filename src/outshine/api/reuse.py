"""Cutting new tables down to the selected columns: data frames in pipelines, and files."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array

from outshine.chem.descriptors import recompute
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.convert import FRAME_NAME, name_columns
from outshine.io.cutting import ColumnExtract, match_names, read_extract
from outshine.io.writing import PathLike
from outshine.results.study import Molecules, Study


class SelectedColumns(TransformerMixin, BaseEstimator):
    """Keep the named columns of a pandas or polars frame, in this order and as they are.

    It learns nothing, so it needs no fitting. Scoring it on the rows that the columns were
    selected on flatters them; the result's `validation` is the honest score.

    Parameters
    ----------
    columns : the names to keep
    molecules : how to compute those of them that come from SMILES
    array_width : the number of columns, if they were selected from an array. Only then is an
        array taken, whose columns are called x0, x1 and so on.
    n_jobs : processes that compute descriptors
    """

    def __init__(
        self,
        columns: Sequence[str] = (),
        *,
        molecules: Molecules | None = None,
        array_width: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.columns = columns
        self.molecules = molecules
        self.array_width = array_width
        self.n_jobs = n_jobs

    @classmethod
    def of(cls, study: Study, *, shortlist: bool = False) -> Self:
        names = _chosen(study, shortlist)
        return cls(names, molecules=_recipe(study, names), array_width=_array_width(study))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        """Return the same kind of table, with every row of `X`."""
        if not nw.dependencies.is_into_dataframe(X):
            return self._cut_array(X)
        frame = X if isinstance(X, pd.DataFrame) else nw.from_native(X, eager_only=True)
        # A table without rows is no mistake here, so its length is not passed on.
        labels = name_columns(frame.columns, 1, FRAME_NAME)
        computed, needed = _sources(self.columns, self.molecules)
        found = match_names(labels, needed, (), FRAME_NAME.capitalize())
        if isinstance(frame, pd.DataFrame):
            cut = frame.iloc[:, list(found.values())].set_axis(list(found), axis=1)
            if computed:
                cut = pd.concat([cut, self._describe(cut, computed).set_axis(cut.index)], axis=1)
            return cut[list(self.columns)]
        if not needed:  # polars keeps the rows if all columns are dropped, not if none is picked
            return frame.drop(frame.columns).to_native()
        cut = frame[:, list(found.values())]
        renamed = {old: new for old, new in zip(cut.columns, found, strict=True) if old != new}
        cut = cut.rename(renamed) if renamed else cut
        if computed:
            described = self._describe(cut, computed).items()
            cut = cut.with_columns(
                nw.new_series(str(name), values.to_numpy(), backend=cut.implementation)
                for name, values in described
            )
        # By position, as polars reads some names as patterns.
        place = {name: j for j, name in enumerate(cut.columns)}
        return cut[:, [place[name] for name in self.columns]].to_native()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray[Any, Any]:
        return np.array(self.columns, dtype=object)

    def _describe(self, frame: Any, names: Sequence[str]) -> pd.DataFrame:
        assert self.molecules is not None
        smiles = frame[self.molecules.smiles_column]
        values, findings = recompute(self.molecules, smiles, names, n_jobs=self.n_jobs)
        for finding in findings:
            warnings.warn(finding.message, stacklevel=4)
        return values

    def _cut_array(self, X: Any) -> Any:
        if self.array_width is None:
            raise InputError(
                f"Columns are matched by name, so this needs a data frame; got {type(X).__name__}. "
                "For a file, use the result's apply."
            )
        X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
        if X.shape[1] != self.array_width:
            raise InputError(
                f"The array has {X.shape[1]:,} columns, and the selection was made on "
                f"{self.array_width:,}. Give the same columns in the same order."
            )
        return X[:, [int(name.removeprefix("x")) for name in self.columns]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def cut_file(
    study: Study,
    path: PathLike,
    *,
    shortlist: bool = False,
    keep: Sequence[str] = (),
    smiles: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    n_jobs: int | None = None,
) -> tuple[ColumnExtract, tuple[Finding, ...]]:
    """Read the identifiers that the file has, the selected columns, and those in `keep`."""
    names = _chosen(study, shortlist)
    molecules = _recipe(study, names)
    if smiles is not None:
        if study.molecules is None:
            raise InputError("This selection was not made from SMILES. Leave out --smiles.")
        molecules = molecules and replace(molecules, smiles_column=smiles)
    computed, needed = _sources(names, molecules)
    carried = [*study.identifiers, *([smiles] if smiles else [])]
    wanted = [*needed, *(name for name in keep if name not in computed)]
    cut = read_extract(path, wanted, carried, sheet=sheet, encoding=encoding)
    if not cut.names:
        raise InputError(
            "No column was selected and the table has no identifiers, so there is nothing to write."
        )
    findings: tuple[Finding, ...] = ()
    if molecules is not None:
        structures = cut.text(molecules.smiles_column)
        lines = cut.lines.tolist()
        values, findings = recompute(molecules, structures, computed, lines=lines, n_jobs=n_jobs)
        cut = cut.with_numbers(computed, values.to_numpy())
    # A dict keeps a name's first place, and identifiers stay in front even if `keep` names them.
    present = set(cut.names)
    order = dict.fromkeys([*(name for name in carried if name in present), *names, *keep])
    return cut.take(list(order)), findings


def _chosen(study: Study, shortlist: bool) -> list[str]:
    if not shortlist:
        return study.selection.selected
    if study.shortlist is None:
        raise InputError(
            "This result has no short list, as it was made with --quick. Select again without "
            "that, or use all the selected columns."
        )
    return [entry.name for entry in study.shortlist.entries]


def _recipe(study: Study, names: Sequence[str]) -> Molecules | None:
    """How to compute the descriptors among `names`; None if there are none."""
    if study.molecules is None:
        return None
    described = set(study.molecules.columns)
    computed = tuple(name for name in names if name in described)
    return replace(study.molecules, columns=computed) if computed else None


def _sources(names: Sequence[str], molecules: Molecules | None) -> tuple[list[str], list[str]]:
    """Which of `names` are computed, and which columns a table must have."""
    described = set(molecules.columns if molecules else ())
    computed = [name for name in names if name in described]
    needed = [name for name in names if name not in described]
    return computed, [molecules.smiles_column, *needed] if molecules and computed else needed


def _array_width(study: Study) -> int | None:
    """The table's width, if its columns had the names that those of an array get."""
    names = study.selection.names
    positional = [f"x{j}" for j in range(len(names) + len(study.set_aside))]
    candidates = tuple(name for name in positional if name not in study.set_aside)
    return len(positional) if candidates == names else None
