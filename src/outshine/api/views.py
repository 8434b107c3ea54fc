"""Results as text, for the terminal and for `print`. The verdict comes last, next to the prompt."""

from collections import Counter
from collections.abc import Mapping, Sequence

from outshine.api.exports import votes
from outshine.api.layout import Field, Layout
from outshine.core.findings import Finding
from outshine.report import wording
from outshine.report.labels import (
    capitalised,
    counted,
    evidence_name,
    interval_text,
    metric_name,
    score_text,
)
from outshine.report.listing import number_text
from outshine.results.selection import CONFIRMED, FORCED, REJECTED, TENTATIVE
from outshine.results.study import MethodComparison, Study

# What a screen shows. A pipe gets every selected column, and every finding.
SCREEN_ROWS = 20
SCREEN_NAMES = 8
SCREEN_FINDINGS_OF_A_KIND = 3
RUNNERS_UP = 3

DECISION_STYLES = {CONFIRMED: "green", FORCED: "cyan", TENTATIVE: "yellow", REJECTED: "dim"}


def study_view(study: Study, layout: Layout, top: int | None = None) -> Layout:
    """`top` is the number of rows in the ranked table."""
    source = study.provenance.get("source", "the table")
    add_table(layout, str(source), study.n_rows, len(study.selection.names), study.set_aside)
    add_task(layout, study.target, study.task, study.findings)
    add_set_aside(layout, study.set_aside, study.findings)
    add_findings(layout, study.findings)
    _add_chain(layout, study)
    _add_ranking(layout, study, top)
    _add_shortlist(layout, study)
    _add_verdict(layout, wording.verdict(study))
    if validation := study.validation:
        layout.paragraph(f"Scored by {validation.model}: {validation.scheme}.", "dim")
    return layout


def contest_view(contest: MethodComparison, layout: Layout, top: int | None = None) -> Layout:
    source = _opening(str(contest.provenance.get("source", "the table")))
    layout.paragraph(f"{source}: {counted(contest.n_rows, 'row')}.", "bold")
    add_task(layout, contest.target, contest.task, contest.findings)
    add_findings(layout, contest.findings)
    _add_contenders(layout, contest)
    _add_agreement(layout, contest, top)
    _add_verdict(layout, wording.contest_verdict(contest))
    validation = contest.contenders[0].validation
    return layout.paragraph(f"Scored by {validation.model}: {validation.scheme}.", "dim")


def _opening(source: str) -> str:
    """A file's name keeps its case."""
    return capitalised(source) if source.startswith("the ") else source


def add_table(
    layout: Layout, source: str, n_rows: int, n_candidates: int, set_aside: Mapping[str, str]
) -> None:
    counts = [counted(n_rows, "row"), counted(n_candidates, "candidate column")]
    counts += [f"{len(set_aside):,} set aside"] if set_aside else []
    layout.paragraph(f"{_opening(source)}: {', '.join(counts)}.", "bold")


def add_task(layout: Layout, target: str, task: str, findings: Sequence[Finding]) -> None:
    chosen = (finding.message for finding in findings if finding.kind == "task")
    layout.paragraph(f"The target is {target!r}. " + next(chosen, f"The task is {task}, as asked."))


def add_set_aside(
    layout: Layout, set_aside: Mapping[str, str], findings: Sequence[Finding]
) -> None:
    """Give the reason only where no finding does."""
    explained = {finding.column for finding in findings}
    if set_aside:
        named = [
            name if name in explained else f"{name} ({reason.rstrip('.')})"
            for name, reason in set_aside.items()
        ]
        shown = named if layout.width is None else named[:SCREEN_NAMES]
        rest = f"; and {len(named) - len(shown):,} more" if named != shown else ""
        layout.paragraph(f"Set aside: {'; '.join(shown)}{rest}.")


def add_findings(layout: Layout, findings: Sequence[Finding], *, fold: bool = True) -> bool:
    """Return whether there were any. On a screen, fifty identifiers must not bury one leak."""
    findings = [finding for finding in findings if finding.kind != "task"]
    if not findings:
        return False
    layout.heading("Findings")
    limit = SCREEN_FINDINGS_OF_A_KIND if fold and layout.width else len(findings)
    seen: Counter[str] = Counter()
    for finding in findings:
        seen[finding.kind] += 1
        if seen[finding.kind] <= limit:
            layout.paragraph(finding.message, bullet="- ")
    if folded := sum(max(0, count - limit) for count in seen.values()):
        layout.paragraph(f"And {folded:,} more of these kinds, which the report lists.", "dim")
    return True


def _add_chain(layout: Layout, study: Study) -> None:
    if len(study.steps) > 1:
        counts = (f"{step.n_out:,} ({step.method})" for step in study.steps)
        layout.heading("Columns after each step")
        layout.paragraph(" -> ".join([f"{study.steps[0].n_in:,}", *counts]))


def _add_ranking(layout: Layout, study: Study, top: int | None) -> None:
    selection = study.selection
    notable = len(selection.names) - selection.decisions.count(REJECTED)
    shown = selection.order[: _n_rows(layout, notable + RUNNERS_UP, top)].tolist()
    names = [selection.names[j] for j in shown]
    # The first key ranks the columns and the q-value decides, so those two are left out last.
    first = list(selection.evidence)[:1]
    keys = dict.fromkeys([*first, *{"qvalue"} & selection.evidence.keys(), *selection.evidence])
    numbers = {
        evidence_name(key): [number_text(selection.evidence[key][j]) for j in shown] for key in keys
    }
    layout.heading(f"Ranking by {selection.method} ({selection.guarantee})")
    layout.table(
        [
            Field("Rank", [f"{rank:,}" for rank in range(1, len(shown) + 1)], numeric=True),
            Field("Column", names, elastic=True),
            Field("Decision", [selection.decisions[j] for j in shown], styles=DECISION_STYLES),
            *(Field(label, cells, numeric=True, optional=True) for label, cells in numbers.items()),
        ]
    )
    rest = Counter(selection.decisions[j] for j in selection.order[len(shown) :])
    if rest:
        counts = ", ".join(f"{count:,} {decision.lower()}" for decision, count in rest.items())
        layout.paragraph(f"Not shown: {counts}.", "dim")


def _add_shortlist(layout: Layout, study: Study) -> None:
    if study.shortlist is None or not study.shortlist.entries:
        return
    everything = study.shortlist.entries
    entries = everything if layout.width is None else everything[: 2 * SCREEN_ROWS]
    fields = [
        Field("Column", [entry.name for entry in entries], elastic=True),
        Field("Direction", [entry.direction for entry in entries]),
    ]
    if stability := study.validation and study.validation.stability:
        shares = [f"{stability.frequencies.get(entry.name, 0):.0%}" for entry in entries]
        fields.append(Field("Stability", shares, numeric=True, optional=True))
    substitutes = [[other.name for other in entry.substitutes] for entry in entries]
    if any(substitutes):
        cells = [
            ", ".join(names) if layout.width is None else _first(names) for names in substitutes
        ]
        fields.append(Field("Could be replaced by", cells, elastic=True, optional=True))
    outcome = f"the chance of {study.classes[-1]}" if study.classes else study.target
    layout.heading(f"Short list (direction: how {outcome} moves as the column rises)")
    layout.table(fields)
    if hidden := len(everything) - len(entries):
        layout.paragraph(f"Not shown: {hidden:,} more.", "dim")


def _first(names: Sequence[str]) -> str:
    return f"{names[0]} (+{len(names) - 1})" if len(names) > 1 else "".join(names)


def _add_contenders(layout: Layout, contest: MethodComparison) -> None:
    entries = contest.contenders
    scores = [entry.validation for entry in entries]
    indices = [score.stability and score.stability.index for score in scores]
    stabilities = ["" if index is None else f"{index:z.2f}" for index in indices]
    metric = capitalised(metric_name(scores[0].metric))
    layout.heading("Methods")
    layout.table(
        [
            Field("Method", [entry.name for entry in entries], elastic=True),
            Field("Columns", [f"{e.selection.support.sum():,}" for e in entries], numeric=True),
            Field(metric, [score_text(score.score) for score in scores], numeric=True),
            Field("95% interval", [interval_text(score.interval) for score in scores]),
            Field("Stability", stabilities, numeric=True, optional=True),
            Field("Seconds", [f"{e.seconds:.2f}" for e in entries], numeric=True, optional=True),
            Field("Promise", [str(entry.selection.guarantee) for entry in entries], optional=True),
        ]
    )


def _add_agreement(layout: Layout, contest: MethodComparison, top: int | None) -> None:
    everything = list(votes(contest).items())
    shown = dict(everything[: _n_rows(layout, len(everything), top)])
    if not shown:
        return
    marks = [
        Field(entry.name, ["x" if kept[k] else "" for kept in shown.values()], optional=True)
        for k, entry in enumerate(contest.contenders)
    ]
    counts = Field("Methods", [str(sum(kept)) for kept in shown.values()], numeric=True)
    layout.heading("Agreement").table([Field("Column", list(shown), elastic=True), counts, *marks])
    if hidden := len(everything) - len(shown):
        layout.paragraph(f"Not shown: {hidden:,} more.", "dim")


def _add_verdict(layout: Layout, paragraphs: Sequence[str]) -> None:
    layout.heading(paragraphs[0])
    for paragraph in paragraphs[1:]:
        layout.paragraph(paragraph)


def _n_rows(layout: Layout, wanted: int, top: int | None) -> int:
    if top is not None:
        return top
    return wanted if layout.width is None else min(wanted, SCREEN_ROWS)
