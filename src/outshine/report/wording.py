"""A study's verdict in plain words, for the page and the terminal alike. It holds no markup."""

from collections.abc import Iterable
from typing import NamedTuple

from outshine.report import score_wording as scores
from outshine.report.labels import (
    counted,
    driver_name,
    fold_repeats,
    joined,
    method_name,
    n_candidates,
    n_found,
    named,
    outcome,
    subject,
    was,
)
from outshine.report.promises import promise_in_verdict
from outshine.results.columns import ACCOUNTED_FOR, fates, listed_names
from outshine.results.selection import FORCED, TENTATIVE, UNPROVEN, Selection
from outshine.results.study import Study

MAX_LISTED = 30


class Verdict(NamedTuple):
    """Paragraphs in the order of reading.

    `cautions` change how the `answer` must be read. `background` is about the long selection,
    where there are drivers or a short list to come before it.
    """

    headline: str
    cautions: list[str]
    answer: list[str]
    background: list[str]

    def __str__(self) -> str:
        return " ".join([self.headline, *self.cautions, *self.answer, *self.background])


def verdict(study: Study) -> Verdict:
    selection = study.selection
    shown, _ = fold_repeats(finding for finding in study.findings if finding.in_verdict)
    cautions = [*scores.clearly_worse(study), *(finding.message for finding in shown)]
    chosen = [_selected(study), _undecided(selection), *_outside_the_rate(selection)]
    listed = [_shortlist(study), scores.of_shortlist(study)]
    others = [[scores.of_covariates(study)], [_several_targets(study)]]
    scored = [[scores.of_selection(study)], [scores.stability(study), scores.randomisation(study)]]
    if selection.drivers and selection.drivers.sets:
        answer, background = [_drivers(study), listed, *others], [chosen, *scored]
    elif listed_names(study):
        answer, background = [chosen, listed, *others], scored
    else:
        answer, background = [chosen, scored[0], *others], scored[1:]
    return Verdict(_headline(study), cautions, _paragraphs(answer), _paragraphs(background))


def _paragraphs(groups: Iterable[list[str]]) -> list[str]:
    return [" ".join(filter(None, sentences)) for sentences in groups if any(sentences)]


def _headline(study: Study) -> str:
    selection, target = study.selection, subject(study)
    beyond = f" beyond {joined(study.covariates, 2)}" if study.covariates else ""
    if selection.drivers and (sets := selection.drivers.sets):
        names = joined([driver_name(driver) for driver in sets[:3]])
        which = f": {names}" if len(sets) <= 3 else f", led by {names}"
        has = "have" if study.by_target else "has"
        return f"{target} {has} {counted(len(sets), 'driver')}{beyond}{which}."
    found, columns = n_found(selection), counted(n_candidates(selection), "column")
    if not found:
        verb = "proven" if UNPROVEN in selection.decisions else "found"
        return f"Nothing was {verb} for {target} among {columns}{beyond and ',' + beyond}."
    verb = f"{was(found)} kept" if selection.guarantee.kind == "heuristic" else _matter(found)
    return f"{found:,} of {columns} {verb} for {target}{beyond}."


def _matter(count: int) -> str:
    return "matters" if count == 1 else "matter"


def _drivers(study: Study) -> list[str]:
    drivers = study.selection.drivers
    assert drivers is not None
    has_sets = any(len(driver.columns) > driver.n_leading for driver in drivers.sets)
    return [
        "A driver tells what no other column does, though it need not be a cause.",
        "Its stand-ins are look-alikes that may be the driver in its place." if has_sets else "",
        promise_in_verdict(
            drivers.guarantee, len(drivers.sets), "the search for drivers", "driver"
        ),
        _rejected_drivers(study.selection),
        f"Effects are on {outcome(study)}." if study.classes and study.effects else "",
    ]


def _rejected_drivers(selection: Selection) -> str:
    leads, chosen = selection.drivers.leads if selection.drivers else (), set(selection.selected)
    if not (names := [name for name in leads if name not in chosen]):
        return ""
    return (
        f"{joined(names, 5)} showed only beside the other drivers, and {was(len(names))} not "
        f"selected by {method_name(selection.method)}."
    )


def _selected(study: Study) -> str:
    selection, drivers = study.selection, study.selection.drivers
    guarantee, method, found = (
        selection.guarantee,
        method_name(selection.method),
        n_found(selection),
    )
    has_drivers = bool(drivers and drivers.sets)
    if drivers and has_drivers and drivers.guarantee == guarantee and found <= len(drivers.leads):
        return ""
    if not found:
        opening = "No column" if has_drivers else "That is an ordinary result: no column"
        return (
            f"{opening} passed {method} ({guarantee}). Effects too weak to show in "
            f"{counted(study.n_rows, 'row')} may still exist."
        )
    promise = promise_in_verdict(guarantee, found, method, brief=has_drivers)
    if not has_drivers:
        unclear = "No driver could be singled out: the data do not say which columns tell what "
        return f"{unclear}no others do. {promise}" if drivers else promise
    echoes = list(fates(study).values()).count(ACCOUNTED_FOR)
    echo = f", of which {echoes:,} only {'echoes' if echoes == 1 else 'echo'} the drivers"
    return (
        f"In all, {found:,} of {counted(n_candidates(selection), 'column')} {_matter(found)}"
        f"{echo if echoes else ''}. {promise}"
    )


def _undecided(selection: Selection) -> str:
    """A stand-in may be tentative, but has been spoken of already."""
    sets = selection.drivers.sets if selection.drivers else ()
    members = {name for driver in sets for name in driver.columns}
    columns = zip(selection.names, selection.decisions, selection.support, strict=True)
    kept = [on for name, decision, on in columns if decision == TENTATIVE and name not in members]
    if not kept:
        return ""
    fate = "kept, outside any error rate" if all(kept) else "not selected"
    return f"{counted(len(kept), 'column')} stayed tentative and {was(len(kept))} {fate}."


def _outside_the_rate(selection: Selection) -> list[str]:
    sentences = []
    for decision, how in ((UNPROVEN, "kept unproven"), (FORCED, "forced in")):
        pairs = zip(selection.names, selection.decisions, strict=True)
        if names := [name for name, each in pairs if each == decision]:
            sentences.append(
                f"Besides, {counted(len(names), 'column')} {was(len(names))} {how}, outside any "
                f"error rate: {joined(names, 5)}."
            )
    return sentences


def _shortlist(study: Study) -> str:
    if not (names := listed_names(study)):
        return ""
    holds = "The targets' short lists hold" if study.by_target else "The short list holds"
    return f"{holds} {counted(len(names), 'column')}: {named(study, names, MAX_LISTED)}."


def _several_targets(study: Study) -> str:
    if not study.by_target:
        return ""
    bare = [name for name, own in study.by_target.items() if not n_found(own.selection)]
    nothing = (
        f" Nothing was found for {joined(bare)}." if 0 < len(bare) < len(study.by_target) else ""
    )
    return f"A column counts here if it does for any of the targets.{nothing}"
