"""The targets as the options describe them: their kinds, events and positive classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.cells.sentinels import MAX_LONE_SHARE, REMOTE
from outshine.data.names import spaced
from outshine.data.serial import target_scores
from outshine.data.table import Column, Table
from outshine.data.target import (
    NO,
    Classes,
    Quantity,
    Survival,
    Target,
    evident_positive,
    find_label,
    label_texts,
    read_survival,
    read_target,
)
from outshine.prepare.options import TableOptions
from outshine.prepare.rows import Rows

# Values cannot tell a follow-up time from any other duration, so here names must.
_EVENT = re.compile(r"\b(?:events?|died|dead|death|deceased|cens\w*|relapsed?|recurrence)\b")
_STATUS = re.compile(r"\b(?:f?status|delta)\b")
_FOLLOW_UP = re.compile(r"\b(?:\w*time|days|weeks|months|years|surv\w*|os|[dpr]fs|follow)\b")
_CENSORED = re.compile(r"\b(?:censor\w*|cnsr|alive|surviv(?:ed|or))\b")
_DEAD = frozenset({"dead", "died", "deceased", "event"})
_ALIVE = frozenset({"alive", "living", "censored"})
MIN_REPEATS, MIN_OTHER_VALUES = 3, 5


@dataclass(frozen=True, eq=False)
class PlacedTarget:
    """A target, and the `rows` that have it."""

    target: Target
    rows: Indices
    findings: tuple[Finding, ...]


def all_scores(placed: Sequence[PlacedTarget], n_rows: int) -> Floats:
    """`[row, output]`: all targets' scores, with gaps where one is missing."""
    blocks = []
    for one in placed:
        scores = target_scores(one.target)
        blocks.append(np.full((n_rows, scores.shape[1]), np.nan))
        blocks[-1][one.rows] = scores
    return np.hstack(blocks)


def read_targets(rows: Rows, options: TableOptions) -> list[PlacedTarget]:
    placed = [_read(rows, k, options) for k in range(rows.targets.n_columns)]
    if options.positive is not None:
        _check_positive(options.positive, [one.target for one in placed])
    if rows.event is None:
        hints = _report_likely_event(rows.table, placed[0].target)
        placed[0] = replace(placed[0], findings=(*hints, *placed[0].findings))
    return placed


def _read(rows: Rows, k: int, options: TableOptions) -> PlacedTarget:
    column, values = rows.targets.columns[k], rows.targets.column(k)
    known, findings = np.flatnonzero(~np.isnan(values)), list[Finding]()
    target: Target
    if rows.event is not None and k == 0:
        if options.task != "auto" and rows.targets.n_columns == 1:
            raise InputError(f"With --event the task is survival. Leave out --task {options.task}.")
        target, known, findings = read_follow_up(rows, rows.event)
    elif len(known) < 2:
        raise InputError(f"The target {column.name!r} has {len(known)} values. Leave it out.")
    else:
        target = read_target(column, values[known], options.task)
        if options.task == "auto":
            findings.append(_report_task(target, is_text=bool(column.levels)))
    noticed = (f.column for f in rows.findings if f.kind == "possible-sentinel")
    if not isinstance(target, Classes) and column.kind == "number" and column.name not in noticed:
        findings += _report_possible_code(column.name, values[known])
    if isinstance(target, Classes):
        asked = None if options.positive is None else find_label(options.positive, target.classes)
        target = target if asked is None else replace(target, positive=asked)
        findings += [_report_positive(target)] if asked is None else []
        findings += _report_tiny_classes(target)
    if len(known) < len(values):
        message = (
            f"The target {column.name!r} is known in {len(known):,} of {len(values):,} rows. The "
            "others are left out for it."
        )
        findings.append(Finding("missing-target", column.name, message))
    return PlacedTarget(target, known, tuple(findings))


def without_unknown_events(rows: Rows) -> Rows:
    """Leave out the rows that lack the event of the only target."""
    if rows.event is None or rows.targets.n_columns > 1:
        return rows
    name = rows.find_coded(rows.event, "--event")[0]
    gaps = np.isnan(rows.column(name)[1])
    return rows.without(gaps, "missing-target", name, f"the event {name!r} is missing")


def read_follow_up(rows: Rows, event: str) -> tuple[Survival, Indices, list[Finding]]:
    """The first target as times to an event, the rows that have both, and how it was read."""
    time, times = rows.targets.columns[0], rows.targets.column(0)
    if time.kind != "number":
        raise InputError(
            f"With --event the target is a follow-up time, but {time.name!r} holds "
            f"{'text' if time.levels else 'dates'}. Give the time from entry as a number."
        )
    name, code = rows.find_coded(event, "--event")
    column, marks = rows.column(name)
    known = np.flatnonzero(~np.isnan(times) & ~np.isnan(marks))
    if not len(known):
        raise InputError(f"No row has both {time.name!r} and {name!r}. Check the two columns.")
    distinct, codes = np.unique(marks[known], return_inverse=True)
    labels = label_texts(column, distinct)
    place = _event_label(name, labels, code)
    events: Mask = codes == place
    spelled = name if code is None else f"{name}={code}"
    target = read_survival(
        time.name, times[known], events, spelled, lambda row: rows.places(known[[row]])
    )
    others = [label for k, label in enumerate(labels) if k != place]
    message = (
        f"The task is survival: {events.sum():,} of {len(events):,} times in {time.name!r} end in "
        f"the event, where {name!r} is {labels[place]!r}."
    )
    if others:
        message += f" Those with {listed(others)} are censored."
    findings = [Finding("task", time.name, message)]
    if len(others) > 1:
        doubt = (
            f"Only {labels[place]!r} in {name!r} counts as the event, and {listed(others)} all "
            "count as censored. If one of them means unknown, leave its cells empty; if it is a "
            "competing event, the hazards are those of this cause alone."
        )
        findings.append(Finding("event-codes", name, doubt, in_verdict=True))
    elif others and code is None and _may_mark_censoring(name, labels):
        doubt = (
            f"{labels[place]!r} in {name!r} is taken as the event, but the name suggests that it "
            f"marks those who had none. If so, this answer is wrong: give --event "
            f"{f'{name}={others[0]}'!r}."
        )
        findings.append(Finding("event-codes", name, doubt, in_verdict=True))
    return target, known, findings


def _may_mark_censoring(name: str, labels: list[str]) -> bool:
    """Trials write CNSR = 1 for no event, and the values cannot show that."""
    return bool(_CENSORED.search(spaced(name))) and evident_positive(labels) is not None


def _event_label(name: str, labels: list[str], code: str | None) -> int:
    """The place of the label that marks an event, or -1 if the only label marks none."""
    if code is not None:
        if (place := find_label(code, labels)) is None:
            raise InputError(
                f"There are no events: {name!r} is never {code!r}. It holds {listed(labels)}."
            )
        return place
    words = [re.sub(r"^\d:", "", label.strip().casefold()) for label in labels]  # 1:DECEASED
    words = ["1" if word in _DEAD else "0" if word in _ALIVE else word for word in words]
    if len(words) == 1 and words[0] in NO:
        return -1
    if (place := evident_positive(words if len(words) > 1 else [*words, "0"])) is not None:
        return place
    count = f"has {len(labels):,} codes" if len(labels) > 2 else "does not say which is the event"
    raise InputError(
        f"The event column {name!r} {count}: {listed(labels)}. Name the one that marks the event, "
        f"as in --event {f'{name}={labels[-1]}'!r}; the others then count as censored."
    )


def _check_positive(positive: object, targets: Sequence[Target]) -> None:
    if not (classes := [label for target in targets for label in target.classes]):
        raise InputError(
            f"--positive names a class, but the task is {targets[0].task}. Leave it out, or give "
            "--task classification."
        )
    if all(find_label(positive, target.classes) is None for target in targets):
        raise InputError(
            f"--positive {positive!r} is no class of the target. Choose among "
            f"{listed(dict.fromkeys(classes), 10)}."
        )


def _report_task(target: Target, is_text: bool) -> Finding:
    other = "regression" if isinstance(target, Classes) else "classification"
    cure = "" if is_text else f" --task {other} changes that."
    return Finding("task", target.name, f"The task is {target.task}: {target.reason}.{cure}")


def _report_positive(target: Classes) -> Finding:
    message = (
        f"Effects and predictions refer to the class {target.classes[target.positive]!r} of "
        f"{target.name!r} ({np.sum(target.codes == target.positive):,} of {len(target.values):,} "
        "rows). --positive changes that."
    )
    return Finding("positive", target.name, message)


def _report_possible_code(name: str, values: Floats) -> list[Finding]:
    """A code such as -1 or 555 is too doubtful to cost rows, but can ruin the score."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= MIN_OTHER_VALUES:
        return []
    findings = []
    for end, beside, other in ((0, 1, -1), (-1, -2, 0)):
        number, step = distinct[end], abs(distinct[end] - distinct[beside])
        is_remote = step > REMOTE * abs(distinct[beside] - distinct[other])
        # The tail of a real scale thins out, where a code stands apart or piles up.
        stands_out = step > 2 * np.median(np.diff(distinct)) or counts[0] > 2 * counts[1]
        is_lone_negative = end == 0 and number < 0 <= distinct[1] and stands_out
        recurs = MIN_REPEATS <= counts[end] <= MAX_LONE_SHARE * len(values)
        if number.is_integer() and number and recurs and (is_remote or is_lone_negative):
            message = (
                f"The target {name!r} is {number:.0f} in {counts[end]:,} rows, apart from its "
                f"other values. They were kept; if it means missing, use --na {number:.0f}."
            )
            findings.append(Finding("possible-sentinel", name, message, in_verdict=True))
    return findings


def _report_tiny_classes(target: Classes) -> list[Finding]:
    counts = np.bincount(target.codes)
    tiny = np.flatnonzero((counts < 5) | ((counts < 10) & (counts < 0.2 * counts.mean())))
    message = (
        f"Some classes have too few rows to learn or to score: "
        f"{listed(target.classes[code] for code in tiny)} (rows: {listed(counts[tiny].tolist())}). "
        "Merge them with others, or leave their rows out with --na CLASS."
    )
    return [Finding("tiny-class", target.name, message)] if len(tiny) else []


def _report_likely_event(table: Table, target: Target) -> list[Finding]:
    """Name a likely pair of a follow-up time and an event, one of which is the target."""
    is_time = isinstance(target, Quantity) and target.values.min() >= 0
    if not is_time and len(target.classes) not in (2, 3):
        return []
    ours = spaced(target.name)
    if not is_time and not (_EVENT.search(ours) or _STATUS.search(ours)):
        return []
    for j, column in enumerate(table.columns):
        theirs = spaced(column.name)
        time, event = (ours, theirs) if is_time else (theirs, ours)
        named = _FOLLOW_UP.search(time) and (_EVENT.search(event) or _STATUS.search(event))
        if not named and not (is_time and _EVENT.search(event)):
            continue
        values = np.unique(table.column(j))
        values = values[~np.isnan(values)]
        if is_time and len(values) in (2, 3):
            return [_likely_pair(target.name, column.name, label_texts(column, values))]
        if not is_time and _is_duration(column, values):
            return [_likely_pair(column.name, target.name, target.classes)]
    return []


def _is_duration(column: Column, distinct: Floats) -> bool:
    return column.kind == "number" and len(distinct) > 10 and bool(distinct[0] >= 0)


def _likely_pair(time: str, event: str, labels: Sequence[str]) -> Finding:
    coded = event if evident_positive(labels) is not None else f"{event}={labels[-1]}"
    message = (
        f"{time!r} and {event!r} look like a follow-up time and its event. If so, this answer "
        f"confuses risk with the length of follow-up: give --target {time!r} --event {coded!r}."
    )
    return Finding("possible-event", event, message, in_verdict=True)
