"""Describes a short list: which way each column acts, and what could stand in for it."""

from typing import Literal

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.seeds import as_generator
from outshine.data.problem import Problem
from outshine.data.ranks import average_ranks
from outshine.data.table import Table
from outshine.forest.forest import Forest, fit_forest, predict_codes
from outshine.results.selection import FORCED, Selection
from outshine.results.study import Shortlist, ShortlistEntry, Substitute
from outshine.stats.correlations import correlate

EFFECT_TREES = 50
EFFECT_ROWS = 200
EFFECT_QUANTILES = (0.05, 0.35, 0.65, 0.95)
# The net change in the predictions, as a share of all their movement, that counts as one way.
MIN_AGREEMENT = 0.5
SUBSTITUTE_ROWS = 5_000
MIN_CORRELATION = 0.8
MAX_SUBSTITUTES = 5


def describe_shortlist(
    problem: Problem, found: Selection, seed: int, n_jobs: int | None
) -> Shortlist:
    """`found` is what ShortlistSelector chose among some of the problem's columns."""
    rng = as_generator(seed)
    names = found.selected
    columns = np.array([problem.table.position[name] for name in names])
    listed = problem.take(columns=columns)
    forest = fit_forest(listed, EFFECT_TREES, seed, n_jobs)
    directions = _directions(forest, listed.table, _sampled(listed.table, EFFECT_ROWS, rng))
    sample = problem.table.take(_sampled(problem.table, SUBSTITUTE_ROWS, rng))
    decision = dict(zip(found.names, found.decisions, strict=True))
    entries = tuple(
        ShortlistEntry(name, direction, substitutes, decision[name] == FORCED)
        for name, direction, substitutes in zip(
            names, directions, find_substitutes(sample, columns), strict=True
        )
    )
    details = found.details
    scored = np.isfinite(details["scores"])
    curve = (np.array(details[key])[scored].tolist() for key in ("sizes", "scores", "errors"))
    return Shortlist(entries, details["metric"], *map(tuple, curve))


def _directions(
    forest: Forest, table: Table, rows: Indices
) -> list[Literal["up", "down", "mixed", "by level"]]:
    """Raise each column through its range, in rows that are otherwise left as they are."""
    all_codes = forest.bins.encode(table)
    directions: list[Literal["up", "down", "mixed", "by level"]] = []
    for j, column in enumerate(table.columns):
        if column.kind == "category":
            directions.append("by level")
            continue
        grid = _grid(all_codes[j][~np.isnan(table.column(j))])
        codes = np.tile(all_codes[:, rows], len(grid))
        codes[j] = np.repeat(grid, len(rows))
        predicted = predict_codes(forest.batches, np.ascontiguousarray(codes))[:, -1]
        steps = np.diff(predicted.reshape(len(grid), len(rows)), axis=0)
        if abs(steps.sum()) <= MIN_AGREEMENT * np.abs(steps).sum():
            directions.append("mixed")
        else:
            directions.append("up" if steps.sum() > 0 else "down")
    return directions


def _grid(codes: Indices) -> Indices:
    """A few bins across a column's range; its two ends, if it is piled up on one value."""
    if not len(codes):
        return np.zeros(1, dtype=np.intp)
    grid = np.unique(np.quantile(codes, EFFECT_QUANTILES, method="nearest")).astype(np.intp)
    return grid if len(grid) > 1 else np.unique([codes.min(), codes.max()])


def find_substitutes(table: Table, columns: Indices) -> list[tuple[Substitute, ...]]:
    """For each of `columns`, the other numbers that rank the rows most nearly as it does."""
    ours = average_ranks(table.read(columns))
    found: list[list[Substitute]] = [[] for _ in columns]
    for span, block in table.blocks():
        correlations = correlate(ours, average_ranks(block))
        correlations[table.categorical[columns]] = 0
        correlations[:, table.categorical[span]] = 0
        correlations[:, np.isin(np.arange(span.start, span.stop), columns)] = 0
        for row, kept in zip(correlations, found, strict=True):
            closest = np.argsort(-np.abs(row), kind="stable")[:MAX_SUBSTITUTES]
            close = closest[np.abs(row[closest]) >= MIN_CORRELATION]
            kept += [Substitute(table.names[span.start + j], float(row[j])) for j in close]
    return [
        tuple(sorted(kept, key=lambda each: -abs(each.correlation))[:MAX_SUBSTITUTES])
        for kept in found
    ]


def _sampled(table: Table, limit: int, rng: np.random.Generator) -> Indices:
    return np.sort(rng.choice(table.n_rows, min(limit, table.n_rows), replace=False))
