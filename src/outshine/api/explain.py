"""What became of one column, in a paragraph."""

import math

from outshine.core.errors import find_name
from outshine.report.chemistry import column_meanings
from outshine.report.column_wording import effect_text
from outshine.report.labels import counted, evidence_name, evidence_text, joined, outcome
from outshine.results.columns import fates
from outshine.results.study import ShortlistEntry, Study


def explain(study: Study, wanted: str) -> str:
    targets = tuple(study.by_target) or (study.target,)
    columns = (*study.selection.names, *study.set_aside, *targets, *study.covariates)
    name = find_name(wanted, dict.fromkeys(columns))
    found = [finding.message for finding in study.findings if finding.column == name]
    if name in study.set_aside:
        sentences = [f"{name!r} was set aside: {study.set_aside[name].rstrip('.')}."]
    elif name in study.selection.names:
        sentences = [*_decision(study, name), *_as_driver(study, name), *_listing(study, name)]
        sentences += [*_effect(study, name), *_stability(study, name), *_by_target(study, name)]
    else:
        sentences = [f"{name!r} is {'the target' if name in targets else 'a covariate'}."]
    if meaning := column_meanings(study).get(name):
        sentences.append(f"What it is: {meaning.rstrip('.')}.")
    return " ".join(sentences + found)


def _decision(study: Study, name: str) -> list[str]:
    selection = study.selection
    j = selection.names.index(name)
    fate = "selected" if selection.support[j] else "not selected"
    place = f"rank {selection.ranks[j]:,} of {len(selection.names):,}"
    numbers = [
        f"{evidence_name(key)} {evidence_text(selection, key, values[j])}"
        for key, values in selection.evidence.items()
        if not math.isnan(values[j])
    ]
    return [
        f"{name!r} was {fate} ({selection.decisions[j]}, {place}).",
        selection.reasons[j].rstrip(".") + ".",
        *([f"Evidence: {', '.join(numbers)}."] if numbers else []),
    ]


def _as_driver(study: Study, name: str) -> list[str]:
    if (drivers := study.selection.drivers) is None:
        return []
    for driver in drivers.sets:
        if name in driver.columns:
            chance = driver.probabilities[driver.columns.index(name)]
            is_lead = name in driver.leading
            role = "a driver" if is_lead else f"a stand-in for the driver {driver.lead!r}"
            others = [repr(other) for other in driver.columns[driver.n_leading :] if is_lead]
            rivals = f", with {joined(others)} as stand-ins" if others else ""
            return [f"It is {role} (its own probability is {chance:.0%}){rivals}."]
    leads = list(map(repr, drivers.accounted_for.get(name, ())))
    return [f"It is no driver: it is accounted for by {joined(leads)}."] if leads else []


def _effect(study: Study, name: str) -> list[str]:
    return [
        f"Its effect on {outcome(study)}: {effect_text(study, effect)}."
        for effect in study.effects
        if effect.name == name and effect.fitted
    ]


def _stability(study: Study, name: str) -> list[str]:
    stability = study.validation and study.validation.stability
    if not stability:
        return []
    share = stability.frequencies.get(name, 0)
    return [f"It was chosen in {share:.0%} of {counted(stability.n_samples, 'refit')}."]


def _by_target(study: Study, name: str) -> list[str]:
    each = [f"{key}: {fates(own).get(name, 'set aside')}" for key, own in study.by_target.items()]
    return [f"For each target: {'; '.join(each)}."] if each else []


def _listing(study: Study, name: str) -> list[str]:
    if study.shortlist is None:
        return []
    stands_for = []
    for entry in study.shortlist.entries:
        if entry.name == name:
            return _on_list(study, entry)
        stands_for += [
            f"{entry.name!r} (correlation {other.correlation:.2f})"
            for other in entry.substitutes
            if other.name == name
        ]
    if stands_for:
        return [f"It is not on the short list, but could stand in for {', '.join(stands_for)}."]
    return ["It is not on the short list."] if name in study.selection.selected else []


def _on_list(study: Study, entry: ShortlistEntry) -> list[str]:
    moved = outcome(study) if study.task != "regression" else repr(study.target)
    effect = {
        "up": f"as it rises, {moved} rises",
        "down": f"as it rises, {moved} falls",
        "mixed": "its effect has no one direction",
        "by level": "its effect depends on the level",
    }[entry.direction]
    others = ", ".join(f"{other.name!r} ({other.correlation:.2f})" for other in entry.substitutes)
    substitutes = [f"Correlated columns that could stand in for it: {others}."] if others else []
    return [f"It is on the short list: {effect}.", *substitutes]
