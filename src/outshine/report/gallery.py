"""The plots that suit a result, as pictures for the page."""

import warnings
from base64 import b64encode
from io import BytesIO
from typing import NamedTuple

from matplotlib import style
from matplotlib.axes import Axes

from outshine.core.errors import InputError
from outshine.report import plots
from outshine.report.labels import last_method
from outshine.results.study import MethodComparison, Study

# Text stays text, so the browser supplies any script's letters. A fixed salt fixes the SVG's ids.
_SVG_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "outshine",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
}

_CAPTIONS = {
    "importances": ("The strongest columns", "The evidence for each, coloured by decision."),
    "ranking": ("Where the selection ends", "Every column that was measured is one point."),
    "vip_spectrum": ("VIP along the spectrum", "Columns stand in the table's order."),
    "history": ("Round by round", "A line ends when its column is rejected."),
    "negative_rates": ("Negative rates", "How often a column did no better than its shadow."),
    "kept_by_level": (
        "At other levels",
        "What a stricter or looser error rate would let through.",
    ),
    "scores": ("Honest scores", "Bars are 95% intervals. Higher is better."),
    "list_size": (
        "Score against list size",
        "The band is one standard error. These scores chose the size, so they flatter: "
        "quote the honest score.",
    ),
    "randomisation": ("Shuffled targets", "The whole procedure, where nothing can be found."),
    "funnel": ("Step by step", "From the whole table to the final list."),
    "agreement": ("Agreement", "Darker cells share more of what either method kept."),
}


class Picture(NamedTuple):
    title: str
    caption: str
    uri: str


def pictures_of(source: Study | MethodComparison) -> list[Picture]:
    names = ["scores", "agreement"]
    if isinstance(source, Study):
        method = last_method(source.steps[-1].method if source.steps else source.selection.method)
        names = [*method.plots, "scores", "list_size", "randomisation", "funnel"]
    pictures = []
    # The user's own matplotlib settings must not reach the page; they are restored on leaving.
    with style.context(["default", _SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name in names:
            try:
                ax = getattr(plots, name)(source)
            except InputError:  # it does not suit this result
                continue
            pictures.append(Picture(*_CAPTIONS[name], _data_uri(ax)))
    return pictures


def _data_uri(ax: Axes) -> str:
    figure, svg = ax.get_figure(root=True), BytesIO()
    assert figure is not None
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
