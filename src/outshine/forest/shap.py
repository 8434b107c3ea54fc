"""Exact path-dependent TreeSHAP, as an integral, for a block of rows at a time.

Let each column be known with probability t. A column's Shapley value is the integral over t of
what knowing it adds. At a split, a row then goes left with probability
`left_share + known(t) * lean`, where `known` is the chance that the column is known, given the
path so far. So one pass down carries the chance of reaching a node, one pass up carries the
expected value below it, and the split earns `lean * reach * (left - right)`, times a weight.

All of these are probabilities or means of leaf values, so nothing grows with depth. The
integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly.
"""

import math
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Floats, Indices
from outshine.core.kernel import kernel, step
from outshine.forest.lanes import LANES, broadcast, load, store

BLOCK_ROWS = 32
RowSets: TypeAlias = NDArray[np.uint32]
"""Each is a set of a block's rows, as bits."""


class Skeleton(NamedTuple):
    """Trees without their split rules. A leaf has a negative column; children follow parents."""

    roots: Indices
    column: Indices
    children: Indices
    weight: Floats
    value: Floats
    depth: int

    @classmethod
    def of(
        cls, roots: Indices, column: Indices, children: Indices, weight: Floats, value: Floats
    ) -> "Skeleton":
        """`children` has a row of (left, right) for each node, and `value` one of outputs."""
        roots, column, children = (
            np.array(a, np.intp, order="C") for a in (roots, column, children)
        )
        depth, level = 0, roots
        while len(level := children[level[column[level] >= 0]].ravel()):
            depth += 1
        return cls(roots, column, children, np.array(weight), np.array(value, order="C"), depth)


class Path(NamedTuple):
    """The state at each depth of the walk. Flat arrays run `[depth, ..., point, row]`.

    For each column, `faithful` holds the rows that agree with all its splits above, and `share`
    the part of the weight that does. The `outer_` arrays keep both as a node found them.
    """

    points: Floats
    point_weights: Floats
    faithful: RowSets
    share: Floats
    outer_faithful: RowSets
    outer_share: Floats
    node: Indices
    next_side: Indices
    known: Floats
    credit: Floats
    lean: Floats
    reach: Floats
    below: Floats


def add_shap(skeleton: Skeleton, goes_left: RowSets, sums: Floats) -> None:
    """Add each tree's SHAP values to `sums`, a C array shaped `[column, output, BLOCK_ROWS]`.

    `goes_left` has, for each node, the rows that its rule sends left, whether they reach it or not.
    """
    n_columns, n_outputs, _ = sums.shape
    points, point_weights = _quadrature(min(skeleton.depth, n_columns))
    levels, size = skeleton.depth + 1, len(points) * BLOCK_ROWS
    path = Path(
        points=points,
        point_weights=point_weights,
        faithful=np.full(n_columns, 2**BLOCK_ROWS - 1, np.uint32),
        share=np.ones(n_columns),
        outer_faithful=np.empty(levels, np.uint32),
        outer_share=np.empty(levels),
        node=np.empty(levels, np.intp),
        next_side=np.empty(levels, np.intp),
        known=np.empty((levels, len(points))),
        credit=np.empty((levels, len(points))),
        lean=np.empty(levels * BLOCK_ROWS),
        reach=np.empty(levels * size),
        below=np.empty(levels * 2 * n_outputs * size),
    )
    path.reach[:size] = 1
    _walk(skeleton, goes_left, path, sums.reshape(-1))


@cache
def _quadrature(n_path_columns: int) -> tuple[Floats, Floats]:
    """Points in (0, 1) and their weights, for paths that use this many columns, d.

    d / 2 points are exact. With q points the error is at most about exp(-4 q² / d), so on very
    deep trees 3.2 √d of them already leave less than rounding does.
    """
    n_points = math.ceil(min(n_path_columns / 2, 3.2 * math.sqrt(n_path_columns)))
    points, weights = np.polynomial.legendre.leggauss(max(1, n_points))
    return (points + 1) / 2, weights / 2


@kernel
def _walk(skeleton: Skeleton, goes_left: RowSets, path: Path, sums: Floats) -> None:
    for root in skeleton.roots:
        depth = 0 if skeleton.column[root] >= 0 else -1
        path.node[0], path.next_side[0] = root, 0
        while depth >= 0:
            node, side = path.node[depth], path.next_side[depth]
            path.next_side[depth] += 1
            if side == 0:
                _enter(skeleton, goes_left[node], path, depth)
            if side == 2:
                _leave(skeleton, path, depth, sums)
                depth -= 1
            elif skeleton.column[skeleton.children[node, side]] >= 0:
                _descend(skeleton, goes_left[node], path, depth, side)
                depth += 1


@step
def _side_share(skeleton: Skeleton, node: int, side: int) -> float:
    return skeleton.weight[skeleton.children[node, side]] / skeleton.weight[node]


@step
def _enter(skeleton: Skeleton, goes_left: int, path: Path, depth: int) -> None:
    node = path.node[depth]
    column, left_share = skeleton.column[node], _side_share(skeleton, node, 0)
    faithful, share = path.faithful[column], path.share[column]
    path.outer_faithful[depth], path.outer_share[depth] = faithful, share
    for point in range(len(path.points)):
        t = path.points[point]
        scale = 1 / (t + (1 - t) * share)
        path.known[depth, point] = t * scale
        path.credit[depth, point] = path.point_weights[point] * share * scale * scale
    # A row that left this column's path higher up can be here only if the column is unknown.
    lean = path.lean[depth * BLOCK_ROWS :]
    for row in range(BLOCK_ROWS):
        turn = 1 - left_share if goes_left & (1 << row) else -left_share
        lean[row] = turn if faithful & (1 << row) else 0.0


@step
def _descend(skeleton: Skeleton, goes_left: int, path: Path, depth: int, side: int) -> None:
    node, n_points = path.node[depth], len(path.points)
    column, side_share = skeleton.column[node], _side_share(skeleton, node, side)
    path.faithful[column] = path.outer_faithful[depth] & (~goes_left if side else goes_left)
    path.share[column] = path.outer_share[depth] * side_share
    path.node[depth + 1], path.next_side[depth + 1] = skeleton.children[node, side], 0
    size, base, sign = n_points * BLOCK_ROWS, broadcast(side_share), broadcast(1.0 - 2 * side)
    known, reach = path.known[depth], path.reach
    for row in range(0, BLOCK_ROWS, LANES):
        lean = sign * load(path.lean, depth * BLOCK_ROWS + row)
        for point in range(n_points):
            at = depth * size + point * BLOCK_ROWS + row
            store(reach, at + size, load(reach, at) * (base + broadcast(known[point]) * lean))


@step
def _leave(skeleton: Skeleton, path: Path, depth: int, sums: Floats) -> None:
    """Credit the node's column, and hand the expected value below it to its parent."""
    node, n_points, n_outputs = path.node[depth], len(path.points), skeleton.value.shape[1]
    column, size = skeleton.column[node], n_points * BLOCK_ROWS
    path.faithful[column], path.share[column] = path.outer_faithful[depth], path.outer_share[depth]
    slot = 2 * depth + path.next_side[depth - 1] - 1 if depth else 0
    base = broadcast(_side_share(skeleton, node, 0))
    known, credit, reach, below = path.known[depth], path.credit[depth], path.reach, path.below
    for output in range(n_outputs):
        left_start, left_stride = _find_below(skeleton, path, depth, 0, output)
        right_start, right_stride = _find_below(skeleton, path, depth, 1, output)
        for row in range(0, BLOCK_ROWS, LANES):
            lean, earned = load(path.lean, depth * BLOCK_ROWS + row), broadcast(0.0)
            for point in range(n_points):
                at = point * BLOCK_ROWS + row
                right = load(below, right_start + at * right_stride)
                gap = load(below, left_start + at * left_stride) - right
                earned = earned + broadcast(credit[point]) * load(reach, depth * size + at) * gap
                mean = right + (base + broadcast(known[point]) * lean) * gap
                store(below, (slot * n_outputs + output) * size + at, mean)
            at = (column * n_outputs + output) * BLOCK_ROWS + row
            store(sums, at, load(sums, at) + lean * earned)


@step
def _find_below(
    skeleton: Skeleton, path: Path, depth: int, side: int, output: int
) -> tuple[int, int]:
    """Return where a child's expected values start, and their stride: 0 for a leaf's one value."""
    child, slot = skeleton.children[path.node[depth], side], 2 * (depth + 1) + side
    start = (slot * skeleton.value.shape[1] + output) * len(path.points) * BLOCK_ROWS
    if skeleton.column[child] >= 0:
        return start, 1
    store(path.below, start, broadcast(skeleton.value[child, output]))
    return start, 0
