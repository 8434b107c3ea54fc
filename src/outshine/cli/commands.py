"""What each command does. Each takes its command line, for the record, and the typed options."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from outshine.api import jobs
from outshine.api.layout import Layout
from outshine.api.predicting import predict_file
from outshine.api.results import Comparison, Result, input_files, load, paths_in
from outshine.api.reuse import cut_file
from outshine.api.views import contest_view, study_view
from outshine.cli.decoys import count_decoys, table_with_decoys
from outshine.cli.process import Outcome
from outshine.core.errors import InputError
from outshine.core.parallel import count_threads
from outshine.io.cutting import check_output_name
from outshine.io.writing import check_outputs
from outshine.report.labels import counted
from outshine.results.study import MethodComparison, Study
from outshine.study.methods import parse_settings

Record = TypeVar("Record", Study, MethodComparison)

# Longer lines are hard to read.
MAX_WIDTH = 110


def select(command: str, *, out: str | None = None, **given: Any) -> Outcome:
    _check_folder(out, Result.FILES, given)
    as_json, top = given.pop("as_json", False), given.pop("top", None)
    result = jobs.select(**_keywords(given), verbose=False)
    result = replace(result, study=_recorded(result.study, command=command))
    output = result.to_json() if as_json else study_view(result.study, _layout(), top)
    return _outcome(result, output, out)


def compare(command: str, *, out: str | None = None, **given: Any) -> Outcome:
    _check_folder(out, Comparison.FILES, given)
    as_json, top = given.pop("as_json", False), given.pop("top", None)
    comparison = jobs.compare(**_keywords(given), verbose=False)
    comparison = replace(comparison, contest=_recorded(comparison.contest, command=command))
    output = comparison.to_json() if as_json else contest_view(comparison.contest, _layout(), top)
    return _outcome(comparison, output, out)


def check(command: str, *, as_json: bool = False, **given: Any) -> Outcome:
    checkup = jobs.check(**_keywords(given))
    return Outcome(checkup.to_json() if as_json else checkup.view(_layout()))


def demo(command: str, *, out: str | None = None) -> Outcome:
    _check_folder(out, Result.FILES, {})
    table, target, decoys = table_with_decoys()
    study = jobs.select(table, target, verbose=False).study
    source = "the breast cancer table of scikit-learn, with decoys"
    result = Result(_recorded(study, command=command, source=source))
    layout = study_view(result.study, _layout())
    headline, explanation = count_decoys(result.study.selection, decoys)
    layout.heading(headline).paragraph(explanation)
    layout.gap().paragraph("On your own table: outshine select TABLE --target COLUMN --out DIR")
    return _outcome(result, layout, out)


def apply(command: str, *, folder: str, table: str, out: str, **given: Any) -> Outcome:
    study, inputs = _stored(folder, table, out, given)
    cut, findings = cut_file(study, table, **given)
    notes = [f"Warning: {finding.message}" for finding in findings]
    if not study.selection.support.any():
        notes.append("Warning: No column was selected, so only identifiers are written.")
    notes.append(f"Wrote {out}: {counted(cut.n_rows, 'row')}, {counted(len(cut.names), 'column')}.")
    return Outcome(files={Path(out): cut.to_bytes(out)}, inputs=inputs, notes=notes)


def predict(command: str, *, folder: str, table: str, out: str, **given: Any) -> Outcome:
    study, inputs = _stored(folder, table, out, given)
    rows, findings, summary = predict_file(study, table, **given)
    notes = [*(f"Warning: {finding.message}" for finding in findings), *summary, f"Wrote {out}"]
    return Outcome(files={Path(out): rows.to_bytes(out)}, inputs=inputs, notes=notes)


def _stored(folder: str, table: str, out: str, given: dict[str, Any]) -> tuple[Study, list[Path]]:
    """Refuse a bad output, and only then load the result. Also return the files that are read."""
    inputs = [*input_files({"table": table, **given}), Path(folder)]
    inputs += paths_in(folder, Result.FILES)
    count_threads(given.setdefault("n_jobs", -1))
    check_output_name(out)
    check_outputs([out], inputs)
    return load(folder).study, inputs


def _keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Translate the options that differ in form from their keywords."""
    keywords = dict(given)
    if "settings" in keywords:
        keywords["parameters"] = parse_settings(keywords.pop("settings"))
    if len(keywords["target"]) == 1:
        (keywords["target"],) = keywords["target"]
    if "families" in keywords:
        keywords["families"] = _families(keywords["families"])
    if "keep_sentinels" in keywords:
        keywords["sentinels"] = not keywords.pop("keep_sentinels")
    return keywords


def _families(typed: Sequence[str]) -> dict[str, list[str]]:
    families: dict[str, list[str]] = {}
    for text in typed:
        name, _, pattern = text.partition("=")
        if not (name and pattern):
            raise InputError(f"--family looks like colour='colour_*'; got {text!r} instead.")
        families.setdefault(name, []).append(pattern)
    return families


def _check_folder(out: str | None, names: Sequence[str], given: Mapping[str, Any]) -> None:
    if out is not None:
        check_outputs(paths_in(out, names), input_files(given))


def _recorded(record: Record, **facts: str) -> Record:
    changes: dict[str, Any] = {"provenance": {**record.provenance, **facts}}
    if by_target := getattr(record, "by_target", None):
        changes["by_target"] = {name: _recorded(own, **facts) for name, own in by_target.items()}
    return replace(record, **changes)


def _layout() -> Layout:
    if not sys.stdout.isatty():
        return Layout(width=None)
    return Layout(min(shutil.get_terminal_size().columns, MAX_WIDTH))


def _outcome(result: Result | Comparison, output: Layout | str, out: str | None) -> Outcome:
    known = [finding.message for finding in result.findings]
    if out is None:
        return Outcome(output, known=known)
    files = result.files(out)
    note = f"Wrote {', '.join(str(path) for path, text in files.items() if text is not None)}"
    return Outcome(output, files, result.inputs, [note], known)
