"""A study in plain words, for the page and the terminal alike. The strings hold no markup."""

from outshine.core.records import Contest, Study, Validation
from outshine.core.selection import TENTATIVE, Selection
from outshine.report.labels import (
    capitalised,
    counted,
    interval_text,
    method_name,
    metric_name,
    percent,
    score_text,
)
from outshine.report.paper import methods_paragraph

__all__ = ["contest_verdict", "headline", "methods_paragraph", "verdict"]


def verdict(study: Study) -> list[str]:
    """Short paragraphs: the headline, how many columns may be false, then the scores."""
    paragraphs = [headline(study), _promise(study), _undecided(study.selection)]
    if study.validation:
        paragraphs += [_honest_score(study, study.validation), _randomisation(study.validation)]
    return [text for text in [*paragraphs, _shortlist(study)] if text]


def headline(study: Study) -> str:
    selection = study.selection
    n_kept, columns = int(selection.support.sum()), counted(len(selection.names), "column")
    if not n_kept:
        return f"Nothing was found: 0 of {columns} selected for {study.target}."
    if selection.guarantee.kind == "heuristic":
        return (
            f"{n_kept:,} of {columns} {'was' if n_kept == 1 else 'were'} kept for {study.target}."
        )
    return f"{n_kept:,} of {columns} {'matters' if n_kept == 1 else 'matter'} for {study.target}."


def _promise(study: Study) -> str:
    selection = study.selection
    guarantee, n_kept = selection.guarantee, int(selection.support.sum())
    method = method_name(selection.method)
    if not n_kept:
        return (
            f"That is an ordinary result. In these {counted(study.n_rows, 'row')}, no column "
            f"passed {method} ({guarantee}). Effects too weak for this many rows may still exist."
        )
    if guarantee.kind == "heuristic" or guarantee.level is None:
        return _with_note(
            f"This selection, by {method}, is heuristic: it has no error rate, so any number of "
            "its columns may be false.",
            guarantee.note,
        )
    level = guarantee.level
    if guarantee.kind == "fwer":
        return (
            f"The family-wise error rate is {percent(level)}: at most that share of selections "
            "made this way hold any false column at all."
        )
    if guarantee.kind == "pfer":
        return (
            f"The expected number of false columns is at most {level:.2g}. That is an average "
            "over repeated studies; this one may hold more or fewer."
        )
    false = level * n_kept
    here = f"about {false:,.0f} in {n_kept:,}" if false >= 1 else "less than one column"
    return (
        f"The false discovery rate is {percent(level)}: on average at most that share of a "
        f"selection is false, which here would be {here}. That is an expectation over repeated "
        "studies; this one may hold more or fewer."
    )


def _with_note(text: str, note: str) -> str:
    return f"{text} {capitalised(note.rstrip('.'))}." if note else text


def _undecided(selection: Selection) -> str:
    pairs = zip(selection.decisions, selection.support, strict=True)
    kept = [chosen for decision, chosen in pairs if decision == TENTATIVE]
    if not kept:
        return ""
    fate = "kept, outside any error rate" if all(kept) else "not selected"
    return f"{counted(len(kept), 'column')} stayed tentative and {_was(len(kept))} {fate}."


def _was(count: int) -> str:
    return "was" if count == 1 else "were"


def _honest_score(study: Study, validation: Validation) -> str:
    score = (
        f"On rows that selection never saw, {metric_name(validation.metric)} is "
        f"{score_text(validation.score)} (95% interval {interval_text(validation.interval)})"
    )
    everything = f"All columns score {score_text(validation.all_columns_score)}"
    if not validation.better_than_chance:
        chance = score_text(validation.chance_score)
        return f"{score}: no better than chance ({chance}). {everything}."
    random = score_text(validation.random_columns_score)
    text = f"{score}. {everything}, and as many random columns {random}."
    if not study.selection.support.any():
        text += " That score comes from folds that did select something, so the signal is marginal."
    return text


def _randomisation(validation: Validation) -> str:
    shuffles = validation.randomisation
    if shuffles is None:
        return ""
    as_good = sum(score >= validation.score for score in shuffles.scores)
    return (
        f"Repeated on {counted(len(shuffles.scores), 'shuffled target')}, the whole procedure "
        f"scored as well in {as_good:,} of them (p = {shuffles.pvalue:.2g})."
    )


def _shortlist(study: Study) -> str:
    if not (study.shortlist and study.shortlist.entries):
        return ""
    columns, validation = counted(len(study.shortlist.entries), "column"), study.validation
    if validation is None or validation.shortlist_score is None:
        return f"The short list holds {columns}."
    interval = validation.shortlist_interval
    spread = f" ({interval_text(interval)})" if interval else ""
    return f"A short list of {columns} scores {score_text(validation.shortlist_score)}{spread}."


def contest_verdict(contest: Contest) -> list[str]:
    """Short paragraphs on a comparison: the headline, the best score, and the common ground."""
    contenders = contest.contenders
    paragraphs = [f"{counted(len(contenders), 'method')} compared for {contest.target}."]
    paragraphs.append(_best_score(contest))
    if len(contenders) > 1:
        kept = [set(entry.selection.selected) for entry in contenders]
        paragraphs.append(
            f"Of {counted(len(set.union(*kept)), 'column')} kept by any method, "
            f"{len(set.intersection(*kept)):,} {_was(len(set.intersection(*kept)))} kept by all."
        )
    return paragraphs


def _best_score(contest: Contest) -> str:
    useful = [entry for entry in contest.contenders if entry.validation.better_than_chance]
    if not useful:
        return "On rows that selection never saw, every score is no better than chance."
    best = max(useful, key=lambda entry: entry.validation.score)
    validation = best.validation
    text = (
        f"On rows that selection never saw, {best.name} has the highest "
        f"{metric_name(validation.metric)}: {score_text(validation.score)} (95% interval "
        f"{interval_text(validation.interval)}). All columns score "
        f"{score_text(validation.all_columns_score)}."
    )
    close = [
        entry.name
        for entry in useful
        if entry is not best and entry.validation.score >= validation.interval[0]
    ]
    if close:
        text += f" Also inside that interval: {'; '.join(close)}."
    if len(contest.contenders) > 1:
        text += " The best of several scores tends to flatter its method."
    return text
