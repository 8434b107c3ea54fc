"""BorutaSHAP's box plot of importances over the trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from outshine.core.arrays import Floats

COLOURS = {
    "Accepted": "#009e73",
    "Tentative": "#f0e442",
    "Rejected": "#d55e00",
    "Shadow": "#56b4e9",
}
MAX_BOXES = 100
MAX_LABEL = 40


def draw_boxes(
    ax: Axes, history: pd.DataFrame, labels: Sequence[str], rotation: float, size: float, scale: str
) -> None:
    """Draw a box for each column of `history`, highest first, coloured by its label."""
    order = np.argsort(-history.mean().to_numpy(), kind="stable")
    is_shadow = np.array(labels)[order] == "Shadow"
    shown = order[is_shadow | (np.cumsum(~is_shadow) <= MAX_BOXES)]
    if len(shown) < len(order):
        ax.set_title(f"The {MAX_BOXES} most important of {np.sum(~is_shadow):,} columns")
    trials = [history.iloc[:, j].dropna().to_numpy() for j in shown]
    boxes = ax.boxplot(trials, patch_artist=True, medianprops={"color": "black"})["boxes"]
    for box, j in zip(boxes, shown, strict=True):
        box.set_facecolor(COLOURS[labels[j]])
    present = [label for label in COLOURS if label in labels]
    ax.legend(handles=[Patch(color=COLOURS[label], label=label) for label in present])
    _set_scale(ax, scale, np.concatenate(trials))
    names = [_shortened(str(history.columns[j])) for j in shown]
    ax.set_xticks(range(1, len(shown) + 1), names, rotation=rotation, size=size, parse_math=False)
    ax.set_ylabel("Importance")


def _set_scale(ax: Axes, scale: str, values: Floats) -> None:
    if scale == "log" and values.min() <= 0:
        # Z-scores and permutation importances cross zero.
        ax.set_yscale("symlog", linthresh=float(np.median(np.abs(values))) or 1.0)
    else:
        ax.set_yscale(scale)


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_LABEL else name[: MAX_LABEL - 1] + "…"
