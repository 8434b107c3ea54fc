"""Rules that drop one of each correlated pair, without holding every pair in memory."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.progress import track
from outshine.stats.correlations import TILE, Correlations, tiles, upper_tiles

MAX_PAIRS = 2**22
WINDOW = 2**16


@dataclass(frozen=True, eq=False)
class Pruning:
    """The column that displaced each dropped one (-1 for the rest), and their |correlation|."""

    partners: Indices
    strengths: Floats

    @classmethod
    def untouched(cls, n_columns: int) -> "Pruning":
        return cls(np.full(n_columns, -1), np.full(n_columns, np.nan))

    def representatives(self) -> Indices:
        """Follow each chain of partners to its kept end."""
        ends = np.where(self.partners < 0, np.arange(len(self.partners)), self.partners)
        while not np.array_equal(further := ends[ends], ends):
            ends = further
        return ends


def prune_in_order(
    correlations: Correlations, order: Indices, threshold: float, pruning: Pruning
) -> None:
    """Keep a column if it is within the threshold of every column kept before it."""
    limit = threshold + correlations.tolerance
    kept = order[:0]
    for tile in track(tiles(order), len(tiles(order)), "Correlations"):
        best, partner = np.zeros(len(tile)), np.full(len(tile), -1)
        for earlier in tiles(kept):
            strengths = _strengths(correlations, tile, earlier)
            nearest = strengths.argmax(axis=1)
            strongest = strengths[np.arange(len(tile)), nearest]
            closer = strongest > best
            best[closer], partner[closer] = strongest[closer], earlier[nearest[closer]]
        within = np.triu(_strengths(correlations, tile, tile), 1)
        for k in np.flatnonzero(within.max(axis=1) > limit):
            if best[k] <= limit:
                closer = within[k] > best
                best[closer], partner[closer] = within[k, closer], tile[k]
        dropped = best > limit
        pruning.partners[tile[dropped]] = partner[dropped]
        pruning.strengths[tile[dropped]] = best[dropped]
        kept = np.concatenate([kept, tile[~dropped]])


def prune_redundant(
    correlations: Correlations, columns: Indices, threshold: float, pruning: Pruning
) -> None:
    """Of the most correlated pair left, drop the one more correlated with all that are left."""
    complete = False
    while not complete:
        columns = columns[pruning.partners[columns] < 0]
        pairs, totals, complete = _strongest_pairs(correlations, columns, threshold)
        alive = np.ones(len(columns), dtype=bool)
        while len(pairs):
            batch, pairs = np.split(pairs, [_batch_size(pairs)])
            dropped = _settle(correlations, columns, batch, totals, pruning)
            alive[dropped] = False
            pairs = pairs[alive[pairs[:, 0]] & alive[pairs[:, 1]]]
            contested = np.flatnonzero(np.bincount(pairs.ravel()))
            for tile in tiles(contested):
                lost = _strengths(correlations, columns[tile], columns[dropped])
                totals[tile] -= lost.sum(axis=1)


def _strengths(correlations: Correlations, left: Indices, right: Indices) -> Floats:
    signed = correlations.between(left, right)
    return np.abs(signed, out=signed)


def _strongest_pairs(
    correlations: Correlations, columns: Indices, threshold: float
) -> tuple[Indices, Floats, bool]:
    """Return pairs of positions in `columns`, strongest first; each column's summed
    |correlation|; and whether the pairs are all that reach the threshold."""
    n_columns = len(columns)
    totals, floor, complete = np.zeros(n_columns), threshold - correlations.tolerance, True
    keys: list[Indices] = [np.empty(0, dtype=np.intp)]
    found: list[Floats] = [np.empty(0)]
    for left, right in upper_tiles(n_columns):
        strengths = _strengths(correlations, columns[left], columns[right])
        totals[left] += strengths.sum(axis=1)
        reaches: Mask = strengths >= floor
        if left == right:
            reaches = np.triu(reaches, 1)
        else:
            totals[right] += strengths.sum(axis=0)
        i, j = np.divmod(np.flatnonzero(reaches), reaches.shape[1])
        keys.append((left.start + i) * n_columns + right.start + j)
        found.append(strengths[i, j].astype(np.float64).round(12))
        if sum(map(len, keys)) > 2 * MAX_PAIRS:
            merged = np.concatenate(found)
            top = np.argpartition(-merged, MAX_PAIRS)[:MAX_PAIRS]
            keys, found = [np.concatenate(keys)[top]], [merged[top]]
            floor, complete = np.nextafter(found[0].min(), 2), False
    all_keys = np.concatenate(keys)
    ordered = all_keys[np.lexsort((all_keys, -np.concatenate(found)))]
    return np.column_stack(np.divmod(ordered, max(1, n_columns))), totals, complete


def _batch_size(pairs: Indices) -> int:
    """How many of the leading pairs involve no more than a tile of columns."""
    first_seen = np.sort(np.unique(pairs[:WINDOW], return_index=True)[1])
    return max(1, first_seen[TILE] // 2) if len(first_seen) > TILE else min(len(pairs), WINDOW)


def _settle(
    correlations: Correlations, columns: Indices, pairs: Indices, totals: Floats, pruning: Pruning
) -> Indices:
    """Apply the rule to a batch of pairs, and return the positions that it dropped."""
    members, local = np.unique(pairs, return_inverse=True)
    named = columns[members]
    strengths, sums = _strengths(correlations, named, named), totals[members]
    alive = [True] * len(members)
    for low, high in local.reshape(-1, 2).tolist():
        if alive[low] and alive[high]:
            tie = correlations.tolerance * totals[members[low]]
            loser, winner = (low, high) if sums[low] >= sums[high] - tie else (high, low)
            alive[loser] = False
            sums -= strengths[loser]
            pruning.partners[named[loser]] = named[winner]
            pruning.strengths[named[loser]] = strengths[loser, winner]
    return members[~np.array(alive)]
