"""Predictions for rows that took no part in selection or fitting, against what was observed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError
from outshine.report.labels import chance_label, positive_class, shortened
from outshine.report.plots import canvas
from outshine.report.plots.sources import drawable, one_study_of
from outshine.results.study import Study
from outshine.stats.cox_regression import kaplan_meier

# More points than this add ink and time, and show no more.
MAX_POINTS = 5_000
ROWS_PER_BIN, MAX_BINS = 20, 10


def predictions(source: Any, *, ax: Axes | None = None) -> Axes:
    """Out-of-fold predictions: observed against predicted, the ROC curve, or survival by risk.

    The ROC curve is the positive class's against the rest. Survival is shown as Kaplan–Meier
    curves for the thirds of predicted risk.

    Parameters
    ----------
    source : Result
        What `select` returned, without `quick`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> result = outshine.select(table, "target", method="univariate", model="linear")
    >>> outshine.plots.predictions(result).get_xlabel()
    'Predicted target'
    """
    study = one_study_of(source)
    observed, predicted, events = _predictions(study)
    if events is not None:
        return _survival_by_risk(study, observed, predicted, events, ax)
    if study.classes:
        ax = canvas.prepare(ax, "1 − specificity", "Sensitivity")
        ax.plot(*roc_curve(observed, predicted)[:2], color=canvas.BLUE, lw=1.8, clip_on=False)
        return _unit_square(ax, "Chance")
    name, step = shortened(study.target, 28), -(-len(observed) // MAX_POINTS)
    ax = canvas.prepare(ax, f"Predicted {name}", f"Observed {name}")
    x, y = drawable(predicted[::step]), drawable(observed[::step])
    style: dict[str, Any] = {"color": canvas.BLUE, "alpha": 0.4, "mew": 0}
    ax.plot(x, y, "o", ms=3 if len(x) > 200 else 5, rasterized=len(x) > 300, **style)
    ends = [y.min(), y.max()]
    ax.plot(ends, ends, label="Equal", **canvas.DASHED)
    canvas.few_ticks(ax.xaxis, ax.yaxis, at_most=6)
    return canvas.add_legend(ax)


def calibration(source: Any, *, ax: Axes | None = None) -> Axes:
    """The positive class's observed share against its predicted chance, in up to ten bins.

    Parameters
    ----------
    source : Result
        What `select` returned for classes, without `quick`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> result = outshine.select(table, "sex", method="univariate", model="linear")
    >>> outshine.plots.calibration(result).get_ylabel()
    'Observed share'
    """
    study = one_study_of(source)
    if not study.classes:
        raise InputError("The plot 'calibration' needs classes. Try the plot 'predictions'.")
    observed, predicted, _ = _predictions(study)
    bins = _equal_bins(predicted, int(np.clip(len(observed) // ROWS_PER_BIN, 2, MAX_BINS)))
    ax = canvas.prepare(ax, f"Predicted {chance_label(study)}", "Observed share")
    x, y = ([values[rows].mean() for rows in bins] for values in (predicted, observed))
    ax.plot(x, y, "o-", color=canvas.BLUE, linewidth=1.4, ms=4, clip_on=False)
    return _unit_square(ax, "Equal")


def _predictions(study: Study) -> tuple[Floats, Floats, Mask | None]:
    """The outcome, its prediction and any events, in the rows that were scored."""
    if not (found := study.validation and study.validation.predictions):
        raise InputError("This result has no predictions. Run select without quick.")
    column = study.classes.index(positive_class(study)) if study.classes else 0
    rows = np.isfinite(found.predicted[:, column])
    observed = 1.0 * (found.observed == column) if study.classes else found.observed
    if not rows.any() or (study.classes and np.ptp(observed[rows]) == 0):
        raise InputError("This result's predictions cover too few rows or classes to be drawn.")
    events = None if found.events is None else found.events[rows].astype(bool)
    return observed[rows], found.predicted[rows, column], events


def _survival_by_risk(
    study: Study, times: Floats, risks: Floats, events: Mask, ax: Axes | None
) -> Axes:
    ax = canvas.prepare(ax, shortened(study.target, 36), "Free of the event")
    bins = _equal_bins(risks, 3)
    names = {3: ["Low risk", "Middle", "High risk"], 2: ["Low risk", "High risk"], 1: ["All"]}
    for rows, name, colour in zip(bins, names[len(bins)], canvas.SERIES, strict=False):
        at = np.linspace(0, times[rows].max(), 300)
        curve = kaplan_meier(times[rows], events[rows], np.ones(rows.sum()), at)
        ax.step(at, curve, where="post", color=colour, label=name)
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return canvas.add_legend(ax)


def _equal_bins(values: Floats, n_bins: int) -> list[Mask]:
    which = np.searchsorted(np.quantile(values, np.arange(1, n_bins) / n_bins), values)
    return [which == each for each in np.unique(which)]


def _unit_square(ax: Axes, diagonal: str) -> Axes:
    ax.plot([0, 1], [0, 1], label=diagonal, **canvas.DASHED)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    return canvas.add_legend(ax)
