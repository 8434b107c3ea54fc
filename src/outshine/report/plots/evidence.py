"""Each column's evidence, against the shadows or the threshold that it had to beat."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter, SymmetricalLogLocator

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, check_count
from outshine.report.labels import evidence_name, last_method
from outshine.report.plots import canvas
from outshine.report.plots.sources import drawable, selection_of, unsuited
from outshine.results.selection import Selection

# For each kind of leading evidence, the detail that holds a cut-off on its scale.
_CUT_OFFS = {"score": "score_threshold", "vip": "threshold", "frequency": "threshold"}


def importances(source: Any, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """The `top` columns by name, coloured by decision, against their shadows if they have any.

    When more are kept than fit, the last rows go to the strongest columns that were not kept.

    Parameters
    ----------
    source : selector, Selection or Result
        A fitted selector, its `selection_`, or what `select` or `load` returned.
    top : int
        The number of columns to name.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = outshine.UnivariateFDRSelector().fit(X, y)
    >>> outshine.plots.importances(selector, top=3).get_yticklabels()[0].get_text()
    'bmi'
    """
    selection = selection_of(source)
    label, values = _leading_evidence(selection)
    ax, columns, rows = _named_rows(selection, values, label, top, ax)
    spread = _spread(selection, columns)
    low, high = (np.zeros(len(rows)), values[columns]) if spread is None else spread
    ax.hlines(rows, low, high, color=canvas.GREY, linewidth=0.6 if spread is None else 1.2)
    canvas.mark_decisions(ax, values[columns], rows, np.take(selection.decisions, columns))
    _draw_null(ax, "x", selection)
    _compress_scale(ax, "x", values[columns], selection)
    return canvas.add_legend(ax)


def ranking(source: Any, *, ax: Axes | None = None) -> Axes:
    """Every column as a point, strongest first: where the selection ends, at any width.

    Parameters
    ----------
    source : selector, Selection or Result
        A fitted selector, its `selection_`, or what `select` or `load` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = outshine.UnivariateFDRSelector().fit(X, y)
    >>> outshine.plots.ranking(selector).get_xlabel()
    'Columns, strongest first'
    """
    selection = selection_of(source)
    label, values = _leading_evidence(selection)
    columns = _measured(selection, values)
    ax = canvas.prepare(ax, "Columns, strongest first", label)
    places = np.arange(1.0, len(columns) + 1)
    decisions = np.take(selection.decisions, columns)
    canvas.mark_decisions(ax, places, values[columns], decisions, size=18)
    canvas.count_along(ax.xaxis)
    if len(columns) > 300:
        canvas.count_along_log_x(ax)
    _draw_null(ax, "y", selection)
    _compress_scale(ax, "y", values[columns], selection)
    return canvas.add_legend(ax)


def negative_rates(source: Any, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """Adjusted importance: each column's share of bootstrap means at or below zero.

    Parameters
    ----------
    source : selector, Selection or Result
        A fitted selector, its `selection_`, or what `select` or `load` returned.
    top : int
        The number of columns to name.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import outshine
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = outshine.AdjustedImportanceSelector(calibrate=False, random_state=0).fit(X, y)
    >>> outshine.plots.negative_rates(selector).get_xlabel()
    'Share of bootstrap means ≤ 0'
    """
    selection = selection_of(source)
    if "negative_rate" not in selection.evidence:
        raise unsuited("negative_rates", "adjusted importance", selection)
    rates = selection.evidence["negative_rate"]
    ax, columns, rows = _named_rows(selection, rates, "Share of bootstrap means ≤ 0", top, ax)
    ax.hlines(rows, 0, rates[columns], color=canvas.GREY, linewidth=0.6)
    canvas.mark_decisions(ax, rates[columns], rows, np.take(selection.decisions, columns))
    threshold = selection.details["threshold"]
    ax.axvline(threshold, label="Threshold", **canvas.DASHED)
    ax.set_xlim(-0.03, 1.03)
    return canvas.add_legend(ax)


def _leading_evidence(selection: Selection) -> tuple[str, Floats]:
    method = last_method(selection.method)
    key = "ranking" if "ranking" in selection.evidence else next(iter(selection.evidence), None)
    if key is None:
        raise InputError(f"There is nothing to plot: {method.label} gave no scores.")
    # A chain that ran out of columns holds the evidence of an earlier step than its last.
    ran_out = "," in selection.method and not selection.support.any()
    label = method.evidence if method.evidence and not ran_out else evidence_name(key)
    return label, drawable(selection.evidence[key])


def _measured(selection: Selection, values: Floats) -> Indices:
    """Columns in order, without those that an earlier step of a chain dropped."""
    return selection.order[~np.isnan(values[selection.order])]


def _named_rows(
    selection: Selection, values: Floats, label: str, top: int, ax: Axes | None
) -> tuple[Axes, Indices, Floats]:
    """The axes, the columns to draw, and the row of each. A row of its own marks each skip."""
    check_count("top", top)
    measured = _measured(selection, values)
    n_kept = int(selection.support[measured].sum())
    n_others = min(top // 5, len(measured) - n_kept)
    places = np.arange(min(top, len(measured)))
    if n_kept > top - n_others:
        places[len(places) - n_others :] = n_kept + np.arange(n_others)
    names: list[str] = []
    rows = []
    for place, skipped in zip(places, np.diff(places, prepend=-1) - 1, strict=True):
        names += [f"… {skipped:,} more kept"] if skipped else []
        rows.append(len(names))
        names.append(selection.names[measured[place]])
    if rest := len(measured) - 1 - places.max(initial=-1):
        names.append(f"… {rest:,} more")
    ax = canvas.prepare_rows(ax, label, names)
    for row, text in enumerate(ax.get_yticklabels()):
        if row not in rows:
            text.set(color=canvas.MUTED, fontstyle="italic")
    return ax, measured[places], np.array(rows, dtype=np.float64)


def _spread(selection: Selection, columns: Indices) -> tuple[Floats, Floats] | None:
    """Quartiles over Boruta's rounds, or one deviation around an adjusted importance."""
    if "deviation" in selection.evidence:
        mean = selection.evidence["importance"][columns]
        deviation = selection.evidence["deviation"][columns]
        return mean - deviation, mean + deviation
    if "history_by_column" in selection.details and len(columns):
        rounds = np.asarray(selection.details["history_by_column"], dtype=np.float64)[:, columns]
        low, high = np.nanquantile(rounds, [0.25, 0.75], axis=0)
        return low, high
    return None


def _shadow_band(selection: Selection) -> tuple[float, float, str] | None:
    details = selection.details
    if len(details.get("shadow_quantiles", ())):
        return details["shadow_quantiles"][0], details["shadow_quantiles"][-1], "90% of shadows"
    if len(details.get("shadow_min", ())):
        return np.median(details["shadow_min"]), np.median(details["shadow_max"]), "Shadows"
    return None


def _draw_null(ax: Axes, along: Literal["x", "y"], selection: Selection) -> None:
    line, span = (ax.axvline, ax.axvspan) if along == "x" else (ax.axhline, ax.axhspan)
    if band := _shadow_band(selection):
        span(band[0], band[1], color=canvas.SHADE, alpha=0.7, lw=0, label=band[2], zorder=0)
        best = np.median(selection.details["shadow_max"])
        line(best, color=canvas.MUTED, linestyle=":", linewidth=1.1, label="Typical best shadow")
    if "negative_rate" in selection.evidence:
        line(0, color=canvas.MUTED, linestyle=":", linewidth=1.1, label="Equal to its shadow")
    key = next(iter(selection.evidence))
    cut_off = selection.details.get(_CUT_OFFS[key]) if key in _CUT_OFFS else None
    if cut_off is not None:
        line(cut_off, label="Threshold", **canvas.DASHED)


def _compress_scale(
    ax: Axes, along: Literal["x", "y"], values: Floats, selection: Selection
) -> None:
    """Go logarithmic away from zero where a few large values would flatten the rest."""
    band = _shadow_band(selection)
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return
    typical = max(abs(band[0]), abs(band[1])) if band else np.median(sizes)
    if typical <= 0 or sizes.max() < 30 * typical:
        return
    linear = 10 ** np.floor(np.log10(typical))
    set_scale, axis = (ax.set_xscale, ax.xaxis) if along == "x" else (ax.set_yscale, ax.yaxis)
    set_scale("symlog", linthresh=linear, linscale=0.6)
    locator = SymmetricalLogLocator(base=10, linthresh=linear)
    locator.set_params(numticks=7)
    axis.set_major_locator(locator)
    axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axis.label.set_text(f"{axis.label.get_text()} (log scale)")
    ax.autoscale_view()
