"""Metropolis-Hastings over sets of terms, with all coefficients integrated out.

A model's evidence follows from the Gram matrix alone, so a step costs the same for any number of
rows. The state is that matrix for the response and the active terms, swept on the terms
(Goodnight's operator). A step adds a term, drops one, or swaps one for a look-alike.
"""

from typing import NamedTuple

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.kernel import kernel, step

ADD_SHARE = 0.25  # of the steps; as many drop, and the rest swap
RESCALE_SHARE = 0.4  # of the swaps, which also move one rung up or down the ladder
UNIFORMS_PER_STEP = 5
SCALE_CONCENTRATION = 3.0


class Posterior(NamedTuple):
    """The terms on offer and their prior.

    The first `n_outputs` rows of `gram` are the response; term t has `size[t]` rows from
    `start[t]`, and uses the one or two `units` (columns or families; -1 for none). Its
    coefficients have one of the variances in `ladder`, in units of the noise. The shares of the
    forms and of the rungs are learnt, from the pseudo-counts `form_prior` and the shares
    `rung_prior`. `unit_odds[k]` is the log odds of using one more unit than k.

    The noise has `n_free` degrees of freedom. Its sum of squares is `least_squares`, plus what a
    model leaves beyond `anchor`.
    """

    gram: Floats
    n_outputs: int
    n_free: float
    anchor: float
    least_squares: float
    start: Indices
    size: Indices
    units: Indices
    form: Indices
    log_weight: Floats
    form_prior: Floats
    ladder: Floats
    rung_prior: Floats
    unit_odds: Floats
    most_rows: int


class Proposals(NamedTuple):
    """Cumulative chances, from 0: of the term to add, of its rung, and of each term's stand-in."""

    add: Floats
    rung: Floats
    swap: Floats


class _Counts(NamedTuple):
    """The active terms by unit, form and rung. `totals` counts terms, units and pairs."""

    unit: Indices
    form: Indices
    rung: Indices
    totals: Indices


class _Room(NamedTuple):
    """A chain's state, from the empty model on, and its buffers."""

    swept: Floats
    gram_row: Indices
    small: Floats
    picked: Indices
    buffer: Floats
    terms: Indices
    rungs: Indices
    is_active: Mask


def run_chain(
    posterior: Posterior,
    proposals: Proposals,
    first: Indices,
    heat: float,
    uniforms: Floats,
    draws: Indices,
    log_posteriors: Floats,
) -> None:
    """Take a step per row of `uniforms` from the model `first`, and record evenly spaced draws.

    A model is `[slot, (term, rung)]`, padded with -1. The likelihood is raised to `heat`.
    """
    widest, n_slots = int(posterior.size.max()), len(first)
    n_rows, n_picked = posterior.most_rows + widest, 2 * widest + posterior.n_outputs
    room = _Room(
        np.empty((n_rows, n_rows)),
        np.arange(n_rows),
        np.zeros((n_picked, n_picked)),
        np.zeros(n_picked, np.intp),
        np.zeros(n_rows),
        np.zeros(n_slots, np.intp),
        np.zeros(n_slots, np.intp),
        np.zeros(len(posterior.size), bool),
    )
    lengths = posterior.units.max() + 1, len(posterior.form_prior), len(posterior.ladder), 3
    counts = _Counts(*(np.zeros(length, np.intp) for length in lengths))
    _take_steps(posterior, proposals, first, heat, uniforms, room, counts, draws, log_posteriors)


@kernel
def _take_steps(
    posterior: Posterior,
    proposals: Proposals,
    first: Indices,
    heat: float,
    uniforms: Floats,
    room: _Room,
    counts: _Counts,
    draws: Indices,
    log_posteriors: Floats,
) -> None:
    n_outputs, size, n_rungs = posterior.n_outputs, posterior.size, len(posterior.ladder)
    swept, gram_row, small, picked, buffer, terms, rungs, is_active = room
    n_rows, n_terms, residual, log_posterior, n_first = n_outputs, 0, 0.0, 0.0, 0
    for i in range(n_outputs):
        residual += posterior.gram[i, i]
        for j in range(n_outputs):
            swept[i, j] = posterior.gram[i, j]
    while n_first < len(first) and first[n_first, 0] >= 0:
        n_first += 1

    spacing = len(uniforms) // len(draws)
    for turn in range(-n_first, len(uniforms) + 1):
        if turn > 0 and turn % spacing == 0 and turn // spacing <= len(draws):
            draw = turn // spacing - 1
            log_posteriors[draw] = log_posterior
            for slot in range(len(terms)):
                draws[draw, slot, 0] = terms[slot] if slot < n_terms else -1
                draws[draw, slot, 1] = rungs[slot] if slot < n_terms else -1
        if turn == len(uniforms):
            break

        if turn < 0:  # the first model is built by steps that are always accepted
            slot, new, rung = -1, first[turn + n_first, 0], first[turn + n_first, 1]
            hurdle = -np.inf
        else:
            slot, new, rung, hurdle = _propose(proposals, terms, rungs, n_terms, uniforms[turn])
        old = terms[slot] if slot >= 0 else -1
        n_old, n_new = size[old] if old >= 0 else 0, size[new] if new >= 0 else 0
        if (
            n_old + n_new == 0
            or (new >= 0 and not 0 <= rung < n_rungs)
            or (new >= 0 and is_active[new] and (new != old or rung == rungs[slot]))
            or n_rows - n_old + n_new > posterior.most_rows
            or (old < 0 and n_terms == len(terms))
        ):
            continue

        old_row = n_outputs
        for earlier in range(slot):
            old_row += size[terms[earlier]]
        old_rung, prior_gain = rungs[slot], 0.0
        for term, term_rung, sign in ((old, old_rung, -1), (new, rung, 1)):
            prior_gain += _count(posterior, counts, term, term_rung, sign)
        variance = posterior.ladder[rung] if new >= 0 else 1.0
        _border(posterior.gram, swept, gram_row, buffer, n_outputs, n_rows,
                posterior.start[new], n_new, variance)  # fmt: skip
        for i in range(n_old + n_new + n_outputs):
            beyond = i - n_old
            picked[i] = old_row + i if beyond < 0 else n_rows + beyond
            if beyond >= n_new:
                picked[i] = beyond - n_new
        log_volume, new_residual = _eliminate(swept, small, picked, n_old + n_new, n_outputs)
        log_volume += n_new * np.log(variance) - n_old * np.log(posterior.ladder[old_rung])
        misfit = _deviance(posterior, new_residual) - _deviance(posterior, residual)
        gain = -0.5 * (misfit + n_outputs * log_volume)

        if not heat * gain + prior_gain > hurdle:
            for term, term_rung, sign in ((new, rung, -1), (old, old_rung, 1)):
                _count(posterior, counts, term, term_rung, sign)
            continue
        log_posterior += gain + prior_gain
        residual = new_residual
        for i in range(n_old + n_new):
            _sweep(swept, buffer, n_rows + n_new, picked[i])
        _delete(swept, gram_row, n_rows + n_new, old_row, n_old)
        n_rows += n_new - n_old
        if old >= 0:
            is_active[old] = False
            n_terms -= 1
            for later in range(slot, n_terms):
                terms[later], rungs[later] = terms[later + 1], rungs[later + 1]
        if new >= 0:
            is_active[new] = True
            terms[n_terms], rungs[n_terms] = new, rung
            n_terms += 1


@step
def _deviance(posterior: Posterior, residual: float) -> float:
    excess = (residual - posterior.anchor) / posterior.least_squares
    return float(posterior.n_free * (np.log1p(excess) if excess > 0 else excess))


@step
def _propose(
    proposals: Proposals, terms: Indices, rungs: Indices, n_terms: int, uniforms: Floats
) -> tuple[int, int, int, float]:
    """Return the slot to empty, the term to add and its rung (or -1), and the gain needed."""
    add, rung_chances, swap = proposals
    move, hurdle = uniforms[0], np.log(uniforms[1])
    if move < ADD_SHARE:
        new, rung = _draw(add, uniforms[2]), _draw(rung_chances, uniforms[3])
        chance = (add[new + 1] - add[new]) * (rung_chances[rung + 1] - rung_chances[rung])
        return -1, new, rung, hurdle + np.log(chance * (n_terms + 1))
    if n_terms == 0:
        return -1, -1, 0, hurdle
    slot = int(uniforms[4] * n_terms)
    old, rung = terms[slot], rungs[slot]
    if move < 2 * ADD_SHARE:
        chance = (add[old + 1] - add[old]) * (rung_chances[rung + 1] - rung_chances[rung])
        return slot, -1, 0, hurdle - np.log(chance * n_terms)
    new = _draw(swap[old], uniforms[2])
    if uniforms[3] < RESCALE_SHARE:
        rung += 1 if uniforms[3] < RESCALE_SHARE / 2 else -1
    forth, back = swap[old, new + 1] - swap[old, new], swap[new, old + 1] - swap[new, old]
    return slot, new, rung, hurdle + np.log(forth / back)


@step
def _draw(cumulative: Floats, uniform: float) -> int:
    low, high = 0, len(cumulative) - 1
    while high - low > 1:
        middle = (low + high) // 2
        if cumulative[middle] <= uniform:
            low = middle
        else:
            high = middle
    return low


@step
def _count(posterior: Posterior, counts: _Counts, term: int, rung: int, sign: int) -> float:
    """Count a term in (sign 1) or out (-1), and return the change in the log prior."""
    if term < 0:
        return 0.0
    totals, form, leaving = counts.totals, posterior.form[term], int(sign < 0)
    n_units, n_pairs, n_others = totals[1], totals[2], totals[0] - leaving
    form_share = (counts.form[form] - leaving + posterior.form_prior[form]) / (
        n_others + posterior.form_prior[-1]
    )
    rung_share = (
        counts.rung[rung] - leaving + SCALE_CONCENTRATION * posterior.rung_prior[rung]
    ) / (n_others + SCALE_CONCENTRATION)
    odds = posterior.log_weight[term] + np.log(form_share * rung_share)
    for side in range(2):
        unit = posterior.units[term, side]
        if unit >= 0:
            if counts.unit[unit] == leaving:
                odds += posterior.unit_odds[totals[1] - leaving]
                totals[1] += sign
            counts.unit[unit] += sign
            totals[2] += sign * side
    counts.form[form] += sign
    counts.rung[rung] += sign
    totals[0] += sign
    if n_pairs + totals[2] == 0:
        return float(sign * odds)
    # A pair's second unit is one of those in use, so each pair's weight is shared among them.
    partners = totals[2] * np.log(max(totals[1], 2)) - n_pairs * np.log(max(n_units, 2))
    return float(sign * odds - partners)


@step
def _border(
    gram: Floats,
    swept: Floats,
    gram_row: Indices,
    buffer: Floats,
    n_outputs: int,
    n_rows: int,
    start: int,
    n_new: int,
    variance: float,
) -> None:
    """Write a term's rows below the state, as they would be had they been swept along."""
    for k in range(n_new):
        row, products = swept[n_rows + k], gram[start + k]
        gram_row[n_rows + k] = start + k
        for j in range(n_rows):
            buffer[j] = products[gram_row[j]]
            row[j] = buffer[j] if j < n_outputs else 0.0
        i = n_outputs
        while i + 4 <= n_rows:  # four at a time, as storing the row is the dearest part
            a, b, c, d = buffer[i], buffer[i + 1], buffer[i + 2], buffer[i + 3]
            row_a, row_b, row_c, row_d = swept[i], swept[i + 1], swept[i + 2], swept[i + 3]
            for j in range(n_rows):
                row[j] -= a * row_a[j] + b * row_b[j] + c * row_c[j] + d * row_d[j]
            i += 4
        for rest in range(i, n_rows):
            a, row_a = buffer[rest], swept[rest]
            for j in range(n_rows):
                row[j] -= a * row_a[j]
        for other in range(k + 1):
            total, other_row = products[start + other], swept[n_rows + other]
            for j in range(np.uintp(n_outputs), np.uintp(n_rows)):
                total -= buffer[j] * other_row[j]
            row[n_rows + other] = other_row[n_rows + k] = total
        row[n_rows + k] += 1 / variance
        for j in range(n_rows):
            swept[j, n_rows + k] = row[j]


@step
def _eliminate(
    swept: Floats, small: Floats, picked: Indices, n_pivots: int, n_outputs: int
) -> tuple[float, float]:
    """Try the pivots on a small copy. Return their log product, and the sum of squares left."""
    n_picked = n_pivots + n_outputs
    for i in range(n_picked):
        for j in range(i + 1):
            small[i, j] = swept[picked[i], picked[j]]
    log_volume, residual = 0.0, 0.0
    for k in range(n_pivots):
        log_volume += np.log(abs(small[k, k]))
        for i in range(k + 1, n_picked):
            small[k, i] = small[i, k] / small[k, k]
            factor, row, pivot_row = small[i, k], small[i], small[k]
            for j in range(np.uintp(k + 1), np.uintp(i + 1)):
                row[j] -= factor * pivot_row[j]
    for i in range(n_pivots, n_picked):
        residual += small[i, i]
    return log_volume, residual


@step
def _sweep(swept: Floats, buffer: Floats, n_rows: int, pivot: int) -> None:
    """Bring a row into the regression, or take out one that is in it and is then deleted."""
    inverse = 1 / swept[pivot, pivot]
    for j in range(n_rows):
        buffer[j] = swept[pivot, j]
    for i in range(n_rows):
        row, factor = swept[i], buffer[i]
        for j in range(n_rows):
            row[j] -= factor * buffer[j] * inverse  # in this order, so that it stays symmetric
        row[pivot] = factor * inverse
    for j in range(n_rows):
        swept[pivot, j] = buffer[j] * inverse
    swept[pivot, pivot] = -inverse


@step
def _delete(swept: Floats, gram_row: Indices, n_rows: int, first: int, count: int) -> None:
    if count == 0:
        return
    for i in range(n_rows - count):
        source = i if i < first else i + count
        row, source_row = swept[i], swept[source]
        gram_row[i] = gram_row[source]
        for j in range(first if i >= first else 0):
            row[j] = source_row[j]
        for j in range(np.uintp(first), np.uintp(n_rows - count)):
            row[j] = source_row[j + np.uintp(count)]
