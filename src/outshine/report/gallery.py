"""The plots that suit a result, as pictures for the page."""

import warnings
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from outshine.core.errors import InputError
from outshine.report import plots
from outshine.report.column_wording import effect_text
from outshine.report.labels import capitalised, last_run, n_found, positive_class
from outshine.report.plots import canvas
from outshine.results.columns import listed_names
from outshine.results.study import MethodComparison, Study

# Text stays text, so the browser supplies any script's letters. A fixed salt fixes the SVG's ids.
_SVG_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "outshine",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
}

# `importances` names this many. Then, or beside drivers, `ranking` has nothing to add.
NAMED_COLUMNS = 25
# Pixels around a picture, which also allow for a browser's font being a little wider.
PAD = 7

_CAPTIONS = {
    "importances": ("The strongest columns", "The evidence for each, coloured by decision."),
    "ranking": ("Where the selection ends", "Every column that was measured is one point."),
    "vip_spectrum": ("VIP along the spectrum", "Columns stand in the table's order."),
    "history": ("Round by round", "A line ends when its column is rejected."),
    "negative_rates": ("Negative rates", "How often a column did no better than its shadow."),
    "kept_by_level": ("At other levels", "What a stricter or looser error rate would let through."),
    "scores": ("Scores on unseen rows", "Bars are 95% intervals. Higher is better."),
    "calibration": ("Calibration", "On the diagonal, a predicted chance means what it says."),
    "list_size": (
        "Score against list size",
        "The band is one standard error. These scores chose the size, so they flatter.",
    ),
    "randomisation": ("Shuffled targets", "The whole procedure, where nothing can be found."),
    "funnel": ("Step by step", "From the whole table to the final list."),
    "agreement": ("Agreement", "Darker cells share more of what either method kept."),
    "spectrum": (
        "The mean spectrum",
        "Selected ranges are shaded. Grey is one standard deviation among the rows.",
    ),
    "targets": ("Columns by target", "Those that drive most targets come first."),
}
_PREDICTIONS = {
    "regression": "Observed against predicted",
    "classification": "ROC curve",
    "survival": "Survival by predicted risk",
}
_IF_NOTHING_FOUND = {
    "importances": "None passed. Chance alone puts some columns on top: these are no findings.",
    "ranking": "None passed, so chance may well have made this order.",
    "kept_by_level": "A looser level lets columns through by chance as well.",
}
_IF_AT_CHANCE = "No better than chance: any pattern or difference here may be luck."


class Picture(NamedTuple):
    title: str
    caption: str
    uri: str


def evidence_pictures(study: Study) -> list[Picture]:
    if all(np.isnan(values).all() for values in study.selection.evidence.values()):
        return named_pictures(study, "funnel")
    names = [*last_run(study).plots, *["funnel"] * (len(study.steps) > 1)]
    drivers = study.selection.drivers
    is_said = len(study.selection.names) <= NAMED_COLUMNS or (drivers and drivers.sets)
    if is_said and {"importances", "ranking"} <= set(names):
        names.remove("ranking")
    captions = {name: _CAPTIONS.get(name, (capitalised(name), "")) for name in names}
    if not n_found(study.selection):
        captions = {n: (title, _IF_NOTHING_FOUND.get(n, c)) for n, (title, c) in captions.items()}
    return _pictures(study, captions)


def prediction_pictures(study: Study, *, brief: bool = False) -> list[Picture]:
    """A `brief` gallery is one of many on its page."""
    if study.validation is None:
        return []
    unseen = "Each row is predicted by a short list and a model that never saw it."
    unseen += f" The positive class is {positive_class(study)}." if study.classes else ""
    captions = {"predictions": (_PREDICTIONS[study.task], unseen)} if listed_names(study) else {}
    names = ["scores", *["calibration", "list_size"] * bool(captions), "randomisation"]
    captions |= {name: _CAPTIONS[name] for name in names if not brief}
    if not study.validation.better_than_chance:
        captions = {name: (title, _IF_AT_CHANCE) for name, (title, _) in captions.items()}
    return _pictures(study, captions)


def named_pictures(source: Study | MethodComparison, *names: str) -> list[Picture]:
    return _pictures(source, {name: _CAPTIONS[name] for name in names})


def effect_pictures(study: Study, names: list[str]) -> list[Picture]:
    pictures = []
    with _page_style():
        for effect in (each for each in study.effects if each.name in names):
            # Fixed margins take half the time of a computed layout.
            left = 0.39 if effect.kind == "category" and not effect.times else 0.21
            ax = Figure(figsize=(3.5, 2.3)).add_axes((left, 0.19, 0.96 - left, 0.78))
            uri = _data_uri(plots.effect(study, effect.name, ax=ax))
            pictures.append(Picture(effect.name, capitalised(effect_text(study, effect)), uri))
    return pictures


def _pictures(
    source: Study | MethodComparison, captions: Mapping[str, tuple[str, str]]
) -> list[Picture]:
    pictures = []
    with _page_style():
        for name, (title, caption) in captions.items():
            with suppress(InputError):  # it does not suit this result
                ax = _with_margins(getattr(plots, name)(source))
                pictures.append(Picture(title, caption, _data_uri(ax)))
    return pictures


def _with_margins(ax: Axes) -> Axes:
    """Measure the labels once. A layout engine measures them twice, and draws twice."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.set_layout_engine(None)
    outer, inner = ax.get_tightbbox(for_layout_only=True), ax.bbox
    assert outer is not None
    left, bottom = inner.x0 - outer.x0 + PAD, inner.y0 - outer.y0 + PAD
    right, top = outer.x1 - inner.x1 + PAD, outer.y1 - inner.y1 + PAD
    width, height = figure.bbox.size
    left, right = min(left / width, 0.5), min(right / width, 0.1)
    ax.set_position((left, bottom / height, 1 - left - right, 1 - (bottom + top) / height))
    return ax


@contextmanager
def _page_style() -> Iterator[None]:
    """The user's own matplotlib settings must not reach the page; they are restored on leaving."""
    with style.context(["default", _SVG_STYLE]), canvas.off_screen(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _data_uri(ax: Axes) -> str:
    figure, svg = ax.get_figure(root=True), BytesIO()
    assert figure is not None
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
