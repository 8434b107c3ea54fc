"""Results as text, for the terminal and for `print`. The verdict comes last, next to the prompt."""

from collections import Counter
from collections.abc import Mapping, Sequence

from outshine.api.layout import Layout
from outshine.core.findings import Finding
from outshine.report import tables, wording
from outshine.report.labels import capitalised, counted, fold_repeats
from outshine.results.columns import column_frame
from outshine.results.selection import REJECTED
from outshine.results.study import MethodComparison, Study

# What a screen shows. A pipe gets every selected column, and every finding.
SCREEN_ROWS = 20
SCREEN_NAMES = 8
RUNNERS_UP = 3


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
    layout.heading("Methods").table(tables.method_fields(contest))
    if (agreement := tables.agreement_fields(contest))[0].cells:
        layout.heading("Agreement").table(agreement, _n_rows(layout, len(agreement[0].cells), top))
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
    shown, folded = fold_repeats(findings) if fold and layout.width else (findings, [])
    layout.heading("Findings")
    for finding in shown:
        layout.paragraph(finding.message, bullet="- ")
    if folded:
        layout.paragraph(f"And {len(folded):,} more of these kinds, which the report lists.", "dim")
    return True


def _add_chain(layout: Layout, study: Study) -> None:
    if len(study.steps) > 1:
        counts = (f"{step.n_out:,} ({step.method})" for step in study.steps)
        layout.heading("Columns after each step")
        layout.paragraph(" -> ".join([f"{study.steps[0].n_in:,}", *counts]))


def _add_ranking(layout: Layout, study: Study, top: int | None) -> None:
    selection = study.selection
    notable = len(selection.names) - selection.decisions.count(REJECTED)
    n_shown = _n_rows(layout, notable + RUNNERS_UP, top)
    frame = column_frame(study).iloc[: len(selection.names)]
    fields = tables.column_fields(study, frame.iloc[:n_shown])
    layout.heading(f"Ranking by {selection.method} ({selection.guarantee})")
    layout.table([field for field in fields if field.kind != "prose"])
    rest = Counter(frame["decision"].iloc[n_shown:])
    if rest:
        counts = ", ".join(f"{count:,} {decision.lower()}" for decision, count in rest.items())
        layout.paragraph(f"Not shown: {counts}.", "dim")


def _add_shortlist(layout: Layout, study: Study) -> None:
    if study.shortlist is None or not study.shortlist.entries:
        return
    outcome = f"the chance of {study.classes[-1]}" if study.classes else study.target
    layout.heading(f"Short list (direction: how {outcome} moves as the column rises)")
    layout.table(tables.shortlist_fields(study), layout.width and 2 * SCREEN_ROWS)


def _add_verdict(layout: Layout, paragraphs: Sequence[str]) -> None:
    layout.heading(paragraphs[0])
    for paragraph in paragraphs[1:]:
        layout.paragraph(paragraph)


def _n_rows(layout: Layout, wanted: int, top: int | None) -> int:
    if top is not None:
        return top
    return wanted if layout.width is None else min(wanted, SCREEN_ROWS)
