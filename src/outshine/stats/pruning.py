"""Rules that drop one of each correlated pair, without holding every pair in memory."""

from collections.abc import Callable

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.progress import track
from outshine.stats.correlations import TILE, tiles, upper_tiles

MAX_PAIRS = 2**22
WINDOW = 2**16


class Pruning:
    """Holds the column that displaced each dropped one (-1 for the rest), and their |correlation|.

    `between` returns a new array of correlations, which may be off by `tolerance`.
    """

    def __init__(
        self, between: Callable[[Indices, Indices], Floats], tolerance: float, n_columns: int
    ) -> None:
        self._between, self._tolerance = between, tolerance
        self.partners, self.strengths = np.full(n_columns, -1), np.full(n_columns, np.nan)

    def representatives(self) -> Indices:
        """Follow each chain of partners to its kept end."""
        ends = np.where(self.partners < 0, np.arange(len(self.partners)), self.partners)
        while not np.array_equal(further := ends[ends], ends):
            ends = further
        return ends

    def in_order(self, order: Indices, threshold: float) -> None:
        """Keep a column if it is within the threshold of every column kept before it."""
        limit, kept = threshold + self._tolerance, order[:0]
        for tile in track(tiles(order), len(tiles(order)), "Correlations"):
            best, partner = np.zeros(len(tile)), np.full(len(tile), -1)
            for earlier in tiles(kept):
                strengths = self._absolute(tile, earlier)
                nearest = strengths.argmax(axis=1)
                strongest = strengths[np.arange(len(tile)), nearest]
                closer = strongest > best
                best[closer], partner[closer] = strongest[closer], earlier[nearest[closer]]
            within = np.triu(self._absolute(tile, tile), 1)
            for k in np.flatnonzero(within.max(axis=1) > limit):
                if best[k] <= limit:
                    closer = within[k] > best
                    best[closer], partner[closer] = within[k, closer], tile[k]
            lost = best > limit
            self.partners[tile[lost]], self.strengths[tile[lost]] = partner[lost], best[lost]
            kept = np.concatenate([kept, tile[~lost]])

    def by_redundancy(self, columns: Indices, threshold: float) -> None:
        """Of the most correlated pair left, drop the one more correlated with all that are left."""
        complete = False
        while not complete:
            columns = columns[self.partners[columns] < 0]
            pairs, totals, complete = self._strongest_pairs(columns, threshold)
            while len(pairs):
                batch, pairs = np.split(pairs, [_batch_size(pairs)])
                dropped = self._settle(columns, batch, totals)
                pairs = pairs[np.all((self.partners[columns] < 0)[pairs], axis=1)]
                for tile in tiles(np.flatnonzero(np.bincount(pairs.ravel()))):
                    totals[tile] -= self._absolute(columns[tile], dropped).sum(axis=1)

    def _absolute(self, left: Indices, right: Indices) -> Floats:
        return np.abs(signed := self._between(left, right), out=signed)

    def _strongest_pairs(self, columns: Indices, threshold: float) -> tuple[Indices, Floats, bool]:
        """Return pairs of positions in `columns`, strongest first; each column's summed
        |correlation|; and whether the pairs are all that reach the threshold."""
        n_columns = len(columns)
        totals, floor, complete = np.zeros(n_columns), threshold - self._tolerance, True
        keys, found = [np.empty(0, dtype=np.intp)], [np.empty(0)]
        for left, right in upper_tiles(n_columns):
            strengths = self._absolute(columns[left], columns[right])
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

    def _settle(self, columns: Indices, pairs: Indices, totals: Floats) -> Indices:
        """Apply the rule to a batch of pairs, and return the columns that it dropped."""
        members, local = np.unique(pairs, return_inverse=True)
        named, alive = columns[members], [True] * len(members)
        strengths, sums = self._absolute(named, named), totals[members]
        for low, high in local.reshape(-1, 2).tolist():
            if alive[low] and alive[high]:
                tie = self._tolerance * totals[members[low]]
                loser, winner = (low, high) if sums[low] >= sums[high] - tie else (high, low)
                alive[loser] = False
                sums -= strengths[loser]
                self.partners[named[loser]] = named[winner]
                self.strengths[named[loser]] = strengths[loser, winner]
        return named[~np.array(alive)]


def _batch_size(pairs: Indices) -> int:
    """How many of the leading pairs involve no more than a tile of columns."""
    first_seen = np.sort(np.unique(pairs[:WINDOW], return_index=True)[1])
    return max(1, first_seen[TILE] // 2) if len(first_seen) > TILE else min(len(pairs), WINDOW)
