"""From drawn models to disjoint sets, as many and as small as the error rate allows.

The aim is that of Spector and Janson's BLiP: a set is worth its chance of being true over its size.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Indices, Mask
from outshine.drivers.resemblance import LookAlikes

# A doubtful set is no finding, even where the rate has room for it. At 0.5, forty weak causes among
# 200 columns gave a rate of 0.13; at 0.7 they give 0.05, for 4% of the power.
LEAST_PROBABILITY = 0.7
# A set's lead has at least this chance, and each further member adds at least this much.
LEAST_LEAD, LEAST_GAIN = 0.015, 0.002
SURE = 0.995
# What a false set costs, where a true single column is worth 1. The first price that holds the rate
# is taken. At 0.5, odd shapes among near twins gave a rate of 0.13; at 2, 0.08 with equal power.
PRICES = 2.0 * 1.25 ** np.arange(50)
MOST_MEMBERS, LONGEST_REACH = 60, 200


class Candidate(NamedTuple):
    """Units, the lead first, and the chance that a model uses any of them."""

    members: tuple[int, ...]
    probability: float
    is_band: bool = False


def look_alike_sets(units: Indices, uses: Mask, alike: LookAlikes) -> Iterator[Candidate]:
    """Grow a set from each lead, by the look-alike that covers most of the draws that it misses.

    `uses` is `[draw, unit]`.
    """
    is_drawn = uses.mean(axis=0) > LEAST_GAIN
    units, by_unit = units[is_drawn], uses.T[is_drawn].astype(np.float32)
    chances, possible = by_unit.mean(axis=1, dtype=float), alike.possible(units)
    for lead in np.flatnonzero(chances >= LEAST_LEAD):
        members, missed, chance = [int(units[lead])], 1 - by_unit[lead], float(chances[lead])
        yield Candidate(tuple(members), chance)
        others = np.flatnonzero(possible[lead] & (chances <= chance))
        others = others[by_unit[others] @ missed > LEAST_GAIN * len(uses)]
        if chance > SURE or not len(others) or chance + chances[others].sum() < LEAST_PROBABILITY:
            continue
        others = others[alike.among(members[0], units[others])]
        offered = by_unit[others]
        while len(others) and len(members) < MOST_MEMBERS:
            gains = offered @ missed
            if gains.max() <= LEAST_GAIN * len(uses):
                break
            members.append(int(units[others[gains.argmax()]]))
            missed *= 1 - offered[gains.argmax()]
            yield Candidate(tuple(members), 1 - float(missed.sum()) / len(uses))


def bands(units: Indices, uses: Mask, alike: LookAlikes) -> Iterator[Candidate]:
    """Around each peak of chance, the likeliest run of each width. `units` are one spectrum's."""
    chances = uses.mean(axis=0)
    for lead in np.flatnonzero(chances >= LEAST_LEAD).tolist():
        reaches, distances = [], []
        for side in (np.arange(lead, -1, -1), np.arange(lead, len(units))):
            near = side[:LONGEST_REACH]
            near = near[np.logical_and.accumulate(chances[near] <= chances[lead])]
            near = near[np.logical_and.accumulate(alike.among(units[lead], units[near]))]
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
