"""The arrays that go into the kernels and come out of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices, Mask
from outshine.forest.binning import Codes

LEAF = -1


class TrainingSet(NamedTuple):
    """What trees learn from.

    `y` holds class numbers, or for regression (`n_classes` 0) values within [-2, 2]. Trees draw
    whole `units`: rows, groups or stretches of time, numbered from 0.
    """

    codes: Codes
    n_bins: Indices
    categorical: Mask
    y: Floats
    n_classes: int
    weights: Floats
    units: Indices


class Settings(NamedTuple):
    """How trees grow. Each draws `n_draws` units with replacement; 0 takes every unit once."""

    n_candidates: int
    n_draws: int
    max_depth: int = 2**30
    min_rows_to_split: int = 2
    random_cuts: bool = False


class Trees(NamedTuple):
    """A batch of trees. Tree t has the nodes from `roots[t]` up to `roots[t + 1]`.

    A row goes to `child` if its code in `column` is a set bit of `left_bins`, and otherwise to
    `child + 1`. Children follow their parent. `weight` is that of the bagged rows in the node,
    `value` their mean target or class shares, and `gain` the fall in their weighted impurity.
    """

    roots: Indices
    seeds: NDArray[np.uint64]
    column: NDArray[np.int32]
    child: NDArray[np.int32]
    left_bins: NDArray[np.uint64]
    weight: Floats
    gain: Floats
    value: Floats
