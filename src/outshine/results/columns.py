"""Results as data frames. The terminal, the CSV files and the page all show these."""

from collections import Counter

import pandas as pd

from outshine.results.selection import CONFIRMED, COVARIATE, REJECTED, SET_ASIDE
from outshine.results.study import MethodComparison, Study

# Every method gives a constant column this very reason.
CONSTANT = "Constant: it has no two different values."

# A column's fate is one of these, or else its decision.
DRIVER, STAND_IN, LISTED, ACCOUNTED_FOR = "Driver", "Stand-in", "Short list", "Accounted for"
SELECTED, NOT_SELECTED, IS_CONSTANT = "Selected", "Not selected", "Constant"


def column_frame(study: Study) -> pd.DataFrame:
    """One row per column: the strongest first, and those set aside last."""
    aside = pd.Series(study.set_aside, dtype=str).rename_axis("column").to_frame("reason")
    frame = pd.concat(
        [study.selection.to_frame(), aside.assign(decision=SET_ASIDE, selected=False)]
    )
    reasons = frame.pop("reason")
    if study.shortlist is not None:
        frame.insert(3, "shortlist", frame.index.isin(listed_names(study)))
    if study.validation and study.validation.stability:
        chosen = study.validation.stability.frequencies
        tested = frame.index[~frame["decision"].isin([SET_ASIDE, COVARIATE])]
        frame["stability"] = pd.Series({name: chosen.get(name, 0.0) for name in tested})
    frame["fate"] = pd.Series(fates(study) | dict.fromkeys(study.set_aside, SET_ASIDE))
    if study.selection.drivers is not None:
        leads = {name: "; ".join(each) for name, each in leads_behind(study).items()}
        frame["driver"] = [leads.get(name, "") for name in frame.index]
    return frame.assign(reason=reasons).astype({"rank": "Int64"})


def listed_names(study: Study) -> list[str]:
    return [entry.name for entry in study.shortlist.entries] if study.shortlist else []


def fates(study: Study) -> dict[str, str]:
    """What became of each candidate, in a word. Where several words fit, the later rule wins."""
    selection, drivers = study.selection, study.selection.drivers
    plain = {CONFIRMED: SELECTED, REJECTED: NOT_SELECTED}
    found = dict(zip(selection.names, selection.decisions, strict=True))
    unusual = {name: decision for name, decision in found.items() if decision not in plain}
    for name, reason in zip(selection.names, selection.reasons, strict=True):
        found[name] = IS_CONSTANT if reason.endswith(CONSTANT) else plain.get(found[name], "")
    if drivers:
        found |= {name: ACCOUNTED_FOR for name, leads in drivers.accounted_for.items() if leads}
    found |= dict.fromkeys(listed_names(study), LISTED) | unusual
    for driver in drivers.sets if drivers else ():
        found |= dict.fromkeys(driver.columns, STAND_IN) | dict.fromkeys(driver.leading, DRIVER)
    return found


def leads_behind(study: Study) -> dict[str, tuple[str, ...]]:
    """For a column, the lead of its set, or the leads that account for it."""
    if (drivers := study.selection.drivers) is None:
        return {}
    members = {name: (driver.lead,) for driver in drivers.sets for name in driver.columns}
    return {**drivers.accounted_for, **members}


def target_frame(study: Study) -> pd.DataFrame:
    """With several targets, each column's fate for each, if it matters for any. Drivers first."""
    frame = pd.DataFrame({target: fates(own) for target, own in study.by_target.items()})
    own_choices = (name for own in study.by_target.values() for name in own.selection.selected)
    n_driven = frame.eq(DRIVER).sum(axis=1)
    names = dict.fromkeys([*study.selection.selected, *own_choices, *frame.index[n_driven > 0]])
    ordered = sorted((name for name in names if name in frame.index), key=lambda n: -n_driven[n])
    return frame.loc[ordered].fillna(SET_ASIDE).rename_axis("column")


def method_frame(contest: MethodComparison) -> pd.DataFrame:
    """One row per method: columns kept, score and its interval, stability and time."""
    rows = [
        {
            "method": entry.name,
            "n_selected": len(entry.selection.selected),
            "score": entry.validation.score,
            "low": entry.validation.interval[0],
            "high": entry.validation.interval[1],
            "stability": entry.validation.stability and entry.validation.stability.index,
            "seconds": entry.seconds,
            "guarantee": str(entry.selection.guarantee),
        }
        for entry in contest.contenders
    ]
    return pd.DataFrame(rows).astype({"stability": float}).set_index("method")


def agreement_frame(contest: MethodComparison) -> pd.DataFrame:
    """Which method kept which column, with the columns that most kept first."""
    selected = {entry.name: entry.selection.selected for entry in contest.contenders}
    votes = Counter(name for names in selected.values() for name in names)
    index = pd.Index([name for name, _ in votes.most_common()], name="column")
    return pd.DataFrame({method: index.isin(names) for method, names in selected.items()}, index)
