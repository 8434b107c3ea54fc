"""From drawn models to disjoint sets, as many and as small as the error rate allows.

The aim is that of Spector and Janson's BLiP: a set is worth its chance of being true over its size.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from outshine.core.arrays import Indices, Mask

# A set that is likelier false than true is no finding, even where the rate has room for it.
LEAST_PROBABILITY = 0.5
# A set's lead has at least this chance, and each further member adds at least this much.
LEAST_LEAD, LEAST_GAIN = 0.015, 0.002
SURE = 0.995
# What a false set costs, where a true single column is worth 1. The first price that holds the rate
# is taken. Even the lowest prefers a sure pair to one column that is as likely as not.
PRICES = 0.25 * 1.25 ** np.arange(50)
MOST_MEMBERS, LONGEST_REACH = 60, 200

Alike: TypeAlias = Callable[[int, Indices], Mask]
"""Says which of some units resemble a lead."""


class Candidate(NamedTuple):
    """Units, the lead first, and the chance that a model uses any of them."""

    members: tuple[int, ...]
    probability: float
    is_band: bool = False


def look_alike_sets(units: Indices, uses: Mask, alike: Alike) -> Iterator[Candidate]:
    """Grow a set from each lead, by the look-alike that covers most of the draws that it misses.

    `uses` is `[draw, unit]`.
    """
    chances, by_unit = uses.mean(axis=0), uses.T.astype(np.float32)
    for lead in np.flatnonzero(chances >= LEAST_LEAD):
        members, missed, chance = [int(units[lead])], 1 - by_unit[lead], float(chances[lead])
        yield Candidate(tuple(members), chance)
        others = np.flatnonzero((chances <= chance) & (by_unit @ missed > LEAST_GAIN * len(uses)))
        if chance > SURE or not len(others):
            continue
        others = others[alike(members[0], units[others])]
        offered = by_unit[others]
        while len(others) and len(members) < MOST_MEMBERS:
            gains = offered @ missed
            if gains.max() <= LEAST_GAIN * len(uses):
                break
            members.append(int(units[others[gains.argmax()]]))
            missed *= 1 - offered[gains.argmax()]
            yield Candidate(tuple(members), 1 - float(missed.sum()) / len(uses))


def bands(units: Indices, uses: Mask, alike: Alike) -> Iterator[Candidate]:
    """Around each peak of chance, the likeliest run of each width. `units` are one spectrum's."""
    chances = uses.mean(axis=0)
    for lead in np.flatnonzero(chances >= LEAST_LEAD).tolist():
        reaches, distances = [], []
        for side in (np.arange(lead, -1, -1), np.arange(lead, len(units))):
            near = side[:LONGEST_REACH]
            near = near[np.logical_and.accumulate(chances[near] <= chances[lead])]
            near = near[np.logical_and.accumulate(alike(units[lead], units[near]))]
            near = side[: max(1, len(near))]
            reaches.append(len(near))
            distances.append(np.where(uses[:, near].any(1), uses[:, near].argmax(1), len(near)))
        # A draw is missed if its nearest channel on each side lies beyond the band.
        nearest = np.zeros(np.add(reaches, 1))
        np.add.at(nearest, tuple(distances), 1)
        covered = 1 - nearest[::-1, ::-1].cumsum(axis=0).cumsum(axis=1)[-2::-1, -2::-1] / len(uses)
        best = 0.0
        for width in range(sum(reaches) - 1):
            lefts = np.arange(max(0, width - reaches[1] + 1), min(width + 1, reaches[0]))
            left = int(lefts[covered[lefts, width - lefts].argmax()])
            if covered[left, width - left] > best + LEAST_GAIN:
                best = float(covered[left, width - left])
                others = np.delete(units[lead - left : lead - left + width + 1], left)
                yield Candidate((int(units[lead]), *others.tolist()), best, is_band=True)


def choose_sets(candidates: list[Candidate], fdr: float) -> list[Candidate]:
    """Choose disjoint sets whose mean chance of being false is at most `fdr`."""
    candidates = [each for each in candidates if each.probability >= LEAST_PROBABILITY]
    risks = 1 - np.array([each.probability for each in candidates])
    worth = (1 - risks) / [len(each.members) for each in candidates]
    for price in PRICES:
        values = worth - PRICES[0] * risks - (price - PRICES[0]) * (risks - fdr)
        chosen: list[Candidate] = []
        taken: set[int] = set()
        for place in np.argsort(-values, kind="stable"):
            is_useful = values[place] > 0 or risks[place] <= fdr
            if is_useful and taken.isdisjoint(candidates[place].members):
                chosen.append(candidates[place])
                taken.update(candidates[place].members)
        if sum(1 - each.probability for each in chosen) <= fdr * len(chosen):
            return chosen
    return []
