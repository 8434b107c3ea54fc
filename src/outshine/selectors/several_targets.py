"""Several targets: the columns that matter for any of them, with the rate held over that union."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError, listed
from outshine.data.convert import as_pandas
from outshine.results.drivers import Driver, Drivers
from outshine.results.guarantee import Guarantee
from outshine.results.selection import CONFIRMED, REJECTED, TENTATIVE, UNPROVEN, Selection

# A figure this close to the level reaches it.
ROUNDING = 1 + 1e-9


def as_target_frame(y: Any) -> pd.DataFrame | None:
    """Return `y` as a frame if it has several columns, and otherwise None."""
    if (frame := as_pandas(y)) is None:
        if y is None or (array := np.asarray(y)).ndim != 2:
            return None
        frame = pd.DataFrame(array).infer_objects().add_prefix("y")
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"More than one target is called {listed(repeated)}. Rename them.")
    return frame.rename(columns=str) if frame.shape[1] > 1 else None


def union(by_target: Mapping[str, Selection], family_of: Any = None) -> Selection:
    """Merge selections among the same columns. `family_of` numbers those that count as one."""
    each, first = list(by_target.values()), next(iter(by_target.values()))
    kept = np.array([selection.support for selection in each])
    decisions = np.array([selection.decisions for selection in each])
    confirmed, evidence, guarantee = _confirm(each, (decisions == CONFIRMED).any(axis=0), family_of)
    # A p-value from a test that could not judge the column confirms nothing.
    confirmed &= (decisions == CONFIRMED).any(axis=0) | ~(decisions == UNPROVEN).any(axis=0)
    merged, reasons = [], []
    for j, own in enumerate(decisions.T.tolist()):
        targets = [name for name, has in zip(by_target, kept[:, j], strict=True) if has]
        # What a target keeps outside its error rate stays so, for that target's reason.
        untested = [k for k in np.flatnonzero(kept[:, j]) if own[k] != CONFIRMED]
        if confirmed[j]:
            merged.append(CONFIRMED)
            reasons.append(f"Matters for {listed(targets) or 'the targets taken together'}.")
        elif untested or not targets:
            k = untested[0] if untested else own.index(TENTATIVE) if TENTATIVE in own else 0
            merged.append(own[k])
            is_shared = len({selection.reasons[j] for selection in each}) == 1
            is_plain = own[k] == REJECTED and not is_shared
            reasons.append("Selected for no target." if is_plain else each[k].reasons[j])
        else:
            merged.append(REJECTED)
            reasons.append(
                f"Selected for {listed(targets)} alone, but among {len(each)} targets that may be "
                "chance."
            )
    return Selection(
        first.method,
        first.names,
        tuple(merged),
        tuple(reasons),
        confirmed | (kept & (decisions != CONFIRMED)).any(axis=0),
        evidence,
        guarantee,
        first.task,
        tuple(dict.fromkeys(finding for selection in each for finding in selection.findings)),
        drivers=merge_drivers(selection.drivers for selection in each),
    )


def simes(pvalues: Floats) -> Floats:
    """From `[target, column]` to each column's p-value for mattering to no target."""
    ranks = np.arange(1, len(pvalues) + 1)[:, None]
    return np.min(np.sort(pvalues, axis=0) * len(pvalues) / ranks, axis=0)


def merge_drivers(each: Iterable[Drivers | None]) -> Drivers | None:
    """Pool the targets' sets, strongest first, and join those that share a column."""
    if not (searches := [drivers for drivers in each if drivers is not None]):
        return None
    sets: list[Driver] = []
    for driver in sorted((s for d in searches for s in d.sets), key=lambda one: -one.strength):
        met = [k for k, known in enumerate(sets) if set(known.columns) & set(driver.columns)]
        joined = _joined([*(sets[k] for k in met), driver])
        sets = [known for k, known in enumerate(sets) if k not in met]
        sets.insert(met[0] if met else len(sets), joined)
    promises = [drivers.guarantee for drivers in searches if drivers.sets]
    guarantee = min(promises or [searches[0].guarantee], key=lambda one: one.level or 0)
    # True sets merge more often than false ones, which can raise the share of the false.
    doubt = sum(1 - driver.probability for driver in sets)
    if guarantee.level is not None and doubt > guarantee.level * len(sets) * ROUNDING:
        guarantee = Guarantee(note="The rate holds for each target's own drivers, not once merged.")
    members = {name for driver in sets for name in driver.columns}
    lead_of = {name: driver.lead for driver in sets for name in driver.columns}
    accounted: dict[str, tuple[str, ...]] = {}
    for name, leads in (item for drivers in searches for item in drivers.accounted_for.items()):
        if name not in members:
            known = [*accounted.get(name, ()), *(lead_of[lead] for lead in leads)]
            accounted[name] = tuple(dict.fromkeys(known))
    return Drivers(tuple(sets), guarantee, accounted)


def _joined(drivers: list[Driver]) -> Driver:
    chances: dict[str, float] = {}
    for driver in drivers:
        for name, chance in zip(driver.columns, driver.probabilities, strict=True):
            chances[name] = max(chance, chances.get(name, 0.0))
    return replace(
        drivers[0],
        columns=tuple(chances),
        probabilities=tuple(chances.values()),
        probability=max(driver.probability for driver in drivers),
        band=drivers[0].band if len(chances) == len(drivers[0].columns) else (),
    )


def _confirm(
    each: list[Selection], by_any: Mask, family_of: Any
) -> tuple[Mask, dict[str, Floats], Guarantee]:
    """Return the columns that the union confirms, its evidence, and what it promises."""
    shared = [key for key in each[0].evidence if all(key in other.evidence for other in each)]
    stacked = {key: np.array([one.evidence[key] for one in each]) for key in shared}
    evidence = {key: np.fmax.reduce(stacked[key]) for key in shared[:1]}
    guarantee = min((one.guarantee for one in each), key=lambda one: one.kind != "heuristic")
    if guarantee.level is None:
        return by_any, evidence, guarantee
    if guarantee.kind == "pfer":
        level = sum(one.guarantee.level or 0 for one in each)
        return by_any, evidence, replace(guarantee, level=level)
    key = "fwer_pvalue" if guarantee.kind == "fwer" else "qvalue"
    if key not in stacked:
        return by_any, evidence, Guarantee(note="The rate holds for each target, not their union.")
    # The rates of several selections add up at worst, so each may have its share of the level.
    adjusted, how = np.minimum(1, len(each) * np.fmin.reduce(stacked[key])), "Bonferroni's rule"
    if key == "qvalue" and "pvalue" in stacked:
        evidence["pvalue"], how = simes(stacked["pvalue"]), "Simes's rule"
        adjusted = _qvalues(evidence["pvalue"], family_of)
        # Each target's smallest q-value guards against a table of related noise; so does this.
        adjusted = np.maximum(adjusted, simes(np.fmin.reduce(stacked[key], axis=1)[:, None]))
        by_any = np.isfinite(adjusted)
    evidence[key] = adjusted
    procedure = f"{guarantee.procedure}, combined over the targets by {how}"
    confirmed = by_any & (adjusted <= guarantee.level * ROUNDING)
    return confirmed, evidence, replace(guarantee, procedure=procedure)


def _qvalues(pvalues: Floats, family_of: Any) -> Floats:
    """Benjamini and Hochberg's, with a family as one test. An untested column has none."""
    tested, qvalues = np.flatnonzero(~np.isnan(pvalues)), np.full(len(pvalues), np.nan)
    labels = tested if family_of is None else family_of[tested]
    _, first, place = np.unique(labels, return_index=True, return_inverse=True)
    qvalues[tested] = false_discovery_control(pvalues[tested][first])[place]
    return qvalues
