"""Each row's prediction by a model that never saw it, and any row or fold that ruins the score."""

from collections.abc import Sequence

import numpy as np

from outshine.core.findings import Finding
from outshine.data.target import Quantity
from outshine.models.metrics import Forecast
from outshine.prepare.prepare import Prepared
from outshine.results.study import Predictions
from outshine.validation.folds import ScoringPlan

# A row or fold ruins a score if leaving it out closes this share of the gap to a perfect one.
RUINOUS = 0.35
# Among fewer rows than this, the largest error is often that share by chance.
MIN_ROWS = 40
# And the fold must lie this many times further from the others than they are spread.
FAR_OFF = 2.5


def collect_predictions(
    prepared: Prepared, plan: ScoringPlan, forecasts: Sequence[Forecast]
) -> Predictions:
    """Put the forecasts in the order of the table's rows."""
    whole = Forecast.join(forecasts)
    folds = np.repeat(np.arange(len(forecasts)), [len(each.truth) for each in forecasts])
    rows, names = np.arange(len(folds)), tuple[str, ...]()
    if plan.held_out is None:
        tested = np.concatenate([test for _, test in plan.folds])
        order = np.argsort(tested, kind="stable")
        whole, folds, rows = whole.take(order), folds[order], tested[order]
        if prepared.row_names is not None:
            names = tuple(prepared.row_names[row] for row in rows)
        rows = rows if prepared.origin is None else prepared.origin[rows]
    elif plan.held_out.kept_rows is not None:
        rows = plan.held_out.kept_rows
    predicted = whole.predicted[:, None] if whole.shares is None else whole.shares
    weights = None if plan.problem.weights is None else whole.weights
    return Predictions(rows, folds, whole.truth, predicted, whole.events, weights, names)


def find_ruin(
    plan: ScoringPlan, forecasts: Sequence[Forecast], predictions: Predictions
) -> tuple[Finding, ...]:
    """Name the one row, or else the one fold, that the score hangs on."""
    message = _ruinous_row(plan, predictions) or _ruinous_fold(plan, forecasts, predictions)
    return (Finding("ruined-score", None, message, in_verdict=True),) if message else ()


def _ruinous_row(plan: ScoringPlan, found: Predictions) -> str | None:
    if not isinstance(plan.problem.target, Quantity) or len(found.rows) < MIN_ROWS:
        return None
    errors = np.abs(found.observed - found.predicted[:, 0])
    squares = (errors / (errors.max() or 1.0)) ** 2 * (
        1 if found.weights is None else found.weights
    )
    if squares[worst := int(squares.argmax())] <= RUINOUS * squares.sum():
        return None
    name = f" ({found.row_names[worst]})" if found.row_names else ""
    name += "" if plan.held_out is None else " of the held-out table"
    return (
        f"One row makes up {squares[worst] / squares.sum():.0%} of the squared error: data row "
        f"{found.rows[worst] + 1:,}{name} is {found.observed[worst]:.4g} and is predicted as "
        f"{found.predicted[worst, 0]:.4g}. Check its values."
    )


def _ruinous_fold(
    plan: ScoringPlan, forecasts: Sequence[Forecast], found: Predictions
) -> str | None:
    scores, best = np.array(plan.card.fold_scores(forecasts)), plan.card.metric.best
    if best is None or len(scores) != len(forecasts) or len(scores) < 4:
        return None
    others = np.delete(scores, worst := int(scores.argmin()))
    is_far = others.min() - scores[worst] > FAR_OFF * np.ptp(others)
    closes = others.mean() - scores.mean() > RUINOUS * (best - scores.mean())
    # Beside nearly perfect folds, a single mistake closes the whole gap.
    matters = others.mean() - scores[worst] > RUINOUS * abs(best - plan.card.score(plan.naive))
    if not (is_far and closes and matters):
        return None
    rows = found.rows[found.folds == worst] + 1
    is_run = rows[-1] - rows[0] < 2 * len(rows)
    where = f" (data rows {rows[0]:,} to {rows[-1]:,})" if is_run else ""
    return (
        f"Fold {worst + 1}{where} pulls the score down: it scores {scores[worst]:.3g}, and the "
        f"others {others.mean():.3g} on average. Its rows are unlike those that trained its model."
    )
