"""A study in plain words, for the page and the terminal alike. The strings hold no markup."""

from outshine.report.labels import (
    counted,
    interval_text,
    method_name,
    metric_name,
    score_text,
    was,
)
from outshine.report.paper import methods_paragraph, n_found
from outshine.report.promises import promise_in_verdict
from outshine.results.selection import FORCED, TENTATIVE, Selection
from outshine.results.study import MethodComparison, Study, Validation

__all__ = ["contest_verdict", "headline", "methods_paragraph", "verdict"]


def verdict(study: Study) -> list[str]:
    """Short paragraphs: the headline, how many columns may be false, then the scores."""
    selection, validation = study.selection, study.validation
    paragraphs = [
        [headline(study)],
        [_promise(study), _undecided(selection), _forced(selection)],
        [_honest_score(study, validation) if validation else "", _shortlist(study)],
        [_stability(validation), _randomisation(validation)] if validation else [],
    ]
    return [" ".join(filter(None, sentences)) for sentences in paragraphs if any(sentences)]


def headline(study: Study) -> str:
    selection = study.selection
    found, columns = n_found(selection), counted(len(selection.names), "column")
    if not found:
        return f"Nothing was found for {study.target} among {columns}."
    if selection.guarantee.kind == "heuristic":
        return f"{found:,} of {columns} {was(found)} kept for {study.target}."
    return f"{found:,} of {columns} {'matters' if found == 1 else 'matter'} for {study.target}."


def _promise(study: Study) -> str:
    selection = study.selection
    guarantee, method = selection.guarantee, method_name(selection.method)
    if found := n_found(selection):
        return promise_in_verdict(guarantee, found, method)
    return (
        f"That is an ordinary result: no column passed {method} ({guarantee}). Effects too "
        f"weak to show in {counted(study.n_rows, 'row')} may still exist."
    )


def _undecided(selection: Selection) -> str:
    pairs = zip(selection.decisions, selection.support, strict=True)
    kept = [chosen for decision, chosen in pairs if decision == TENTATIVE]
    if not kept:
        return ""
    fate = "kept, outside any error rate" if all(kept) else "not selected"
    return f"{counted(len(kept), 'column')} stayed tentative and {was(len(kept))} {fate}."


def _forced(selection: Selection) -> str:
    if count := selection.decisions.count(FORCED):
        return (
            f"Besides, {counted(count, 'column')} {was(count)} forced in, outside any error rate."
        )
    return ""


def _honest_score(study: Study, validation: Validation) -> str:
    score = (
        f"On rows that selection never saw, {metric_name(validation.metric)} is "
        f"{score_text(validation.score)} (95% interval {interval_text(validation.interval)})"
    )
    everything = f"All columns together score {score_text(validation.all_columns_score)}"
    if not validation.better_than_chance:
        chance = score_text(validation.chance_score)
        return f"{score}: no better than chance ({chance}). {everything}."
    if not study.selection.support.any():
        return f"{score}, because some folds did select columns. {everything}."
    random = score_text(validation.random_columns_score)
    return f"{score}. {everything}; a random selection of the same size, {random}."


def _shortlist(study: Study) -> str:
    if not (study.shortlist and study.shortlist.entries):
        return ""
    columns, validation = counted(len(study.shortlist.entries), "column"), study.validation
    if validation is None or validation.shortlist_score is None:
        return f"The short list holds {columns}."
    interval = validation.shortlist_interval
    spread = f" ({interval_text(interval)})" if interval else ""
    return f"A short list of {columns} scores {score_text(validation.shortlist_score)}{spread}."


def _stability(validation: Validation) -> str:
    stability = validation.stability
    if stability is None or stability.index is None:
        return ""
    chance = stability.chance_index
    beside = "" if chance is None else f" and chance gives about {chance:z.2f}"
    return (
        f"Stability over {counted(stability.n_samples, 'refit')} is {stability.index:z.2f}, "
        f"where 1 is the same columns every time{beside}."
    )


def _randomisation(validation: Validation) -> str:
    shuffles = validation.randomisation
    if shuffles is None or not shuffles.scores:
        return ""
    return (
        f"On {counted(len(shuffles.scores), 'shuffled target')} the whole procedure scored at "
        f"best {score_text(max(shuffles.scores))} (p = {shuffles.pvalue:.2g})."
    )


def contest_verdict(contest: MethodComparison) -> list[str]:
    """Short paragraphs on a comparison: the headline, the best score, and the common ground."""
    kept = [set(entry.selection.selected) for entry in contest.contenders]
    by_any, by_all = len(set.union(*kept)), len(set.intersection(*kept))
    paragraphs = [
        f"{counted(len(kept), 'method')} compared for {contest.target}.",
        _best_score(contest),
    ]
    if not by_any:
        paragraphs.append("Nothing was found by any method.")
    elif len(kept) > 1:
        paragraphs.append(
            f"Of {counted(by_any, 'column')} kept by any method, {by_all:,} {was(by_all)} kept "
            "by all."
        )
    return paragraphs


def _best_score(contest: MethodComparison) -> str:
    useful = [entry for entry in contest.contenders if entry.validation.better_than_chance]
    if not useful:
        return "On rows that selection never saw, every score is no better than chance."
    best = max(useful, key=lambda entry: entry.validation.score)
    validation = best.validation
    close = [
        entry.name
        for entry in useful
        if entry is not best and entry.validation.score >= validation.interval[0]
    ]
    sentences = [
        f"On rows that selection never saw, {best.name} has the highest "
        f"{metric_name(validation.metric)}: {score_text(validation.score)} (95% interval "
        f"{interval_text(validation.interval)}).",
        f"Also inside that interval: {'; '.join(close)}." if close else "",
        "The best of several scores tends to flatter." if len(contest.contenders) > 1 else "",
        f"All columns together score {score_text(validation.all_columns_score)}.",
    ]
    return " ".join(filter(None, sentences))
