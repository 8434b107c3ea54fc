"""Finds rows that measure one sample again, where no column says so. It never sees the target.

Among unrelated rows the number of close pairs grows steadily with the distance allowed, however
the columns are correlated. Replicates show as a plateau: many pairs under some distance, and
hardly any more for a good way beyond it.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import rel_entr

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import count_threads, map_threads
from outshine.data.ranks import N_KNOTS, interpolate
from outshine.data.searched_table import SearchedTable, spread

# Rows of a few coarse columns lie on a lattice, which has plateaus of its own.
MIN_FINE_COLUMNS, FINE_VALUES = 5, 15
# Fewer replicates barely change the error rate, and isomers make up 7% of some descriptor tables.
MIN_SAMPLES, MIN_SHARE_REPLICATED, MAX_REPLICATES = 8, 0.1, 40
# Distances are mean squared differences of standardised ranks: 2 between unrelated rows.
SAME, FAR = 1e-10, 1.4
# A plateau spans one of these ratios of distance, and adds at most this share of pairs.
PLATEAU_WIDTHS, MAX_GROWTH = (1.25, 1.6, 2.5, 6.0), 0.2
# The minus log chance of such a plateau among points on a plane, which fill space as slowly as
# any real table does.
SURPRISE = 12.0
CELLS, QUERY_ROWS, TALL_COLUMNS = 2**23, (64, 400), 16
BLOCK_CELLS = 2**16  # so many distances stay in the cache
EXACT_ROWS, BLOCK_ROWS, ROUNDS = 4_096, 256, 12


def find_replicates(searched: SearchedTable) -> Indices | None:
    """Label near-identical rows alike, or return None if no rows stand out as such."""
    columns, ranks = searched.probes
    n_values = 1 + np.count_nonzero(np.diff(np.sort(ranks[:500], axis=0), axis=0), axis=0)
    fine = n_values >= FINE_VALUES
    if fine.sum() < MIN_FINE_COLUMNS:
        return None
    points = ranks / np.sqrt(ranks.shape[1])
    if len(ranks) < searched.table.n_rows:  # a sample would part the replicates
        chosen = spread(np.flatnonzero(fine), max(TALL_COLUMNS, CELLS // searched.table.n_rows))
        points = _of_all_rows(searched, columns[chosen], ranks[:, chosen] / np.sqrt(len(chosen)))
    if (radius := _plateau(points)) is None:
        return None
    links = _close_pairs(points, radius)
    labels = connected_components(links, directed=False)[1].astype(np.intp)
    sizes = np.bincount(labels)
    sizes = sizes[sizes > 1]
    # Neighbours in a smooth series form chains, while replicates are all close to each other.
    cliques = links.nnz >= 0.5 * np.sum(sizes * (sizes - 1) / 2)
    enough = len(sizes) >= MIN_SAMPLES and sizes.sum() >= MIN_SHARE_REPLICATED * len(labels)
    return labels if cliques and enough else None


def _of_all_rows(searched: SearchedTable, columns: Indices, ranks: Floats) -> Floats:
    """Extend these columns' ranks from the sample to every row."""
    extended = np.empty((len(columns), searched.table.n_rows))

    def extend(k: int) -> None:
        values = searched.sample.column(columns[k])
        known = np.flatnonzero(np.isfinite(values))
        knots = known[np.argsort(values[known])][np.arange(N_KNOTS) * len(known) // N_KNOTS]
        interpolate(searched.table.column(columns[k]), values[knots], ranks[knots, k], extended[k])

    map_threads(extend, range(len(columns)), None)
    return extended.T


def _distances(left: Floats, right: Floats, right_norms: Floats) -> Floats:
    distances = (-2 * left) @ right.T
    distances += right_norms
    distances += np.sum(left**2, axis=1)[:, None]
    return distances


def _plateau(points: Floats) -> float | None:
    """The distance in the middle of the plainest plateau, judged from some rows to all rows."""
    n_rows, norms = len(points), np.einsum("ij,ij->i", points, points)
    count = min(n_rows, int(np.clip(CELLS // n_rows, *QUERY_ROWS)))
    queries = np.random.default_rng(0).permutation(n_rows)[:count]
    most, step = MAX_REPLICATES * count, BLOCK_CELLS // count

    def nearest(starts: Indices) -> Floats:
        """The `most` smallest distances to these runs of rows, and one more."""
        near, limit, asking = np.empty(0), FAR, points[queries]
        for part in (slice(start, start + step) for start in starts):
            distances = _distances(asking, points[part], norms[part])
            distances = distances[distances < limit]
            near = np.append(near, distances[distances > SAME])
            if len(near) > most:
                near = np.partition(near, most)[: most + 1]
                limit = near[-1]
        return near

    shares = np.array_split(np.arange(0, n_rows, step), count_threads(None))
    near = np.sort(np.concatenate(map_threads(nearest, shares, None)))[: most + 1]
    limit = near[-1] if len(near) > most else FAR
    under = np.arange(1, len(near) + 1)
    counted = 1 + len(queries) / n_rows  # a pair of two queries counts twice
    best, radius = SURPRISE, None
    for width in PLATEAU_WIDTHS:
        within = np.searchsorted(near, near * width, side="right")
        surprise = rel_entr(under, within / width) + rel_entr(
            within - under, within - within / width
        )
        surprise *= ((near * width <= limit) & (within <= (1 + MAX_GROWTH) * under)) / counted
        if len(near) and surprise.max() > best:
            best, radius = surprise.max(), float(near[surprise.argmax()] * np.sqrt(width))
    return radius


def _close_pairs(points: Floats, radius: float) -> coo_array:
    """All pairs within `radius`. A tall table compares only rows that random planes do not part."""
    n_rows, norms = len(points), np.einsum("ij,ij->i", points, points)
    rng, found = np.random.default_rng(0), []
    exact = n_rows <= EXACT_ROWS
    for _ in range(1 if exact else ROUNDS):
        sides = points @ rng.normal(size=(points.shape[1], n_rows.bit_length())) > 0
        order = np.argsort(sides @ 2.0 ** np.arange(sides.shape[1]), kind="stable")
        for start in range(0, n_rows, BLOCK_ROWS):
            rows = order[start : start + BLOCK_ROWS]
            others = order[start:] if exact else rows
            close = _distances(points[rows], points[others], norms[others]) < radius
            i, k = np.divmod(np.flatnonzero(close), len(others))
            pairs = np.sort([rows[i], others[k]], axis=0)[:, i < k]
            found.append(pairs[0] * n_rows + pairs[1])
    first, second = np.divmod(np.unique(np.concatenate(found)), n_rows)
    return coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(n_rows, n_rows))
