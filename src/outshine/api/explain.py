"""What became of one column, in a paragraph."""

import math

from outshine.core.errors import find_name
from outshine.report.labels import counted, evidence_name, number_text
from outshine.results.study import ShortlistEntry, Study


def explain(study: Study, wanted: str) -> str:
    name = find_name(wanted, (*study.selection.names, *study.set_aside, study.target))
    found = [finding.message for finding in study.findings if finding.column == name]
    if name in study.set_aside:
        is_said = any("set aside" in message for message in found)
        reason = study.set_aside[name].rstrip(".")
        sentences = [] if is_said else [f"{name!r} was set aside: {reason}."]
    elif name in study.selection.names:
        sentences = [*_decision(study, name), *_stability(study, name), *_listing(study, name)]
    else:
        sentences = [f"{name!r} is the target."]
    return " ".join(sentences + found)


def _decision(study: Study, name: str) -> list[str]:
    selection = study.selection
    j = selection.names.index(name)
    fate = "selected" if selection.support[j] else "not selected"
    place = f"rank {selection.ranks[j]:,} of {len(selection.names):,}"
    numbers = [
        f"{evidence_name(key)} {number_text(values[j])}"
        for key, values in selection.evidence.items()
        if not math.isnan(values[j])
    ]
    return [
        f"{name!r} was {fate} ({selection.decisions[j]}, {place}).",
        selection.reasons[j].rstrip(".") + ".",
        *([f"Evidence: {', '.join(numbers)}."] if numbers else []),
    ]


def _stability(study: Study, name: str) -> list[str]:
    stability = study.validation and study.validation.stability
    if not stability:
        return []
    share = stability.frequencies.get(name, 0)
    return [f"It was chosen in {share:.0%} of {counted(stability.n_samples, 'refit')}."]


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
    outcome = f"the chance of {study.classes[-1]!r}" if study.classes else repr(study.target)
    effect = {
        "up": f"as it rises, {outcome} rises",
        "down": f"as it rises, {outcome} falls",
        "mixed": "its effect has no one direction",
        "by level": "its effect depends on the level",
    }[entry.direction]
    others = ", ".join(f"{other.name!r} ({other.correlation:.2f})" for other in entry.substitutes)
    substitutes = [f"Correlated columns that could stand in for it: {others}."] if others else []
    return [f"It is on the short list: {effect}.", *substitutes]
