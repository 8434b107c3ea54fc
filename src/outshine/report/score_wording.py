"""What the scores say, in sentences. Each is empty where there is nothing to say."""

from collections import Counter

from outshine.data.target import Task
from outshine.models.named import describe_model
from outshine.report.labels import (
    counted,
    difference_text,
    interval_text,
    joined,
    metric_name,
    n_found,
    score_text,
    was,
)
from outshine.results.columns import listed_names
from outshine.results.study import MethodComparison, PairedDifference, Study, Validation

# With many rows any loss is certain. One is worth a warning once it passes this share of what all
# columns gain over chance: 0.027 of an R² of 0.9, or 0.01 of an AUC of 0.85.
NOTABLE_LOSS = 0.03


def clearly_worse(study: Study) -> list[str]:
    """A warning where the selection or the short list predicts clearly worse than all columns."""
    if (validation := study.validation) is None:
        return []
    has_list = bool(listed_names(study)) and validation.shortlist_score is not None
    bad_list = has_list and _is_clear(validation.shortlist_loss, validation)
    bad_selection = _is_clear(validation.selection_loss, validation)
    has_selection = bool(study.selection.selected)
    warnings = []
    if bad_list and validation.shortlist_score is not None:
        instead = "all columns" if bad_selection or not has_selection else "the whole selection"
        worse = _worse("The short list", validation.shortlist_score, validation)
        warnings.append(f"{worse} To predict, use {instead}, or a longer list (--size).")
    if bad_selection:
        instead = "the short list" if has_list and not bad_list else "all columns"
        worse = _worse("The selection", validation.score, validation)
        warnings.append(f"{worse} To predict, use {instead}.")
    return warnings


def _is_clear(loss: PairedDifference | None, validation: Validation) -> bool:
    gain = validation.all_columns_score - validation.chance_score
    return bool(loss and loss.interval[0] > 0 and loss.difference > NOTABLE_LOSS * gain > 0)


def _worse(what: str, score: float, validation: Validation) -> str:
    return (
        f"{what} predicts clearly worse than all columns: {metric_name(validation.metric)} "
        f"{score_text(score)} against {score_text(validation.all_columns_score)}."
    )


def of_shortlist(study: Study) -> str:
    validation = study.validation
    if validation is None or validation.shortlist_score is None or not listed_names(study):
        return ""
    interval = validation.shortlist_interval
    spread = f" (95% interval {interval_text(interval)})" if interval else ""
    score = f"{metric_name(validation.metric)} {score_text(validation.shortlist_score)}{spread}"
    own = ""
    if len(validation.fold_scores) > 1:
        own = " Each fold made its own list, so this scores the method, not these very columns."
    against = _against_all(validation, validation.shortlist_loss)
    return f"On unseen rows, such a list scores {score}{against}.{own}"


def of_selection(study: Study) -> str:
    if (validation := study.validation) is None:
        return ""
    score = (
        f"On unseen rows, the selection scores {metric_name(validation.metric)} "
        f"{score_text(validation.score)} (95% interval {interval_text(validation.interval)})"
    )
    everything = f"All columns together score {score_text(validation.all_columns_score)}"
    if not validation.better_than_chance:
        return f"{score}: no better than chance. {everything}."
    if study.covariates and not n_found(study.selection):
        return f"{score}, with the covariates."
    if not study.selection.support.any():
        return f"{score}, because some folds did select columns. {everything}."
    random = f" As many random columns score {score_text(validation.random_columns_score)}."
    is_all = study.selection.support.all()
    return (
        f"{score}{_against_all(validation, validation.selection_loss)}.{'' if is_all else random}"
    )


def _against_all(validation: Validation, loss: PairedDifference | None) -> str:
    against = f", against {score_text(validation.all_columns_score)} for all columns"
    if loss is None or not any(loss.interval):
        return against
    word, sign = ("loss", 1) if loss.difference >= 0 else ("gain", -1)
    low, high = sorted(sign * end for end in loss.interval)
    size = PairedDifference(abs(loss.difference), (low, high))
    return f"{against}: a {word} of {difference_text(size, '')}"


def of_covariates(study: Study) -> str:
    validation = study.validation
    if validation is None or validation.covariates_score is None:
        return ""
    alone = (
        f"The covariates alone ({joined(study.covariates, 5)}) score "
        f"{metric_name(validation.metric)} {score_text(validation.covariates_score)}."
    )
    if (gain := validation.gain_over_covariates) is None or not any(gain.interval):
        return alone
    doubt = "" if gain.interval[0] > 0 else ", so no gain is shown"
    what = "The selected columns" if n_found(study.selection) else "Columns that some folds chose"
    everything = f"With all columns the score is {score_text(validation.all_columns_score)}."
    return f"{alone} {what} add {difference_text(gain)}{doubt}. {everything}"


def stability(study: Study) -> str:
    if study.validation is None or not study.selection.selected:
        return ""
    listed = study.validation.shortlist_stability if listed_names(study) else None
    parts, n_refits = [], 0
    for what, found in (("the short list", listed), ("the selection", study.validation.stability)):
        if found and found.index is not None:
            chance = "" if found.chance_index is None else f" (chance: {found.chance_index:z.2f})"
            parts.append(f"{found.index:z.2f} for {what}{chance}")
            n_refits = found.n_samples
    if not parts:
        return ""
    return (
        f"Stability over {counted(n_refits, 'refit')} is {joined(parts)}, where 1 is the same "
        "columns every time."
    )


def randomisation(study: Study) -> str:
    shuffles = study.validation and study.validation.randomisation
    if not (shuffles and shuffles.scores):
        return ""
    return (
        f"On {counted(len(shuffles.scores), 'shuffled target')} the whole procedure scored at "
        f"best {score_text(max(shuffles.scores))} (p = {shuffles.pvalue:.2g})."
    )


def scored_by(validation: Validation, task: Task) -> str:
    """The folds, and the model or the models that they chose."""
    counts = Counter(describe_model(name, task) for name in validation.fold_models)
    models = [f"{name} in {counted(n, 'fold')}" for name, n in counts.most_common()]
    only = next(iter(counts), describe_model(validation.model, task))
    return f"{joined(models) if len(counts) > 1 else only}; {validation.scheme}"


def comparison(contest: MethodComparison) -> list[str]:
    """The headline, which is the conclusion, and the paragraphs that bear it out."""
    entries, target = contest.contenders, contest.target
    useful = [entry for entry in entries if entry.validation.better_than_chance]
    if not useful:
        chance = "On unseen rows, every score is no better than chance."
        return [f"No method predicts {target}.", chance, *_common_ground(contest)]
    best = max(entries, key=lambda entry: entry.validation.score)
    others = [entry for entry in entries if entry is not best]
    behind = {e.name: e.loss for e in others if e.loss and e.loss.interval[0] > 0}
    level = [best, *(entry for entry in others if entry.name not in behind)]
    validation = best.validation
    scores = (
        f"On unseen rows, {best.name} has the highest {metric_name(validation.metric)}: "
        f"{score_text(validation.score)} (95% interval {interval_text(validation.interval)}). "
        f"All columns together score {score_text(validation.all_columns_score)}."
    )
    paired = [f"{name} is worse by {difference_text(loss)}" for name, loss in behind.items()]
    sentences = [f"On the same folds, {'; '.join(paired)}."] if paired else []
    headline = f"{best.name} predicts {target}{' best' if others else ''}."
    if len(level) > 1:
        names = [entry.name for entry in level]
        headline = f"The data cannot tell which of {joined(names)} predicts {target} best."
        sizes = {entry.name: len(entry.selection.selected) for entry in level}
        fewest = min(sizes, key=sizes.__getitem__)
        sentences.append(f"The differences among {joined(names)} are within chance.")
        if len(set(sizes.values())) > 1:
            sentences.append(f"Of these, {fewest} needs the fewest columns: {sizes[fewest]:,}.")
    return list(filter(None, [headline, scores, " ".join(sentences), *_common_ground(contest)]))


def _common_ground(contest: MethodComparison) -> list[str]:
    kept = [set(entry.selection.selected) for entry in contest.contenders]
    by_any, by_all = len(set.union(*kept)), len(set.intersection(*kept))
    if not by_any:
        return ["Nothing was found by any method."]
    shared = f"Of {counted(by_any, 'column')} kept by any method, {by_all:,} {was(by_all)} kept"
    return [f"{shared} by all."] if len(kept) > 1 else []
