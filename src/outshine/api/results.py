"""What `select` and `compare` return: records, with ways to show, question, save and reuse them."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from outshine.api import exports, views
from outshine.api.explain import explain
from outshine.api.layout import Layout
from outshine.api.predicting import predict
from outshine.api.reuse import SelectedColumns, cut_file
from outshine.core.findings import Finding
from outshine.io import stored
from outshine.io.cutting import check_output_name
from outshine.io.writing import PathLike, check_outputs, write_files
from outshine.models.predictor import Predictor
from outshine.report import page
from outshine.report.chemistry import fragment_frame
from outshine.report.paper import methods_paragraph
from outshine.results.columns import agreement_frame, column_frame, method_frame
from outshine.results.predictions import prediction_frame
from outshine.results.reading import as_texts
from outshine.results.selection import Selection
from outshine.results.study import MethodComparison, Study, Validation
from outshine.spectra.ranges import find_bands


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `select` found.

    Attributes
    ----------
    study : Study
        The whole record, as frozen dataclasses.
    inputs : tuple of Path
        The files that were read, which are never written over.
    live_models : mapping
        Each target's fitted model. A loaded result has none, and predicts from plain arrays.

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> result = outshine.select(table, "target", method="univariate", quick=True)
    >>> result.why("bmi")
    "'bmi' ..."
    """

    study: Study
    inputs: tuple[Path, ...] = ()
    live_models: Mapping[str, Predictor] = field(default_factory=dict)

    FILES = (
        stored.FILE_NAME,
        "columns.csv",
        "report.html",
        stored.MODEL_FILE_NAME,
        "out_of_fold_predictions.csv",
    )

    @property
    def drivers(self) -> list[list[str]] | None:
        """Sets of look-alike columns that tell what no others do, strongest and likeliest first.

        None unless the method is the default or "drivers".
        """
        drivers = self.study.selection.drivers
        return None if drivers is None else drivers.names

    @property
    def selected(self) -> list[str]:
        """The columns that matter, strongest first."""
        return self.study.selection.selected

    @property
    def shortlist(self) -> list[str] | None:
        """The few columns that predict about as well as all. None after a quick run."""
        shortlist = self.study.shortlist
        return None if shortlist is None else [entry.name for entry in shortlist.entries]

    @property
    def validation(self) -> Validation | None:
        """Scores on rows that selection never saw. None after a quick run, or on too few rows."""
        return self.study.validation

    @property
    def predictions(self) -> pd.DataFrame | None:
        """Each row's prediction by a short list and a model that never saw it; None if unscored."""
        return prediction_frame(self.study)

    @property
    def by_target(self) -> dict[str, "Result"]:
        """Each target's own result, by name."""
        studies = self.study.by_target or {self.study.target: self.study}
        return {name: replace(self, study=study) for name, study in studies.items()}

    @property
    def bands(self) -> list[str]:
        """The selected channels of a spectrum as ranges, such as "930–948 nm"."""
        return [band.label for band in find_bands(self.study.spectra, self.selected)]

    @property
    def fragments(self) -> pd.DataFrame:
        """The chemistry of the selected fingerprint bits."""
        return fragment_frame(self.study)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.study.findings

    @property
    def methods_paragraph(self) -> str:
        """What was done, for a paper: with versions, seed, data hash and command."""
        return methods_paragraph(self.study)

    @property
    def transformer(self) -> SelectedColumns:
        """A scikit-learn transformer that keeps the selected columns of any frame, by name."""
        return SelectedColumns.of(self.study)

    @property
    def shortlist_transformer(self) -> SelectedColumns:
        return SelectedColumns.of(self.study, shortlist=True)

    def transform(self, table: Any, *, shortlist: bool = False) -> Any:
        """Cut a data frame down to the selected columns, or to the short list."""
        return SelectedColumns.of(self.study, shortlist=shortlist).transform(table)

    def apply(
        self,
        table: PathLike,
        out: PathLike,
        *,
        shortlist: bool = False,
        keep: Sequence[str] | str = (),
        smiles: str | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        target_file: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        """Write a file's identifiers and selected columns to `out`, every cell as it was.

        `keep` names more columns to carry along, and `smiles` the column of structures if it has
        another name in this file. `target_file` is its sample sheet, if that holds covariates.
        """
        inputs = [*self.inputs, *input_files({"table": table, "target_file": target_file})]
        check_output_name(out)
        check_outputs([out], inputs)
        cut, findings = cut_file(
            self.study,
            table,
            shortlist=shortlist,
            keep=as_texts(keep),
            smiles=smiles,
            sheet=sheet,
            encoding=encoding,
            target_file=target_file,
            n_jobs=n_jobs,
        )
        for finding in findings:
            warnings.warn(finding.message, stacklevel=2)
        write_files({out: cut.to_bytes(out)}, inputs)

    def predict(self, table: Any, **reading: Any) -> pd.DataFrame:
        """Predict each row of a file or a data frame from the short list.

        The frame has `prediction` and `in_domain`, with `lower` and `upper` for a quantity or a
        `probability_LABEL` for each class. `reading` takes the options of `apply` from
        `keep` on.
        """
        keep = as_texts(reading.pop("keep", ()))
        return predict(self.study, table, self.live_models, keep=keep, **reading)

    def why(self, name: str) -> str:
        """Say what became of any column of the table, and on what evidence."""
        return explain(self.study, str(name))

    def to_frame(self) -> pd.DataFrame:
        """One row per column: the strongest first, and those set aside last."""
        return column_frame(self.study)

    def to_json(self) -> str:
        """The text of selection.json."""
        return stored.to_json(self.study, stored.models_json(self.study))

    def files(self, folder: PathLike) -> dict[Path, str | None]:
        """What `save` writes, by path. None removes what only an earlier result had."""
        study, predictions = self.study, self.predictions
        model = stored.models_json(study)
        contents = (
            stored.to_json(study, model),
            exports.columns_csv(study),
            page.render_page(study),
            model,
            None if predictions is None else exports.frame_csv(predictions),
        )
        return dict(zip(paths_in(folder, self.FILES), contents, strict=True))

    def save(self, folder: PathLike) -> None:
        """Write selection.json, columns.csv, report.html and any model and predictions, or none."""
        write_files(self.files(folder), self.inputs)

    def __repr__(self) -> str:
        return str(views.study_view(self.study, Layout()))

    def _repr_html_(self) -> str:
        return page.render_summary(self.study)


def load(folder: PathLike) -> Result:
    """Read back what `save` or `--out` wrote: a folder, or the selection.json in it.

    Parameters
    ----------
    folder : path
        Loading it runs no code.

    Returns
    -------
    Result
        As it was saved.

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> outshine.select(table, "target", method="univariate", quick=True).save("result")
    >>> outshine.load("result").selected[:2]
    ['bmi', 's5']
    """
    return Result(stored.read_study(folder))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    contest : MethodComparison
        The whole record, as frozen dataclasses.
    inputs : tuple of Path
        The files that were read, which are never written over.

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> comparison = outshine.compare(table, "target", methods=["univariate", "vip"], cv=2)
    >>> comparison.agreement().loc["bmi"].tolist()
    [True, True]
    """

    contest: MethodComparison
    inputs: tuple[Path, ...] = ()

    FILES = ("comparison.json", "comparison.csv", "comparison.html")

    @property
    def selections(self) -> dict[str, Selection]:
        return {entry.name: entry.selection for entry in self.contest.contenders}

    @property
    def selected(self) -> dict[str, list[str]]:
        """Each method's columns, strongest first."""
        return {name: selection.selected for name, selection in self.selections.items()}

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.contest.findings

    def to_frame(self) -> pd.DataFrame:
        """One row per method: columns kept, score and its interval, stability and time."""
        return method_frame(self.contest)

    def agreement(self) -> pd.DataFrame:
        """Which method kept which column, with the columns that most kept first."""
        return agreement_frame(self.contest)

    def to_json(self) -> str:
        """The text of comparison.json."""
        return exports.contest_json(self.contest)

    def files(self, folder: PathLike) -> dict[Path, str]:
        """What `save` writes, by path."""
        contest = self.contest
        contents = self.to_json(), exports.votes_csv(contest), page.render_contest(contest)
        return dict(zip(paths_in(folder, self.FILES), contents, strict=True))

    def save(self, folder: PathLike) -> None:
        """Write comparison.json, comparison.csv and comparison.html: all three, or none."""
        write_files(self.files(folder), self.inputs)

    def __repr__(self) -> str:
        return str(views.contest_view(self.contest, Layout()))

    def _repr_html_(self) -> str:
        return page.render_contest_summary(self.contest)


def input_files(arguments: Mapping[str, Any]) -> tuple[Path, ...]:
    """The files that a job reads, which no output may replace."""
    sources = (arguments.get(name) for name in ("table", "target_file", "held_out"))
    tables = (source[0] if isinstance(source, tuple) else source for source in sources)
    return tuple(
        Path(t).expanduser().absolute() for t in tables if isinstance(t, str | os.PathLike)
    )


def paths_in(folder: PathLike, names: Sequence[str]) -> list[Path]:
    return [Path(folder) / name for name in names]
