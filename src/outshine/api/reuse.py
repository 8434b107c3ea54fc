"""Cutting new tables down to the selected columns: data frames in pipelines, and files."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array

from outshine.api.derived import Derivation
from outshine.core.arrays import Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.convert import FRAME_NAME, name_columns
from outshine.data.table import Column, Table
from outshine.io.cutting import ColumnExtract, match_names, read_extract, upright
from outshine.io.rereading import read_joined, reread
from outshine.io.turning import SAMPLE_COLUMN
from outshine.io.writing import PathLike
from outshine.results.molecules import Molecules
from outshine.results.reading import Reading
from outshine.results.spectra import Spectra
from outshine.results.study import Study


class SelectedColumns(TransformerMixin, BaseEstimator):
    """Keep the named columns of a pandas or polars frame, in this order and as they are.

    It learns nothing, so it needs no fitting. Scoring it on the rows that the columns were
    selected on flatters them; the result's `validation` is the honest score.

    Parameters
    ----------
    columns : list of str
        The names to keep. A frame that has them in its rows is turned.
    molecules : Molecules, optional
        How to compute those of them that come from SMILES.
    spectra : Spectra, optional
        How to preprocess those of them that are channels of a spectrum.
    reading : Reading, optional
        How the first table was read, for the columns that mark another's gaps.
    array_width : int, optional
        The number of columns, if they were selected from an array. Only then is an array taken,
        whose columns are called x0, x1 and so on.
    n_jobs : int, optional
        Processes that compute descriptors.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"dose": [1, 2], "noise": [5, 3], "age": [40, 62]})
    >>> SelectedColumns(["age", "dose"]).transform(frame).to_dict("list")
    {'age': [40, 62], 'dose': [1, 2]}
    """

    def __init__(
        self,
        columns: Sequence[str] = (),
        *,
        molecules: Molecules | None = None,
        spectra: Spectra | None = None,
        reading: Reading | None = None,
        array_width: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.columns = columns
        self.molecules = molecules
        self.spectra = spectra
        self.reading = reading
        self.array_width = array_width
        self.n_jobs = n_jobs

    @classmethod
    def of(cls, study: Study, *, shortlist: bool = False) -> Self:
        names, derivation = _chosen(study, shortlist), Derivation.of(study)
        parts = vars(derivation) if derivation.computed(names) else {}
        return cls(names, **parts, array_width=_array_width(study))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        """Return the same kind of table, with every row of `X`."""
        if not nw.dependencies.is_into_dataframe(X):
            return self._cut_array(X)
        derivation = Derivation(self.molecules, self.spectra, self.reading or Reading())
        needed = derivation.sources(self.columns)
        if isinstance(X, pd.DataFrame):
            frame = upright(X, needed)
        else:
            frame = nw.from_native(X, eager_only=True)
            if needed and set(needed).isdisjoint(frame.columns):
                turned = upright(plain := frame.to_pandas(), needed)
                if turned is not plain:
                    frame = nw.from_arrow(pa.table(turned), backend=frame.implementation)
        # A table without rows is no mistake here, so its length is not passed on.
        labels = name_columns(frame.columns, 1, FRAME_NAME)
        with derivation.explaining_sources():
            found = match_names(labels, needed, (), FRAME_NAME.capitalize())
        if isinstance(frame, pd.DataFrame):
            cut = frame.iloc[:, list(found.values())].set_axis(list(found), axis=1)
            computed = self._compute(derivation, cut).set_axis(cut.index)
            cut = cut.drop(columns=computed.columns, errors="ignore")
            return pd.concat([cut, computed], axis=1)[list(self.columns)]
        if not needed:  # polars keeps the rows if all columns are dropped, not if none is picked
            return frame.drop(frame.columns).to_native()
        cut = frame[:, list(found.values())]
        renamed = {old: new for old, new in zip(cut.columns, found, strict=True) if old != new}
        cut = cut.rename(renamed) if renamed else cut
        cut = cut.with_columns(
            nw.new_series(str(name), values.to_numpy(), backend=cut.implementation)
            for name, values in self._compute(derivation, cut.to_native()).items()
        )
        # By position, as polars reads some names as patterns.
        place = {name: j for j, name in enumerate(cut.columns)}
        return cut[:, [place[name] for name in self.columns]].to_native()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray[Any, Any]:
        return np.array(self.columns, dtype=object)

    def _compute(self, derivation: Derivation, frame: Any) -> pd.DataFrame:
        if not (names := derivation.computed(self.columns)):
            return pd.DataFrame(index=range(len(frame)))
        cut = read_extract(frame, derivation.sources(names))
        computed = derivation.compute(cut, names, self.n_jobs)
        for finding in computed.findings:
            warnings.warn(finding.message, stacklevel=4)
        return computed.table.to_pandas()

    def _cut_array(self, X: Any) -> Any:
        X = _checked_array(X, self.array_width)
        derivation = Derivation(self.molecules, self.spectra, self.reading or Reading())
        if derivation.computed(self.columns):
            return self.transform(_array_frame(X, derivation.sources(self.columns))).to_numpy()
        return X[:, [int(name.removeprefix("x")) for name in self.columns]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


@dataclass(frozen=True, eq=False)
class NewRows:
    """A new table's rows, all of them, in the columns that a model wants.

    `reasons` says why a row cannot be read, and is "" for the others. `unseen` marks the rows with
    a level that the first table did not have. `smiles` holds the structures, if there are any.
    """

    table: Table
    identifiers: ColumnExtract
    reasons: tuple[str, ...]
    findings: tuple[Finding, ...]
    unseen: Mask
    smiles: list[str | None] | None


def read_columns(
    study: Study,
    source: Any,
    columns: Sequence[Column],
    *,
    keep: Sequence[str] = (),
    smiles: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    target_file: Any = None,
    n_jobs: int | None = None,
) -> NewRows:
    """Read a file, a frame or an array into the study's `columns`, as its own table was read.

    `keep` names columns to carry along with the identifiers, and `target_file` is a sample sheet.
    """
    derivation, names = Derivation.of(study, smiles), [column.name for column in columns]
    needed, reading = derivation.sources(names), derivation.reading
    if hasattr(source, "shape") and not nw.dependencies.is_into_dataframe(source):
        source = _array_frame(_checked_array(source, _array_width(study)), needed)
    structures = [derivation.molecules.smiles_column] if derivation.molecules else []
    carried = [*_carried(study, reading, smiles), *keep]
    with derivation.explaining_sources():
        cut = read_joined(
            source,
            [*needed, *keep],
            [*carried, *structures],
            reading,
            target_file,
            sheet=sheet,
            encoding=encoding,
        )
    computed = derivation.compute(cut, names, n_jobs)
    plain = reread(cut, [c for c in columns if c.name not in computed.table.position], reading)
    both = plain.table.join(computed.table)
    values = both.read(np.array([both.position[name] for name in names], dtype=int))
    return NewRows(
        table=Table.of(values, columns),
        identifiers=cut.take([name for name in carried if name in cut.columns]),
        reasons=tuple(np.where(computed.reasons != "", computed.reasons, plain.reasons)),
        findings=(*cut.findings, *computed.findings, *plain.findings),
        unseen=plain.unseen,
        smiles=next((cut.text(name) for name in structures if name in cut.columns), None),
    )


def cut_file(
    study: Study,
    path: PathLike,
    *,
    shortlist: bool = False,
    keep: Sequence[str] = (),
    smiles: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    target_file: Any = None,
    n_jobs: int | None = None,
) -> tuple[ColumnExtract, tuple[Finding, ...]]:
    """Read the identifiers that the file has, the selected columns, and those in `keep`.

    Columns that came from a sample sheet come from `target_file`, or from the file if it has them.
    """
    names, derivation = _chosen(study, shortlist), Derivation.of(study, smiles)
    reading = derivation.reading
    optional = [name for name in names if target_file is None and name in reading.sheet_columns]
    computed = derivation.computed(names)
    needed = [name for name in derivation.sources(names) if name not in optional]
    needed += [name for name in keep if name not in computed]
    carried = _carried(study, reading, smiles)
    with derivation.explaining_sources():
        cut = read_joined(
            path,
            needed,
            [*carried, *optional],
            reading,
            target_file,
            sheet=sheet,
            encoding=encoding,
        )
    if not cut.names:
        raise InputError(
            "No column was selected and the table has no identifiers, so there is nothing to write."
        )
    made = derivation.compute(cut, names, n_jobs)
    cut, findings = cut.with_frame(made.table.to_pandas()), (*cut.findings, *made.findings)
    if absent := [name for name in optional if name not in cut.columns]:
        message = (
            f"Not written: {listed(absent)}, from the second table. Give that with --target-file."
        )
        findings += (Finding("joined", None, message),)
    # A dict keeps a name's first place, and identifiers stay in front even if `keep` names them.
    order = dict.fromkeys([*carried, *names, *keep])
    return cut.take([name for name in order if name in cut.columns]), findings


def _chosen(study: Study, shortlist: bool) -> list[str]:
    """The selected columns, and then the covariates, which a model needs beside them."""
    names = study.selection.selected
    if shortlist:
        if study.shortlist is None:
            raise InputError(
                "This result has no short list, as it was made with --quick. Select again without "
                "that, or use all the selected columns."
            )
        names = [entry.name for entry in study.shortlist.entries]
    return list(dict.fromkeys([*names, *study.covariates]))


def _carried(study: Study, reading: Reading, smiles: str | None) -> list[str]:
    """The columns that say which row is which."""
    key = [SAMPLE_COLUMN] if reading.transpose else (reading.keys or ())[:1]
    return list(dict.fromkeys([*key, *study.identifiers, *([smiles] if smiles else [])]))


def _checked_array(X: Any, width: int | None) -> Any:
    if width is None:
        raise InputError(
            f"Columns are matched by name, so this needs a data frame; got {type(X).__name__}. "
            "For a file, use the result's apply."
        )
    X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
    if X.shape[1] != width:
        raise InputError(
            f"The array has {X.shape[1]:,} columns, and the selection was made on {width:,}. "
            "Give the same columns in the same order."
        )
    return X


def _array_frame(X: Any, names: Sequence[str]) -> pd.DataFrame:
    part = X[:, [int(name.removeprefix("x")) for name in names]]
    return pd.DataFrame(part.toarray() if sparse.issparse(part) else part, columns=names)


def _array_width(study: Study) -> int | None:
    """The table's width, if its columns had the names that those of an array get."""
    names = {*study.selection.names, *study.set_aside, *study.covariates}
    return len(names) if names == {f"x{j}" for j in range(len(names))} else None
