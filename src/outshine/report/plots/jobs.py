"""Plots of whole jobs: scores, the short list, a chain's steps, and methods side by side."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from outshine.core.arrays import Floats
from outshine.core.errors import InputError
from outshine.report.labels import capitalised, metric_name, score_text
from outshine.report.plots import canvas
from outshine.report.plots.sources import contest_of, one_study_of, selection_of, study_of
from outshine.results.columns import listed_names
from outshine.results.study import MethodComparison, Study, Validation

_SHADES = LinearSegmentedColormap.from_list("agreement", ["#f2f5f8", canvas.BLUE])


class _Score(NamedTuple):
    name: str
    value: float
    interval: tuple[float, float] | None = None


def scores(source: Any, *, ax: Axes | None = None) -> Axes:
    """Honest scores and their 95% intervals: a study's beside its baselines, or each method's.

    Parameters
    ----------
    source : Result or Comparison
        What `compare` returned, or `select` without `quick`.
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
    >>> outshine.plots.scores(result).get_xlabel()
    'R² on unseen rows'
    """
    contest = getattr(source, "contest", source)
    validation, rows = (
        _contest_scores(contest)
        if isinstance(contest, MethodComparison)
        else _study_scores(one_study_of(source))
    )
    label = f"{capitalised(metric_name(validation.metric))} on unseen rows"
    ax = canvas.prepare_rows(ax, label, [row.name for row in rows], pitch=0.36)
    above: dict[str, Any] = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
    above["bbox"] = {"color": "white", "pad": 0.5}
    for y, row in enumerate(rows):
        colour = canvas.BLUE if row.interval else canvas.MUTED
        if row.interval:
            ax.hlines(y, *row.interval, color=colour, linewidth=1.6)
        ax.plot(row.value, y, "o", color=colour, ms=5.5)
        text = score_text(row.value)
        ax.annotate(text, (row.value, y), color=colour, **above, **canvas.PLAIN_TEXT)
    chance = validation.chance_score
    ax.axvline(chance, label="Chance", **canvas.DASHED)
    ax.locator_params(axis="x", nbins=6)
    ax.margins(x=0.08)
    return canvas.add_legend(ax)


def _study_scores(study: Study) -> tuple[Validation, list[_Score]]:
    validation = study.validation
    if validation is None:
        raise InputError("This result has no honest score. Run select without quick.")
    rows = [_Score("Selection", validation.score, validation.interval)]
    if (short := validation.shortlist_score) is not None and listed_names(study):
        rows.append(_Score("Short list", short, validation.shortlist_interval))
    if validation.covariates_score is not None:
        rows.append(_Score("Covariates alone", validation.covariates_score))
    rows.append(_Score("All columns", validation.all_columns_score))
    return validation, [*rows, _Score("Random columns", validation.random_columns_score)]


def _contest_scores(contest: MethodComparison) -> tuple[Validation, list[_Score]]:
    """The methods share their folds, so any one of them gives the baselines."""
    first = contest.contenders[0].validation
    rows = [
        _Score(entry.name, entry.validation.score, entry.validation.interval)
        for entry in contest.contenders
    ]
    return first, [*rows, _Score("All columns", first.all_columns_score)]


def list_size(source: Any, *, ax: Axes | None = None) -> Axes:
    """The inner cross-validated score at each size of short list, ± one standard error.

    Parameters
    ----------
    source : Result or ShortlistSelector
        What `select` returned without `quick`, or the fitted selector.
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
    >>> outshine.plots.list_size(result).get_xlabel()
    'Columns on the list'
    """
    metric, chosen, (sizes, means, errors) = _size_curve(source)
    ax = canvas.prepare(ax, "Columns on the list", f"Inner {metric_name(metric)}")
    ax.fill_between(sizes, means - errors, means + errors, color=canvas.BLUE, alpha=0.15, lw=0)
    ax.plot(sizes, means, "o-", color=canvas.BLUE, linewidth=1.4, ms=3.5)
    ax.axvline(chosen, label=f"Short list: {chosen:,}", **canvas.DASHED)
    canvas.count_along(ax.xaxis)
    if sizes[-1] > 40 and sizes[0] > 0:
        canvas.count_along_log_x(ax)
    return canvas.add_legend(ax)


def _size_curve(source: Any) -> tuple[str, int, Floats]:
    """The metric, the size chosen, and rows of sizes, scores and errors."""
    study = getattr(source, "study", source)
    if isinstance(study, Study) and (found := study.shortlist) and found.sizes:
        return found.metric, len(found.entries), np.array([found.sizes, found.scores, found.errors])
    selection = selection_of(source)
    if "sizes" not in selection.details:
        raise InputError(
            "The plot 'list_size' needs a short list: a fitted ShortlistSelector, or the result "
            "of a select that found columns and was not quick."
        )
    curve = np.array([selection.details[key] for key in ("sizes", "scores", "errors")], float)
    return selection.details["metric"], int(selection.support.sum()), curve


def funnel(source: Any, *, ax: Axes | None = None) -> Axes:
    """How many columns were left after each step.

    Parameters
    ----------
    source : Result
        What `select` or `load` returned.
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
    >>> result = outshine.select(table, "target", method="variance,univariate", quick=True)
    >>> outshine.plots.funnel(result).get_xlabel()
    'Columns left'
    """
    study = study_of(source)
    selection = study.selection
    stages = [("Candidates", len(selection.names))]
    if study.set_aside:
        stages.insert(0, ("All columns", len(selection.names) + len(study.set_aside)))
    steps = [(f"After {step.method}", step.n_out) for step in study.steps]
    n_before = len(stages)
    stages += steps or [("Selected", int(selection.support.sum()))]
    if study.shortlist and study.shortlist.entries:
        stages.append(("Short list", len(study.shortlist.entries)))
    names, counts = zip(*stages, strict=True)
    ax = canvas.prepare_rows(ax, "Columns left", names, pitch=0.3)
    colours = [canvas.SHADE] * n_before + [canvas.BLUE] * (len(stages) - n_before)
    bars = ax.barh(range(len(stages)), counts, height=0.62, color=colours)
    ax.bar_label(bars, fmt="{:,.0f}", padding=4, color=canvas.INK, **canvas.PLAIN_TEXT)
    ax.set_xlim(0, 1.15 * max(*counts, 1))
    canvas.count_along(ax.xaxis)
    return ax


def randomisation(source: Any, *, ax: Axes | None = None) -> Axes:
    """The whole procedure's scores on shuffled targets, against its score on the real one.

    Parameters
    ----------
    source : Result
        What `select` returned with `permutations`.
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
    >>> result = outshine.select(table, "target", method="vip", model="linear", permutations=3)
    >>> outshine.plots.randomisation(result).get_ylabel()
    'Shuffled targets'
    """
    validation = one_study_of(source).validation
    if validation is None or not (validation.randomisation and validation.randomisation.scores):
        raise InputError("This result has no shuffled targets. Run select with permutations.")
    shuffled = np.array(validation.randomisation.scores)
    ax = canvas.prepare(ax, capitalised(metric_name(validation.metric)), "Shuffled targets")
    both = np.append(shuffled, validation.score)
    edges = np.histogram_bin_edges(both[np.isfinite(both)], bins=40)
    ax.hist(shuffled, bins=list(edges), color=canvas.GREY, rwidth=0.9, label="Shuffled")
    real = f"Real target: {score_text(validation.score)}"
    ax.axvline(validation.score, color=canvas.BLUE, linewidth=1.8, label=real)
    canvas.count_along(ax.yaxis)
    return canvas.add_legend(ax)


def agreement(source: Any, *, ax: Axes | None = None) -> Axes:
    """How many columns each pair of methods shares; darker is a larger share of their union.

    Parameters
    ----------
    source : Comparison
        What `compare` returned.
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
    >>> result = outshine.compare(table, "target", methods=["lasso", "vip"], model="linear")
    >>> outshine.plots.agreement(result).get_xlabel()
    'Columns in common'
    """
    contenders = contest_of(source).contenders
    kept = [set(entry.selection.selected) for entry in contenders]
    shared = np.array([[len(one & other) for other in kept] for one in kept])
    union = np.array([[len(one | other) for other in kept] for one in kept])
    overlap = shared / np.maximum(union, 1)
    names = [entry.name for entry in contenders]
    ax = canvas.prepare_rows(ax, "Columns in common", names, pitch=0.2 + 1 / len(names))
    canvas.draw_cells(ax, overlap, names, _SHADES)
    for (y, x), count in np.ndenumerate(shared):
        colour = "white" if overlap[y, x] > 0.65 else canvas.INK
        ax.text(x, y, f"{count:,}", ha="center", va="center", color=colour, **canvas.PLAIN_TEXT)
    return ax
