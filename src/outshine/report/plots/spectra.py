"""The mean spectrum, with the selected ranges shaded."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError
from outshine.report.labels import shortened
from outshine.report.plots import canvas
from outshine.report.plots.sources import drawable, study_of
from outshine.results.spectra import Spectrum
from outshine.spectra.ranges import channel_axis, true_runs, unbroken_stretches


def spectrum(source: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the mean spectrum, with the selected ranges shaded and the drivers' bands below it.

    Parameters
    ----------
    source : Result
        What `select` or `load` returned, for a table that holds a spectrum.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> import outshine
    >>> amounts = np.random.default_rng(0).random((40, 2))
    >>> X = amounts @ np.exp(-(((np.arange(40) - np.array([[12], [28]])) / 6) ** 2))
    >>> y = amounts[:, 0] + np.random.default_rng(1).normal(0, 0.1, 40)
    >>> result = outshine.select(X, y, method="intervals", quick=True)
    >>> outshine.plots.spectrum(result).get_ylabel()
    'Mean signal'
    """
    study = study_of(source)
    if study.spectra is None:
        raise InputError("The plot 'spectrum' needs a table with a spectrum, and none was found.")
    runs, steps = study.spectra.runs, study.spectra.steps
    positions, label = _axis(runs)
    if ax is None:
        ax = canvas.prepare(None, "")
        figure = ax.get_figure(root=True)
        assert figure is not None
        figure.set_figwidth(2 * canvas.WIDTH)
    ax = canvas.prepare(ax, label, f"Mean after {steps}" if steps else "Mean signal")
    selected, drivers = set(study.selection.selected), study.selection.drivers
    driving = {name for driver in (drivers.sets if drivers else ()) for name in driver.columns}
    listed = {entry.name for entry in study.shortlist.entries} if study.shortlist else set()
    for run, along in zip(runs, positions, strict=True):
        for part in unbroken_stretches(run.channels):
            x, names = along[part], run.channels[part]
            mean, deviation = drawable(run.mean[part]), drawable(run.deviation[part])
            heavy = len(x) > canvas.MAX_VECTOR_MARKS
            _shade(ax, x, _among(names, selected), 1, "Selected", color=canvas.BLUE, alpha=0.16)
            _shade(ax, x, _among(names, driving), 0.035, "Drivers", color=canvas.AMBER)
            spread = mean - deviation, mean + deviation
            ax.fill_between(x, *spread, color=canvas.GREY, alpha=0.3, lw=0, rasterized=heavy)
            ax.plot(x, mean, color=canvas.INK, linewidth=1.1, rasterized=heavy)
            if (dots := _among(names, listed)).any():
                key = _once(ax, "Short list")
                ax.plot(x[dots], mean[dots], "o", color=canvas.BLUE, markersize=3.5, label=key)
    ax.set_xlim(positions[0][0], positions[-1][-1])  # wavenumbers run downward, as in the file
    return canvas.add_legend(ax)


def _axis(runs: Sequence[Spectrum]) -> tuple[list[Floats], str]:
    """The numbers in the channels' names if they run in order, and otherwise their count."""
    names = [name for run in runs for name in run.channels]
    positions, unit = channel_axis(names) or (np.arange(1.0, len(names) + 1), "")
    cuts = np.cumsum([len(run.channels) for run in runs])[:-1]
    return np.split(positions, cuts), f"Channel ({shortened(unit, 20)})" if unit else "Channel"


def _among(names: Sequence[str], chosen: Collection[str]) -> Mask:
    return np.array([name in chosen for name in names], dtype=bool)


def _shade(ax: Axes, x: Floats, chosen: Mask, height: float, label: str, **look: Any) -> None:
    """A range reaches halfway to the next channel, so that a single channel shows too."""
    edges = np.r_[x[0], (x[:-1] + x[1:]) / 2, x[-1]]
    if spans := [
        (edges[run.start], edges[run.stop] - edges[run.start]) for run in true_runs(chosen)
    ]:
        across = ax.get_xaxis_transform()
        ax.broken_barh(spans, (0, height), transform=across, lw=0, label=_once(ax, label), **look)


def _once(ax: Axes, label: str) -> str | None:
    return None if label in ax.get_legend_handles_labels()[1] else label
