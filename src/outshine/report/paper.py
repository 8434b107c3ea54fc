"""The methods paragraph: what was done, in words ready for a paper."""

from collections.abc import Mapping
from typing import Any

from outshine.report.labels import (
    counted,
    interval_text,
    is_calibrated,
    last_method,
    method_name,
    metric_name,
    score_text,
    was,
)
from outshine.report.promises import promise_in_paper
from outshine.results.selection import FORCED, Selection
from outshine.results.study import Study, Validation

_CALIBRATION = (
    "A column was confirmed only if it also passed a separate permutation test against shadows."
)

_SETTINGS = {
    "source": "{}",
    "n_rounds": "{:,.0f} rounds",
    "n_trees": "{:,.0f} trees a round",
    "n_components": "{:.0f} components",
    "threshold": "threshold {:g}",
}


def methods_paragraph(study: Study) -> str:
    """One paragraph, ending with the versions, seed, data hash and command that are on record."""
    sentences = [
        _data(study),
        _molecules(study),
        _procedure(study),
        _how(study),
        _CALIBRATION if is_calibrated(study.selection) else "",
        _outcome(study.selection),
        _shortlist(study),
        *(_validation(study.validation) if study.validation else []),
        provenance_text(study.provenance),
    ]
    return " ".join(filter(None, sentences))


def n_found(selection: Selection) -> int:
    """How many columns the method itself chose: the selection without those forced in."""
    return int(selection.support.sum()) - selection.decisions.count(FORCED)


def _data(study: Study) -> str:
    task = f"{study.task}, {len(study.classes)} classes" if study.classes else study.task
    aside = f", after {len(study.set_aside):,} had been set aside" if study.set_aside else ""
    return (
        f"The data comprised {counted(study.n_rows, 'row')} and "
        f"{counted(len(study.selection.names), 'candidate column')}{aside}; "
        f"the target was {study.target} ({task})."
    )


def _molecules(study: Study) -> str:
    if study.molecules is None:
        return ""
    return (
        f"RDKit {study.molecules.rdkit_version} computed "
        f"{counted(len(study.molecules.columns), 'column')} from the SMILES in "
        f"{study.molecules.smiles_column}."
    )


def _procedure(study: Study) -> str:
    version = study.provenance.get("versions", {}).get("outshine")
    tool = f"outshine {version}" if version else "outshine"
    method = method_name(study.selection.method)
    if len(study.steps) > 1:
        method = ", then ".join(
            f"{method_name(step.method)} ({step.n_in:,} to {step.n_out:,} columns)"
            for step in study.steps
        )
    return f"Columns were selected with {tool}, by {method}."


def _how(study: Study) -> str:
    """The last step that ran: a chain stops as soon as no column is left."""
    selection = study.selection
    how = last_method(study.steps[-1].method if study.steps else selection.method).sentence
    settings = "; ".join(
        text.format(selection.details[key])
        for key, text in _SETTINGS.items()
        if selection.details.get(key) is not None
    )
    if not how:
        return ""
    return f"{how} ({settings})." if settings else f"{how}."


def _outcome(selection: Selection) -> str:
    found, forced = n_found(selection), selection.decisions.count(FORCED)
    besides = f", and {forced:,} more {was(forced)} included regardless" if forced else ""
    return (
        f"{promise_in_paper(selection.guarantee)}, {found:,} of "
        f"{counted(len(selection.names), 'column')} {was(found)} selected{besides}."
    )


def _shortlist(study: Study) -> str:
    if not (study.shortlist and study.shortlist.entries):
        return ""
    columns = counted(len(study.shortlist.entries), "column")
    return f"A short list of {columns} was drawn from these."


def _validation(validation: Validation) -> list[str]:
    chance = "" if validation.better_than_chance else ", no better than chance"
    sentences = [
        f"Prediction was scored on rows that took no part in selection ({validation.scheme}; "
        f"model: {validation.model}).",
        f"The {metric_name(validation.metric)} was {score_text(validation.score)} "
        f"(95% interval {interval_text(validation.interval)}){chance}, against "
        f"{score_text(validation.all_columns_score)} for all columns and "
        f"{score_text(validation.random_columns_score)} for as many random columns.",
    ]
    if validation.shortlist_score is not None:
        sentences.append(f"The short list scored {score_text(validation.shortlist_score)}.")
    if (stability := validation.stability) and stability.index is not None:
        level = stability.chance_index
        beside = "" if level is None else f" (chance level {level:z.2f})"
        sentences.append(
            f"Nogueira's stability index over {stability.scheme} was "
            f"{stability.index:z.2f}{beside}."
        )
    if (shuffles := validation.randomisation) and shuffles.scores:
        sentences.append(
            f"Repeating the whole procedure on {counted(len(shuffles.scores), 'shuffled target')} "
            f"(y-randomisation) gave p = {shuffles.pvalue:.2g}."
        )
    return sentences


def provenance_text(record: Mapping[str, Any]) -> str:
    """What a reader needs to run a job again. Settings stand in where there was no command."""
    settings = ", ".join(f"{key}={value}" for key, value in record.get("parameters", {}).items())
    libraries = ", ".join(
        f"{name} {version}"
        for name, version in record.get("versions", {}).items()
        if name != "outshine"
    )
    facts = {
        "Software: {}.": libraries or None,
        "The random seed was {}.": record.get("seed"),
        "The SHA-256 hash of the data is {}.": record.get("data_sha256"),
        "Settings: {}.": None if record.get("command") else settings,
        "Command: {}": record.get("command"),
    }
    return " ".join(text.format(fact) for text, fact in facts.items() if fact not in (None, ""))
