"""The tables of a result, as text. The terminal and the page lay out the same fields."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import pandas as pd

from outshine.report.chemistry import column_meanings
from outshine.report.column_wording import effect_text, explanations
from outshine.report.labels import (
    capitalised,
    difference_text,
    driver_name,
    evidence_name,
    evidence_text,
    interval_text,
    joined,
    metric_name,
    n_found,
    named,
    outcome,
    score_text,
)
from outshine.results.columns import (
    NOT_SELECTED,
    agreement_frame,
    listed_names,
    method_frame,
    target_frame,
)
from outshine.results.study import MethodComparison, Study
from outshine.spectra.ranges import as_ranges

MAX_STAND_INS, MAX_SUBSTITUTES = 4, 2
# Methods' names of this length together fit beside a column's on any screen.
NARROW_HEADINGS = 40

_EVIDENCE_MEANINGS = {
    "score": "How far the column stands out; larger is stronger.",
    "importance": "How much the model leans on the column.",
    "pvalue": "The chance of so strong a result if the column told nothing.",
    "qvalue": "The least false discovery rate at which the column would be selected.",
    "fwer_pvalue": "The p-value after allowing for every column that was tried.",
}


class Field(NamedTuple):
    """One column of a table.

    `kind` sets its style, and small screens omit a `minor` one. The page sorts it by `values`, if
    it has any, and its key gives the `meaning`.
    """

    heading: str
    cells: Sequence[str]
    kind: Literal["rank", "name", "decision", "number", "mark", "prose"] = "mark"
    minor: bool = False
    values: Sequence[float] = ()
    meaning: str = ""


def column_fields(study: Study, frame: pd.DataFrame) -> list[Field]:
    """The page's table of every column. `frame` is the study's `column_frame`."""
    said = explanations(study)
    for name, meaning in column_meanings(study).items():
        said[name] = f"{said.get(name, '')} ({meaning.rstrip('.')})"
    return [
        *_names(frame),
        Field("Fate", list(frame["fate"]), "decision"),
        Field("Why", [said[name] for name in frame.index], "prose"),
        *_evidence(study, frame),
    ]


def ranking_fields(study: Study, frame: pd.DataFrame) -> list[Field]:
    """The terminal's shorter form, for the first rows of the study's `column_frame`."""
    fate = Field("Fate", list(frame["fate"]))
    decision = Field("Decision", list(frame["decision"]), "decision")
    return [*_names(frame), decision, *_evidence(study, frame), *[fate] * ("driver" in frame)]


def _names(frame: pd.DataFrame) -> list[Field]:
    ranks = frame["rank"].astype(float).tolist()
    return [
        Field("Rank", [_formatted(rank, ".0f") for rank in ranks], "rank", values=ranks),
        Field("Column", list(frame.index), "name"),
    ]


def _evidence(study: Study, frame: pd.DataFrame) -> list[Field]:
    selection, fields = study.selection, []
    for place, key in enumerate(selection.evidence):
        values, meaning = frame[key].tolist(), _EVIDENCE_MEANINGS.get(key, "")
        cells = [evidence_text(selection, key, value) for value in values]
        if any(cell.startswith("≤") for cell in cells):
            meaning += " ≤ marks a bound: the shuffles could show no less."
        # The first key ranks the columns and the q-value decides.
        minor = place > 0 and key != "qvalue"
        fields.append(Field(evidence_name(key), cells, "number", minor, values, meaning))
    if "stability" in frame:
        meaning = "The share of refits that selected the column."
        fields.append(_shares("Stability", frame["stability"], meaning)._replace(minor=True))
    return fields


def driver_fields(study: Study) -> list[Field]:
    sets = study.selection.drivers.sets if study.selection.drivers else ()
    others = [
        f"the range; {driver.lead} is likeliest"
        if driver.band
        else named(study, driver.columns[driver.n_leading :], MAX_STAND_INS)
        for driver in sets
    ]
    meaning = "The chance, under the model, that the driver or one of its stand-ins is real."
    chances = [">99%" if d.probability > 0.99 else f"{d.probability:.0%}" for d in sets]
    fields = [
        Field("Driver", list(map(driver_name, sets)), "name"),
        Field("Probability", chances, "number", meaning=meaning),
        *_effects(study, [driver.lead for driver in sets]),
        Field("Stand-ins", others, "prose"),
    ]
    meanings = column_meanings(study)
    fields.append(Field("What it is", [meanings.get(d.lead, "") for d in sets], "prose", True))
    if study.by_target:
        theirs = {
            target: {name for driver in own.selection.drivers.sets for name in driver.columns}
            for target, own in study.by_target.items()
            if own.selection.drivers
        }
        targets = [[key for key in theirs if theirs[key] & set(d.columns)] for d in sets]
        fields.insert(2, Field("Of", list(map(joined, targets)), "prose"))
    return _filled(fields)


def shortlist_fields(study: Study) -> list[Field]:
    """The effects of drivers stand in their own table, and are not repeated."""
    entries, names = study.shortlist.entries if study.shortlist else (), listed_names(study)
    if study.by_target:
        lists = {target: listed_names(own) for target, own in study.by_target.items()}
        targets = [joined([key for key in lists if name in lists[key]]) for name in names]
        return [Field("Column", names, "name"), Field("For", targets, "prose")]
    leads = study.selection.drivers.leads if study.selection.drivers else []
    sizes = _effects(study, names)[1]
    cells = [
        "a driver" if name in leads else size for name, size in zip(names, sizes.cells, strict=True)
    ]
    fields = [
        Field("Column", names, "name"),
        Field("Direction", [entry.direction + ", forced in" * entry.forced for entry in entries]),
        sizes._replace(cells=cells),
    ]
    if stability := study.validation and study.validation.shortlist_stability:
        meaning = "The share of folds whose own short list held the column, or one of its set."
        shares = [stability.frequencies.get(name, 0) for name in names]
        fields.append(_shares("Stability", shares, meaning))
    substitutes = [
        ", ".join(
            f"{other.name} ({other.correlation:.2f})"
            for other in entry.substitutes[:MAX_SUBSTITUTES]
        )
        for entry in entries
    ]
    meaning = "Columns that run closely with it, and their rank correlations."
    return _filled([*fields, Field("Could be replaced by", substitutes, "prose", meaning=meaning)])


def _effects(study: Study, names: Sequence[str]) -> list[Field]:
    known = {effect.name: effect for effect in study.effects}
    effects = [known.get(name) for name in names]
    meaning = f"On {outcome(study)}, with the others held fixed: an association, not a cause."
    sizes = [effect_text(study, effect) if effect else "" for effect in effects]
    return [
        Field("Direction", [effect.direction if effect else "" for effect in effects]),
        Field("Effect", sizes, "prose", meaning=meaning),
    ]


def measure_fields(study: Study) -> list[Field]:
    measures = study.validation.measures if study.validation and listed_names(study) else {}
    return [
        Field(capitalised(metric_name(key)), [score_text(value)], "number")
        for key, value in measures.items()
    ]


def target_fields(study: Study) -> list[Field]:
    """One row for each of several targets."""
    studies = study.by_target.values()
    scores = [
        f"{metric_name(each.metric)} {score_text(each.score)} ({interval_text(each.interval)})"
        + ", no better than chance" * (not each.better_than_chance)
        if (each := own.validation)
        else ""
        for own in studies
    ]
    drivers = [own.selection.drivers.sets if own.selection.drivers else () for own in studies]
    return _filled(
        [
            Field("Target", list(study.by_target), "name"),
            Field("Rows", [f"{own.n_rows:,}" for own in studies], "number", minor=True),
            Field("Selected", [f"{n_found(own.selection):,}" for own in studies], "number"),
            Field("Score on unseen rows", scores),
            Field("Drivers", [joined([*map(driver_name, sets)], 6) for sets in drivers], "prose"),
        ]
    )


def by_target_fields(study: Study) -> list[Field]:
    frame = target_frame(study).replace(NOT_SELECTED, "")
    marks = (Field(target, list(frame[target]), "decision") for target in frame)
    return [Field("Column", list(frame.index), "name"), *marks]


def method_fields(contest: MethodComparison) -> list[Field]:
    frame, scores = method_frame(contest), [entry.validation for entry in contest.contenders]
    intervals = [
        interval_text(score.interval) + ", no better than chance" * (not score.better_than_chance)
        for score in scores
    ]
    losses = [
        difference_text(loss, "") if (loss := entry.loss) and any(loss.interval) else ""
        for entry in contest.contenders
    ]
    stabilities = [_formatted(index, "z.2f") for index in frame["stability"]]
    metric = capitalised(metric_name(scores[0].metric))
    paired = "The loss against the best score on the same rows, with its 95% interval."
    steady = "Nogueira's index, which is 1 when every refit selects the same columns."
    return _filled(
        [
            Field("Method", list(frame.index), "name"),
            Field("Columns", [f"{count:,}" for count in frame["n_selected"]], "number"),
            Field(metric, list(map(score_text, frame["score"])), "number"),
            Field("95% interval", intervals),
            Field("Behind the best by", losses, minor=True, meaning=paired),
            Field("Stability", stabilities, "number", meaning=steady),
            Field("Seconds", [f"{time:.2f}" for time in frame["seconds"]], "number", minor=True),
            Field("Promise", list(frame["guarantee"]), minor=True),
        ]
    )


def agreement_fields(contest: MethodComparison) -> list[Field]:
    frame = agreement_frame(contest)
    if contest.spectra:
        alike = frame.groupby([frame[method].to_numpy() for method in frame], sort=False)
        ranges = {
            label: rows.iloc[0]
            for _, rows in alike
            for label in as_ranges(contest.spectra, rows.index)
        }
        frame = pd.DataFrame.from_dict(ranges, orient="index", columns=frame.columns)
    votes, is_wide = frame.sum(axis=1).tolist(), len("  ".join(frame)) > NARROW_HEADINGS
    return [
        Field("Column", list(frame.index), "name"),
        Field("Methods", list(map(str, votes)), "number", values=votes),
        *(Field(name, ["kept" * kept for kept in frame[name]], minor=is_wide) for name in frame),
    ]


def rows_of(fields: Sequence[Field], limit: int | None = None) -> list[tuple[str, ...]]:
    return list(zip(*(field.cells[:limit] for field in fields), strict=True))


def _filled(fields: list[Field]) -> list[Field]:
    return [field for field in fields if any(field.cells)]


def _shares(heading: str, shares: Iterable[float], meaning: str) -> Field:
    values = list(shares)
    return Field(heading, [_formatted(v, ".0%") for v in values], "number", False, values, meaning)


def _formatted(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)
