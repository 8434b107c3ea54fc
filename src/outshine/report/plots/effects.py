"""What a column does to the target, and what each column does for each of several targets."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Patch

from outshine.core.errors import InputError, check_count, find_name
from outshine.report.labels import chance_label, percent, shortened
from outshine.report.plots import canvas
from outshine.report.plots.sources import one_study_of, study_of
from outshine.results.columns import (
    ACCOUNTED_FOR,
    DRIVER,
    LISTED,
    SELECTED,
    STAND_IN,
    target_frame,
)
from outshine.results.effects import Effect
from outshine.results.study import Study

SECONDS_A_DAY = 86_400


def effect(source: Any, column: str | None = None, *, ax: Axes | None = None) -> Axes:
    """One column's effect on the target, over the data.

    Grey points are the observed means in stretches of the column or at its levels, with quartiles
    for a quantity. Blue is the effect with the other columns held fixed. Under survival, these
    are Kaplan–Meier curves of the column's thirds or commonest levels, with nothing held fixed.

    Parameters
    ----------
    source : Result
        What `select` or `load` returned.
    column : str, optional
        A driver, or one of the first 50 other columns of the short list.
        By default the strongest.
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
    >>> result = outshine.select(table, "target", quick=True)
    >>> outshine.plots.effect(result, "bmi").get_xlabel()
    'bmi'
    """
    study = one_study_of(source)
    known = {each.name: each for each in study.effects if each.fitted}
    if not known:
        raise InputError("This result has no effects: it has neither drivers nor a short list.")
    found = known[find_name(column, known, "effect of")] if column else study.effects[0]
    if found.times:
        return _survival_curves(study, found, ax)
    outcome = chance_label(study) if study.classes else study.target
    draw = _by_level if found.kind == "category" else _curve
    ax = draw(found, shortened(outcome, 30), ax)
    if study.classes:
        axis = ax.xaxis if found.kind == "category" else ax.yaxis
        axis.set_major_formatter(_as_percent)
    return ax


def _as_percent(share: float, _: float) -> str:
    return percent(share)


def _curve(found: Effect, outcome: str, ax: Axes | None) -> Axes:
    is_new, ax = ax is None, canvas.prepare(ax, shortened(found.name, 36), outcome)
    unit = SECONDS_A_DAY if found.kind == "date" else 1
    x = np.array([each.position for each in found.observed]) / unit
    if quartiles := [each.quartiles for each in found.observed if each.quartiles]:
        ax.vlines(x, *np.transpose(quartiles), color=canvas.SHADE, linewidth=3)
    means = [each.mean for each in found.observed]
    ax.plot(x, means, "o", color=canvas.GREY, ms=4.5, label="Observed")
    knots = np.array(found.positions) / unit
    label = "Others held fixed" if found.others_fixed else "Fitted on its own"
    ax.plot(knots, found.fitted, color=canvas.BLUE, linewidth=1.8, label=label)
    if found.at_gaps is not None:
        ax.axhline(found.at_gaps, color=canvas.BLUE, linestyle=":", linewidth=1, label="At gaps")
    canvas.few_ticks(ax.xaxis, ax.yaxis)
    if found.kind == "date":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif len(x) == 2 and np.array_equal(x, knots):
        ax.set_xticks(x)
    return canvas.add_legend(ax) if is_new else ax


def _by_level(found: Effect, outcome: str, ax: Axes | None) -> Axes:
    order = np.argsort(found.fitted)[::-1]
    levels, rows = [found.observed[k] for k in order], np.arange(len(order))
    names = [f"{shortened(each.label, 15)} ({each.n_rows:,})" for each in levels]
    is_new, ax = ax is None, canvas.prepare_rows(ax, outcome, names, pitch=0.26)
    if quartiles := [each.quartiles for each in levels if each.quartiles]:
        ax.hlines(rows, *np.transpose(quartiles), color=canvas.SHADE, linewidth=3)
    ax.plot([each.mean for each in levels], rows, "o", color=canvas.GREY, ms=4.5, label="Observed")
    fitted = np.take(found.fitted, order)
    ax.plot(fitted, rows, "D", color=canvas.BLUE, ms=4.5, label="Others held fixed")
    canvas.few_ticks(ax.xaxis, at_most=3)
    return canvas.add_legend(ax) if is_new else ax


def _survival_curves(study: Study, found: Effect, ax: Axes | None) -> Axes:
    ax = canvas.prepare(ax, shortened(study.target, 36), "Free of the event")
    styles = zip(canvas.SERIES, ("-", "--", "-.", ":"), strict=True)
    lines = [
        ax.step(found.times[: len(each.survival)], each.survival, dash, c=colour, where="post")[0]
        for each, (colour, dash) in zip(found.observed, styles, strict=False)
    ]
    ax.set(xlim=(0, found.times[-1] or 1), ylim=(0, 1.02))
    canvas.few_ticks(ax.xaxis, ax.yaxis, at_most=6)
    ax.yaxis.set_major_formatter(_as_percent)
    names = [f" {shortened(each.label, 24)} ({each.n_rows:,})" for each in found.observed]
    legend = ax.legend(lines, names, loc="lower left", frameon=False, labelspacing=0.2)
    for text in legend.get_texts():
        text.set(**{**canvas.PLAIN_TEXT, "fontsize": canvas.FONT_SIZE - 1})
    return ax


def targets(source: Any, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """With several targets, which column drives which, and which merely matters for it.

    Parameters
    ----------
    source : Result
        What `select` returned for several targets.
    top : int
        The number of columns to show. Those that drive most targets come first.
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
    >>> result = outshine.select(table, ["target", "bp"], quick=True)
    >>> [label.get_text() for label in outshine.plots.targets(result).get_xticklabels()]
    ['target', 'bp']
    """
    check_count("top", top)
    study = study_of(source)
    frame = target_frame(study).iloc[:top] if study.by_target else None
    if frame is None or frame.empty:
        raise InputError("The plot 'targets' needs several targets, and a column that matters.")
    shades = {"Matters": "#cfe1ee", STAND_IN: "#74a9cd", DRIVER: canvas.BLUE}
    depth = {SELECTED: 1, ACCOUNTED_FOR: 1, LISTED: 1, STAND_IN: 2, DRIVER: 3}
    cells = frame.map(lambda fate: depth.get(fate, 0)).to_numpy()
    colours = ListedColormap(["#f5f7f9", *shades.values()])
    ax = canvas.prepare_rows(ax, "", list(frame.index), pitch=0.19 + 0.4 / len(frame))
    canvas.draw_cells(ax, cells / 3, list(frame), colours)
    return canvas.add_legend(ax, [Patch(color=shades[name], label=name) for name in shades])
