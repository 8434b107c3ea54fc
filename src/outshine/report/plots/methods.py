"""Plots that belong to one method, or to those with an error rate."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from outshine.core.arrays import Floats
from outshine.core.errors import InputError, find_name
from outshine.report.labels import is_calibrated, percent, shortened
from outshine.report.plots import canvas
from outshine.report.plots.sources import selection_of, unsuited
from outshine.results.selection import REJECTED
from outshine.spectra.ranges import channel_axis

MAX_LINES = 150


def history(source: Any, *, ax: Axes | None = None) -> Axes:
    """Boruta's importances round by round. A line ends when its column is rejected.

    Of each decision, at most 150 columns are drawn, evenly spaced by rank.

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
    >>> selector = outshine.BorutaSelector(calibrate=False, random_state=0).fit(X, y)
    >>> outshine.plots.history(selector).get_xlabel()
    'Round'
    """
    selection = selection_of(source)
    details = selection.details
    if not len(details.get("history_by_column", ())):
        raise unsuited("history", "Boruta's rounds", selection)
    values = np.asarray(details["history_by_column"], dtype=np.float64)
    rounds = np.arange(1, len(values) + 1)
    measured = selection.order[~np.isnan(values[0, selection.order])]
    decisions = np.take(selection.decisions, measured)
    ax = canvas.prepare(ax, "Round", "Importance")
    for decision, colour in canvas.COLOURS.items():
        columns = measured[decisions == decision]
        if not len(columns):
            continue
        columns = columns[:: -(-len(columns) // MAX_LINES)]
        lines = [np.column_stack([rounds, values[:, column]]) for column in columns]
        depth = 1 if decision == REJECTED else 2
        style: dict[str, Any] = {"linewidths": 0.7, "alpha": 0.7, "zorder": depth}
        ax.add_collection(LineCollection(lines, colors=colour, label=decision, **style))
        if len(rounds) == 1:
            ax.scatter(np.ones(len(columns)), values[0, columns], color=colour, s=12, **style)
    best = details["shadow_max"]
    ax.fill_between(rounds, details["shadow_min"], best, color=canvas.SHADE, lw=0, zorder=0)
    ax.plot(rounds, best, ".-", color=canvas.INK, lw=1.2, ms=2, label="Best shadow", zorder=3)
    canvas.count_along(ax.xaxis)
    return canvas.add_legend(ax)


def bootstrap(selector: Any, column: str | int, *, ax: Axes | None = None) -> Axes:
    """One column's bootstrap means, from a fitted `AdjustedImportanceSelector`.

    Parameters
    ----------
    selector : AdjustedImportanceSelector
        A fitted one. No stored result holds its bootstrap means.
    column : str or int
        A name or a position.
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
    >>> outshine.plots.bootstrap(selector, "bmi").get_xlabel()
    'Mean adjusted importance of bmi'
    """
    selection = selection_of(selector)
    if not hasattr(selector, "bootstrap_distribution_"):
        raise InputError(
            "The plot 'bootstrap' needs a fitted AdjustedImportanceSelector, as only the "
            "selector itself holds the bootstrap means."
        )
    position = _position(column, selection.names)
    means = np.asarray(selector.bootstrap_distribution_)[:, position]
    means = means[~np.isnan(means)]
    name = shortened(selection.names[position], 36)
    if not len(means):
        raise InputError(f"The column {name!r} has no bootstrap means. Choose another.")
    ax = canvas.prepare(ax, f"Mean adjusted importance of {name}", "Bootstrap samples")
    ax.hist(means, bins=30, color=canvas.COLOURS[selection.decisions[position]], rwidth=0.9)
    label = f"{percent(np.mean(means <= 0))} at or below zero"
    ax.axvline(0, label=label, **canvas.DASHED)
    ax.locator_params(axis="x", nbins=5)
    return canvas.add_legend(ax)


def _position(column: str | int, names: tuple[str, ...]) -> int:
    if isinstance(column, str):
        return names.index(find_name(column, names))
    if not 0 <= column < len(names):
        raise InputError(f"column must be a name or a position below {len(names)}; got {column}.")
    return column


def vip_spectrum(source: Any, *, positions: Any = None, ax: Axes | None = None) -> Axes:
    """VIP in the table's column order, with the kept stretches shaded.

    Parameters
    ----------
    source : selector, Selection or Result
        A fitted selector, its `selection_`, or what `select` or `load` returned.
    positions : array-like, optional
        Where each column lies, say by wavelength. By default these are read from names such as
        "900 nm", if those run in order.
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
    >>> selector = outshine.VIPSelector().fit(X, y)
    >>> outshine.plots.vip_spectrum(selector).get_ylabel()
    'VIP'
    """
    selection = selection_of(source)
    if "vip" not in selection.evidence:
        raise unsuited("vip_spectrum", "VIP scores", selection)
    vip, threshold = selection.evidence["vip"], selection.details["threshold"]
    x = _spectral_axis(selection.names) if positions is None else np.asarray(positions, float)
    if x.shape != vip.shape:
        raise InputError(f"positions must hold one number for each of the {len(vip):,} columns.")
    ax = canvas.prepare(ax, "Position in the spectrum", "VIP")
    heavy = len(vip) > canvas.MAX_VECTOR_MARKS
    ax.plot(x, vip, color=canvas.MUTED, linewidth=0.9, rasterized=heavy)
    shade: dict[str, Any] = {"color": canvas.BLUE, "alpha": 0.18, "lw": 0, "rasterized": heavy}
    ax.fill_between(x, threshold, vip, where=list(vip >= threshold), interpolate=True, **shade)
    kept = selection.support
    canvas.mark_decisions(ax, x[kept], vip[kept], np.array(selection.decisions)[kept], size=10)
    ax.axhline(threshold, label="Threshold", **canvas.DASHED)
    ax.set_ylim(bottom=0)
    return canvas.add_legend(ax)


def _spectral_axis(names: tuple[str, ...]) -> Floats:
    axis = channel_axis(names)
    return axis[0] if axis else np.arange(1.0, len(names) + 1)


def kept_by_level(source: Any, *, ax: Axes | None = None) -> Axes:
    """How many columns pass the test at each error rate, with the chosen level marked.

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
    >>> outshine.plots.kept_by_level(selector).get_xlabel()
    'False discovery rate'
    """
    selection = selection_of(source)
    guarantee = selection.guarantee
    familywise = guarantee.kind == "fwer" and "fwer_pvalue" in selection.evidence
    key = "fwer_pvalue" if familywise else "qvalue"
    if key not in selection.evidence:
        raise unsuited("kept_by_level", "q-values", selection)
    label = "Family-wise error rate" if familywise else "False discovery rate"
    if guarantee.kind == "heuristic":
        label = "Nominal level (no error rate is claimed)"
    reach = min(1.0, max(0.3, 2 * (guarantee.level or 0)))
    needed = np.sort(selection.evidence[key])
    levels = np.unique(np.r_[0, needed[needed < reach], reach])
    counts = np.searchsorted(needed, levels, side="right")
    passing = "Columns that pass the shadow test" if is_calibrated(selection) else "Columns kept"
    ax = canvas.prepare(ax, label, passing)
    ax.step(levels, counts, where="post", color=canvas.BLUE, linewidth=1.6, clip_on=False)
    if guarantee.level is not None:
        count = np.searchsorted(needed, guarantee.level, side="right")
        chosen = f"{count:,} at the chosen {percent(guarantee.level)}"
        ax.vlines(guarantee.level, 0, count, **canvas.DASHED)
        ax.plot(guarantee.level, count, "o", color=canvas.INK, ms=5, label=chosen, clip_on=False)
    ax.set(xlim=(0, reach), ylim=(0, 1.08 * max(counts[-1], 1)))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    canvas.count_along(ax.yaxis)
    return canvas.add_legend(ax)
