"""The look that all plots share, set on each artist and never in matplotlib's global state."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, StrMethodFormatter

from outshine.core.arrays import Floats
from outshine.report.labels import shortened
from outshine.results.selection import CONFIRMED, COVARIATE, FORCED, REJECTED, TENTATIVE, UNPROVEN

INK, MUTED, RULE, SHADE = "#1c2530", "#5b6673", "#e3e6ea", "#d9dde3"
BLUE, AMBER, GREY = "#0b66a3", "#d98e04", "#98a1ac"
SERIES = (BLUE, MUTED, AMBER, INK)
COLOURS = {
    CONFIRMED: BLUE,
    FORCED: INK,
    COVARIATE: MUTED,
    UNPROVEN: AMBER,
    TENTATIVE: AMBER,
    REJECTED: GREY,
}
# Shapes repeat what colours say, for grey printers.
_MARKERS = dict(zip(COLOURS, "osP^DX", strict=True))

FONT_SIZE = 9
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": FONT_SIZE}
DASHED: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 0.9}
WIDTH, HEIGHT = 5.2, 3.1
MAX_VECTOR_MARKS = 2_000

_OFF_SCREEN = ContextVar("off_screen", default=False)


class _NotebookFigure(Figure):
    """A notebook shows a bare Figure only once pyplot has been loaded; this one needs no help."""

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self.savefig(picture, format="png", dpi=120)
        return picture.getvalue()


class _NotebookAxes(Axes):
    def _repr_png_(self) -> bytes | None:
        figure = self.get_figure(root=True)
        return figure._repr_png_() if isinstance(figure, _NotebookFigure) else None


@contextmanager
def off_screen() -> Iterator[None]:
    """Keep new figures out of a notebook's output."""
    token = _OFF_SCREEN.set(True)
    try:
        yield
    finally:
        _OFF_SCREEN.reset(token)


def _new_axes(height: float) -> Axes:
    shape: dict[str, Any] = {"figsize": (WIDTH, height), "layout": "constrained"}
    if "ipykernel.zmqshell" in sys.modules and not _OFF_SCREEN.get():
        # Jupyter shows pyplot's figures when a cell ends, even if the axes were only assigned.
        from matplotlib import pyplot

        return pyplot.figure(**shape).add_subplot()
    return _NotebookFigure(**shape).add_subplot(axes_class=_NotebookAxes)


def prepare(ax: Axes | None, xlabel: str, ylabel: str = "", height: float = HEIGHT) -> Axes:
    """Style and label the user's axes, or new ones on a figure of their own."""
    ax = _new_axes(height) if ax is None else ax
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(which="both", length=0, pad=5, labelsize=FONT_SIZE, labelcolor=MUTED)
    ax.set_axisbelow(True)
    ax.grid(axis="y" if ylabel else "x", color=RULE, linewidth=0.7)
    ax.set_xlabel(xlabel, color=MUTED, **PLAIN_TEXT)
    ax.set_ylabel(ylabel, color=MUTED, **PLAIN_TEXT)
    return ax


def prepare_rows(ax: Axes | None, xlabel: str, names: Sequence[str], pitch: float = 0.19) -> Axes:
    """Axes with one named row per item, at y = 0, 1, ... from the top."""
    ax = prepare(ax, xlabel, height=1.0 + pitch * max(len(names), 2))
    labels = [shortened(name, 28) for name in names]
    ax.set_yticks(range(len(names)), labels, color=INK, **PLAIN_TEXT)
    ax.set_ylim(max(len(names), 1) - 0.3, -0.7)
    return ax


def mark_decisions(ax: Axes, x: Floats, y: Floats, decisions: Any, size: float = 28) -> None:
    """One point per column, with a legend entry for each decision that is present."""
    for depth, (decision, colour) in enumerate(COLOURS.items()):
        shown = (np.asarray(decisions, dtype=str) == decision) & ~np.isnan(x) & ~np.isnan(y)
        if shown.any():
            ax.scatter(
                x[shown],
                y[shown],
                s=size,
                color=colour,
                marker=_MARKERS[decision],
                linewidths=0,
                label=decision,
                zorder=5 - depth / 2,
                clip_on=False,
                rasterized=bool(shown.sum() > MAX_VECTOR_MARKS),
            )


def draw_cells(ax: Axes, depths: Floats, names: Sequence[str], colours: Colormap) -> None:
    """A grid of shades from 0 to 1 on axes from `prepare_rows`, with `names` below it."""
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)
    ax.set_ylim(len(depths) - 0.5, -0.5)
    y, x = (np.arange(count + 1) - 0.5 for count in depths.shape)
    ax.pcolormesh(x, y, depths, cmap=colours, vmin=0, vmax=1, ec="white", linewidth=2)
    names = [shortened(name, 20) for name in names]
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(names) * max(map(len, names)) > 48
    ax.set_xticks(range(len(names)), names, color=INK, **(slant if crowded else {}), **PLAIN_TEXT)


def few_ticks(*axes: Axis, at_most: int = 5) -> None:
    """Few ticks, with short labels such as 250k, so that they fit a small picture."""
    for axis in axes:
        axis.set_major_locator(MaxNLocator(nbins=at_most, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_short_number))


def _short_number(value: float, _: int) -> str:
    size = abs(value)
    unit, letter = (1e6, "M") if 1e6 <= size < 1e9 else (1e3, "k") if 1e4 <= size < 1e6 else (1, "")
    return f"{value / unit:zg}{letter}".replace("-", "−")


def count_along(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(nbins=6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def count_along_log_x(ax: Axes) -> None:
    """Call this once the data is drawn."""
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ax.dataLim.x1 <= 1_000 else (1,)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.minorticks_off()


def add_legend(ax: Axes, handles: Sequence[Artist] = ()) -> Axes:
    """Above the axes, where it cannot cover data."""
    if handles := handles or ax.get_legend_handles_labels()[0]:
        ax.legend(
            handles=handles,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=min(len(handles), 3),
            frameon=False,
            fontsize=FONT_SIZE - 0.5,
            labelcolor=MUTED,
            handlelength=1.4,
            handletextpad=0.5,
            columnspacing=1.2,
            borderaxespad=0.3,
            borderpad=0,
        )
    return ax
