"""Every recipe for a forest: the shape of its trees, and how many it needs.

A preset turns a training set into `Settings`. The numbers trade time against power, and no error
rate depends on them, as columns and shadows share each tree.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

from outshine.forest.lanes import LANES
from outshine.forest.survey import Shape
from outshine.forest.trees import Settings, TrainingSet

Preset: TypeAlias = Callable[[TrainingSet], Settings]

# Beyond this many rows, more trees help a forest more than more rows per tree.
MAX_ROWS_PER_TREE = 25_000
SHALLOW_DEPTH = 7
# This share of the shadow test's trees splits on the strongest few columns so far.
FOCUSED_SHARE, N_FAVOURITES = 0.4, 12
# A small table gets as many trees as visit this many cells at their roots, to find interactions.
CHEAP_WORK = 1_500_000


def default_settings(sample: TrainingSet) -> Settings:
    """Breiman's: a bootstrap, and √p candidates for classes or p / 3 for a quantity.

    On wide tables p / 3 is slow and gains little, so it stops at 3√p.
    """
    n_columns = len(sample.codes)
    root = n_columns**0.5
    n_candidates = root if sample.n_classes else min(n_columns / 3, 3 * root)
    return Settings(max(1, round(n_candidates)), _bootstrap_draws(sample))


def reporting_settings(sample: TrainingSet) -> Settings:
    """For importances that are only read: an ordinary forest, cut down to be quick."""
    settings = default_settings(sample)
    return settings._replace(n_draws=min(settings.n_draws, 10_000), max_depth=10)


def scoring_settings(sample: TrainingSet) -> Settings:
    """For the model that is scored. A job grows twenty, so each tree takes a part of the rows."""
    settings = _subsampled(sample, max(1_200, len(sample.y) // 6))
    # For a quantity, the usual stopping rule is as accurate as full trees, in half the time.
    return settings if sample.n_classes else settings._replace(min_rows_to_split=6)


def scoring_tree_count(n_rows: int) -> int:
    return min(100, max(50, 50_000 // n_rows))


def elimination_settings(sample: TrainingSet) -> Settings:
    """For the short list, which grows a forest at every size."""
    n_columns, n_rows = sample.codes.shape
    tree_rows = min(n_rows, max(500, n_rows // 12))
    settings = _subsampled(sample, tree_rows)
    return settings._replace(
        # With one candidate a split, gain goes to whichever column happens to be drawn first.
        n_candidates=max(settings.n_candidates, min(n_columns, 4)),
        # Splits of a handful of rows take most of a tree's time and mostly fit noise.
        min_rows_to_split=max(2, round(0.4 * tree_rows**0.5)),
    )


def boruta_settings(sample: TrainingSet) -> Settings:
    """Shallow bagged trees, deeper for more rows and more classes."""
    n_columns, n_rows = sample.codes.shape
    extra_for_classes = int(math.log2(max(2, sample.n_classes))) - 1
    return Settings(
        n_candidates=round(n_columns**0.5),
        n_draws=_bootstrap_draws(sample),
        max_depth=max(SHALLOW_DEPTH, round(math.log2(n_rows)) - 4) + extra_for_classes,
        # Splits of a few rows take most of the time, and add the same noise to every column.
        min_rows_to_split=min(max(2, n_rows // 64), 24),
    )


def boruta_tree_count(n_rows: int, n_columns: int) -> int:
    """Enough to try each column as often, however many there are; more where trees are cheap."""
    return max(48, round(5 * (2 * n_columns) ** 0.5), min(200, 40_000 // n_rows))


def boruta_shap_settings(sample: TrainingSet) -> Settings:
    """Boruta's trees with more candidates."""
    settings, (n_columns, n_rows) = boruta_settings(sample), sample.codes.shape
    usual = settings.n_candidates
    if sample.n_classes:
        return settings._replace(n_candidates=max(usual, min(n_columns // 3, 2 * usual)))
    # Extra trees on every row, with many candidates, are best at a quantity's weak, smooth causes.
    wanted = min(n_columns // 2, round(4 * usual * _boruta_shap_effort(n_rows)))
    return settings._replace(n_candidates=max(usual, wanted), n_draws=0, random_cuts=True)


def boruta_shap_tree_count(n_rows: int, n_columns: int) -> int:
    """For classes. A quantity gets more candidates instead, and `boruta_tree_count` trees."""
    return round(boruta_tree_count(n_rows, n_columns) * _boruta_shap_effort(n_rows))


def extra_tree_settings(sample: TrainingSet) -> Settings:
    """Random cuts on every row, to any depth."""
    return bagged_extra_tree_settings(sample)._replace(n_draws=0)


def bagged_extra_tree_settings(sample: TrainingSet) -> Settings:
    """For permutation importance, which needs rows that a tree has not seen."""
    return boruta_settings(sample)._replace(max_depth=2**30, random_cuts=True)


def shadow_test_stages(sample: TrainingSet, n_trees: int) -> list[tuple[Shape, int]]:
    """Three stages of trees, and the number in each.

    The first splits on columns drawn at random, which finds pure interactions. The other
    two split on the strongest columns so far, shadows or not, which finds what acts beside those.
    All cut at random, since the best cut of a column that does nothing alone lies near its ends.
    """
    n_columns, n_rows = sample.codes.shape
    min_rows = max(2, min(30, n_rows // 4), min(200, n_rows // 32))
    if sample.n_classes > 2:  # a node's time grows with its classes, whatever its rows
        min_rows = max(min_rows, min(3 * sample.n_classes, n_rows // 2))
    exploring = Shape(_whole_lanes(n_columns, 1), SHALLOW_DEPTH, min_rows)
    focused = exploring._replace(
        n_candidates=_whole_lanes(n_columns, 2), n_rivals=2, n_favourites=N_FAVOURITES
    )
    n_focused = round(FOCUSED_SHARE / 2 * n_trees)
    return [(exploring, n_trees - 2 * n_focused), (focused, n_focused), (focused, n_focused)]


def shadow_test_tree_count(n_rows: int, n_columns: int, n_classes: int) -> int:
    """Trees per round, from how often each column and shadow should be a candidate at the root.

    Six times is enough. Long tables need fewer, in very wide ones no number would find an
    interaction, and small ones can afford more.
    """
    n_columns *= 2
    needed = min(6, max(2, 6_000 / n_rows), max(3, 24_000 / n_columns))
    work = n_columns * n_rows * max(1, n_classes - 1)
    visits = max(needed, min(60, CHEAP_WORK / work))
    mean_candidates = 0.6 * _whole_lanes(n_columns, 1) + 0.4 * _whole_lanes(n_columns, 2)
    return max(20, math.ceil(visits * n_columns / mean_candidates))


def _bootstrap_draws(sample: TrainingSet) -> int:
    """One draw per unit, or fewer on a tall table."""
    n_units = int(sample.units.max()) + 1
    return max(1, min(n_units, n_units * MAX_ROWS_PER_TREE // len(sample.y)))


def _subsampled(sample: TrainingSet, n_rows: int) -> Settings:
    """The default settings, but with about `n_rows` rows at most in each tree."""
    settings = default_settings(sample)
    n_draws = math.ceil((int(sample.units.max()) + 1) * n_rows / len(sample.y))
    return settings._replace(n_draws=min(settings.n_draws, n_draws))


def _boruta_shap_effort(n_rows: int) -> float:
    """In twenty trials a column may miss only once or twice, so few rows need a stronger forest."""
    return min(3, max(1, 2000 / n_rows))


def _whole_lanes(n_columns: int, times_root: int) -> int:
    """A multiple of √p candidates, rounded up to the number that a kernel scores at once."""
    return min(n_columns, LANES * math.ceil(times_root * math.sqrt(n_columns) / LANES))
