"""Results as text, for the terminal and for `print`: the answer first, and housekeeping last."""

from collections import Counter
from collections.abc import Mapping, Sequence

from outshine.api.layout import Layout
from outshine.core.findings import Finding
from outshine.report import chemistry, score_wording, tables
from outshine.report.labels import capitalised, counted, fold_repeats, n_candidates, outcome
from outshine.report.wording import verdict
from outshine.results.columns import column_frame, listed_names
from outshine.results.selection import COVARIATE, REJECTED
from outshine.results.study import MethodComparison, Study

# What a screen shows. A pipe gets every finding, and every selected column up to PIPE_ROWS.
SCREEN_ROWS = 20
SCREEN_ROWS_AFTER_DRIVERS = 5
SCREEN_ANSWER_ROWS, PIPE_ANSWER_ROWS = 30, 100
SCREEN_NAMES = 8
# Each row takes a millisecond to lay out, and columns.csv has them all.
PIPE_ROWS = 250
RUNNERS_UP = 3


def study_view(study: Study, layout: Layout, top: int | None = None) -> Layout:
    """`top` is the number of rows in the ranked table."""
    said = verdict(study)
    layout.paragraph(said.headline, "bold")
    for caution in said.cautions:
        layout.paragraph(caution, "yellow", bullet="! ")
    _add_paragraphs(layout, said.answer)
    _add_answer(layout, study)
    if lines := chemistry.terminal_lines(study):
        layout.gap()
        for line in lines:
            layout.paragraph(line)
    _add_paragraphs(layout, said.background)
    _add_chain(layout, study)
    _add_ranking(layout, study, top)
    source = str(study.provenance.get("source", "the table"))
    add_table(layout.gap(), source, study.n_rows, n_candidates(study.selection), study.set_aside)
    if not study.by_target:
        add_task(layout, study.target, study.task, study.findings)
    if validation := study.validation:
        layout.paragraph(f"Scored by {score_wording.scored_by(validation, study.task)}.")
    add_set_aside(layout, study.set_aside, study.findings)
    add_findings(layout, [each for each in study.findings if each.message not in said.cautions])
    return layout


def contest_view(contest: MethodComparison, layout: Layout, top: int | None = None) -> Layout:
    headline, *paragraphs = score_wording.comparison(contest)
    layout.paragraph(headline, "bold")
    for finding in contest.findings:
        if finding.in_verdict:
            layout.paragraph(finding.message, "yellow", bullet="! ")
    _add_paragraphs(layout, paragraphs)
    layout.heading("Methods").table(tables.method_fields(contest))
    if (agreement := tables.agreement_fields(contest))[0].cells:
        layout.heading("Agreement").table(agreement, top or _most_rows(layout))
    source = _opening(str(contest.provenance.get("source", "the table")))
    layout.heading(f"{source}: {counted(contest.n_rows, 'row')}.")
    add_task(layout, contest.target, contest.task, contest.findings)
    validation = contest.contenders[0].validation
    layout.paragraph(f"Scored by {score_wording.scored_by(validation, contest.task)}.")
    add_findings(layout, [finding for finding in contest.findings if not finding.in_verdict])
    return layout


def _add_paragraphs(layout: Layout, paragraphs: Sequence[str]) -> None:
    for paragraph in paragraphs:
        layout.gap().paragraph(paragraph)


def _add_answer(layout: Layout, study: Study) -> None:
    limit = SCREEN_ANSWER_ROWS if layout.width else PIPE_ANSWER_ROWS
    effects = f" (effects on {outcome(study)})" if study.effects else ""
    if drivers := tables.driver_fields(study):
        layout.heading(f"Drivers{effects}").table(drivers, limit)
    if listed_names(study):
        heading = (
            "Short list"
            if drivers or study.by_target
            else f"Short list (effects on {outcome(study)})"
        )
        layout.heading(heading).table(tables.shortlist_fields(study), limit)
    if measures := tables.measure_fields(study):
        text = ", ".join(f"{each.heading} {each.cells[0]}" for each in measures)
        layout.gap().paragraph(f"The short list's out-of-fold predictions, pooled: {text}.")
    if study.by_target:
        layout.heading("Targets").table(tables.target_fields(study))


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
    notable = n_candidates(selection) - selection.decisions.count(REJECTED)
    follows_drivers = layout.width and selection.drivers and selection.drivers.sets
    limit = SCREEN_ROWS_AFTER_DRIVERS if follows_drivers else _most_rows(layout)
    n_shown = min(notable + RUNNERS_UP, limit) if top is None else top
    frame = column_frame(study).iloc[: len(selection.names)]
    frame = frame[frame["decision"] != COVARIATE]
    layout.heading(f"Ranking by {selection.method} ({selection.guarantee})")
    layout.table(tables.ranking_fields(study, frame.iloc[:n_shown]))
    if rest := Counter(frame["decision"].iloc[n_shown:]):
        counts = ", ".join(f"{count:,} {decision.lower()}" for decision, count in rest.items())
        layout.paragraph(f"Not shown: {counts}.", "dim")


def _most_rows(layout: Layout) -> int:
    return SCREEN_ROWS if layout.width else PIPE_ROWS
