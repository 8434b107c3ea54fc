"""The methods paragraph: what was done, in words ready for a paper."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from outshine.models.named import describe_model
from outshine.report.chemistry import paper_sentences
from outshine.report.labels import (
    counted,
    difference_text,
    driver_name,
    interval_text,
    is_calibrated,
    joined,
    last_run,
    method_name,
    metric_name,
    n_candidates,
    n_found,
    named,
    positive_class,
    score_text,
    was,
)
from outshine.report.promises import promise_in_paper
from outshine.report.score_wording import scored_by
from outshine.results.columns import listed_names
from outshine.results.drivers import Driver
from outshine.results.selection import FORCED, UNPROVEN
from outshine.results.study import Study, Validation
from outshine.selectors.registry import described

MAX_NAMED = 40

_DRIVERS = described("drivers")
_BENJAMINI = "Benjamini and Hochberg (1995), J. R. Stat. Soc. B 57, 289"
_SELECTION_BIAS = "Ambroise and McLachlan (2002), PNAS 99, 6562"
_NOGUEIRA = "Nogueira, Sechidis and Brown (2018), J. Mach. Learn. Res. 18(174)"

_SETTINGS = {
    "source": "{}",
    "n_rounds": "{:,.0f} rounds",
    "n_trees": "{:,.0f} trees a round",
    "n_components": "{:.0f} components",
    "threshold": "threshold {:g}",
}


class _References(list[str]):
    def cite(self, reference: str) -> str:
        """Return the mark that goes in the text."""
        if reference and reference not in self:
            self.append(reference)
        return f" [{self.index(reference) + 1}]" if reference else ""

    def __str__(self) -> str:
        entries = " ".join(f"[{k}] {reference}." for k, reference in enumerate(self, 1))
        return entries and f"References: {entries}"


def methods_paragraph(study: Study) -> str:
    """One paragraph, with the chosen columns, the software and references. It names no path."""
    references = _References()
    sentences = [
        *_data(study),
        *_procedure(study, references),
        "" if last_run(study) == _DRIVERS else _outcome(study, references),
        _hypothesis(study),
        *_drivers(study, references),
        _shortlist(study),
        *(_validation(study, study.validation, references) if study.validation else []),
        *_each_target(study, references),
        software_text(study.provenance),
        str(references),
    ]
    return " ".join(filter(None, sentences))


def _data(study: Study) -> list[str]:
    aside = f", after {len(study.set_aside):,} had been set aside" if study.set_aside else ""
    targets = [_target(own) for own in study.by_target.values() or [study]]
    sentences = [
        f"The data comprised {counted(study.n_rows, 'row')} and "
        f"{counted(n_candidates(study.selection), 'candidate column')}{aside}; the "
        f"{'target was' if len(targets) == 1 else 'targets were'} {joined(targets, MAX_NAMED)}.",
        f"Rows were weighted by {study.weight}." if study.weight else "",
    ]
    if study.covariates:
        sentences.append(f"All tests and models were adjusted for {joined(study.covariates)}.")
    return sentences + paper_sentences(study)


def _target(study: Study) -> str:
    if study.classes:
        classes = f"{len(study.classes)} classes; positive class: {positive_class(study)}"
        return f"{study.target} ({study.task}, {classes})"
    censored = f"a right-censored time, with the event given by {study.event}"
    return f"{study.target} ({censored if study.event else study.task})"


def _procedure(study: Study, references: _References) -> list[str]:
    selection, method = study.selection, last_run(study)
    version = study.provenance.get("versions", {}).get("outshine")
    chain = method_name(selection.method) + references.cite(
        method.reference * (len(study.steps) < 2)
    )
    if len(study.steps) > 1:
        chain = ", then ".join(
            f"{method_name(step.method)}{references.cite(described(step.method).reference)} "
            f"({step.n_in:,} to {step.n_out:,} columns)"
            for step in study.steps
        )
    settings = "; ".join(
        text.format(selection.details[key])
        for key, text in _SETTINGS.items()
        if selection.details.get(key) is not None
    )
    calibration = "A column was confirmed only if it also passed a separate permutation test."
    return [
        f"Columns were selected with outshine{f' {version}' if version else ''}, by {chain}.",
        method.sentence and f"{method.sentence}{settings and f' ({settings})'}.",
        calibration if is_calibrated(selection) else "",
    ]


def _outcome(study: Study, references: _References) -> str:
    selection, found = study.selection, n_found(study.selection)
    has_qvalues = selection.guarantee.kind == "fdr" and "qvalue" in selection.evidence
    claim = promise_in_paper(selection.guarantee) + references.cite(_BENJAMINI * has_qvalues)
    besides = "".join(
        f", and {count:,} more {was(count)} {how}"
        for decision, how in ((UNPROVEN, "kept unproven"), (FORCED, "included regardless"))
        if (count := selection.decisions.count(decision))
    )
    is_only_list = not (listed_names(study) or (selection.drivers and selection.drivers.sets))
    names = f": {named(study, selection.selected, MAX_NAMED)}" if is_only_list and found else ""
    return (
        f"{claim}, {found:,} of {counted(n_candidates(selection), 'column')} {was(found)} "
        f"selected{' for at least one target' * bool(study.by_target)}{besides}"
        f"{', outside any error rate' * bool(besides)}{names}."
    )


def _hypothesis(study: Study) -> str:
    hypothesis = study.selection.guarantee.hypothesis
    return hypothesis and f"A finding counts as false if it {hypothesis}."


def _drivers(study: Study, references: _References) -> list[str]:
    if (drivers := study.selection.drivers) is None:
        return []
    count, names = len(drivers.sets), list(map(_with_stand_ins, drivers.sets))
    how = "" if last_run(study) == _DRIVERS else _DRIVERS.sentence
    # The method's sentence has described the procedure.
    claim = promise_in_paper(replace(drivers.guarantee, procedure=""))
    return [
        how and f"{how}{references.cite(_DRIVERS.reference)}.",
        f"{claim}, {counted(count, 'driver')} {was(count)} found{': ' * bool(names)}"
        f"{joined(names, MAX_NAMED)}.",
    ]


def _with_stand_ins(driver: Driver) -> str:
    others = driver.columns[driver.n_leading :]
    if driver.band or not others:
        return driver_name(driver)
    rivals = ", ".join(others) if len(others) <= 3 else f"one of {len(others)} look-alikes"
    return f"{driver_name(driver)} (or {rivals})"


def _shortlist(study: Study) -> str:
    if not (names := listed_names(study)):
        return ""
    fitted = (
        f" The final model on it was {describe_model(study.model.name, study.task)}."
        if study.model
        else ""
    )
    return (
        f"A short list of {counted(len(names), 'column')} was chosen for prediction: "
        f"{joined(names, MAX_NAMED)}.{fitted}"
    )


def _validation(study: Study, validation: Validation, references: _References) -> list[str]:
    chance = "" if validation.better_than_chance else ", no better than chance"
    sentences = [
        f"Prediction was scored on rows that took no part in selection"
        f"{references.cite(_SELECTION_BIAS)} ({scored_by(validation, study.task)}).",
        f"The {metric_name(validation.metric)} of the selection was {_scored(validation)}{chance}, "
        f"against {score_text(validation.all_columns_score)} for all columns and "
        f"{score_text(validation.random_columns_score)} for as many random columns.",
    ]
    if validation.shortlist_score is not None and listed_names(study):
        own = ", made afresh in each fold," if len(validation.fold_scores) > 1 else ""
        loss = validation.shortlist_loss
        paired = (
            f"; the paired loss against all columns was {difference_text(loss)}" if loss else ""
        )
        sentences.append(
            f"The short list{own} scored {score_text(validation.shortlist_score)}{paired}."
        )
    if validation.covariates_score is not None:
        gain = validation.gain_over_covariates
        added = f", and the selection added {difference_text(gain)}" if gain else ""
        sentences.append(
            f"The covariates alone scored {score_text(validation.covariates_score)}{added}."
        )
    stabilities = {"selection": validation.stability, "short list": validation.shortlist_stability}
    indices = [
        f"{each.index:z.2f} for the {what}"
        for what, each in stabilities.items()
        if each and each.index is not None and study.selection.selected
    ]
    if indices and validation.stability:
        sentences.append(
            f"Nogueira's stability index{references.cite(_NOGUEIRA)} over "
            f"{validation.stability.scheme} was {joined(indices)}."
        )
    if (shuffles := validation.randomisation) and shuffles.scores:
        sentences.append(
            f"Repeating the whole procedure on {counted(len(shuffles.scores), 'shuffled target')} "
            f"(y-randomisation) gave p = {shuffles.pvalue:.2g}."
        )
    return sentences


def _each_target(study: Study, references: _References) -> list[str]:
    scores = [
        f"{metric_name(own.validation.metric)} {_scored(own.validation)} for {name}"
        for name, own in study.by_target.items()
        if own.validation
    ]
    if not scores:
        return []
    return [
        f"On rows that took no part in selection{references.cite(_SELECTION_BIAS)}, each target's "
        f"own selection scored {joined(scores, MAX_NAMED)}."
    ]


def _scored(validation: Validation) -> str:
    return f"{score_text(validation.score)} (95% interval {interval_text(validation.interval)})"


def software_text(record: Mapping[str, Any]) -> str:
    versions = record.get("versions", {}).items()
    libraries = ", ".join(f"{name} {version}" for name, version in versions if name != "outshine")
    facts = {
        "Software: {}.": libraries,
        "The random seed was {}.": record.get("seed"),
        "The SHA-256 hash of the data is {}.": record.get("data_sha256"),
    }
    return " ".join(text.format(fact) for text, fact in facts.items() if fact not in (None, ""))


def command_text(record: Mapping[str, Any]) -> str:
    """The command without the folders of its absolute paths, or else the settings."""
    if not record.get("command"):
        return ", ".join(f"{key}={value}" for key, value in record.get("parameters", {}).items())
    words = re.findall(r"""(?:'[^']*'|"[^"]*"|\S)+""", record["command"])
    return " ".join(
        re.sub(r"""^('?(?:--[\w-]+=)?)(?:/|[A-Z]:\\)(?:.*[/\\])?(?=.)""", r"\1", word)
        for word in words
    )
