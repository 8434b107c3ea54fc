"""Results as data frames. The terminal, the CSV files and the page all show these."""

from collections import Counter

import pandas as pd

from outshine.results.selection import SET_ASIDE
from outshine.results.study import MethodComparison, Study

# Every method gives a constant column this very reason.
CONSTANT = "Constant: it has no two different values."


def column_frame(study: Study) -> pd.DataFrame:
    """One row per column: the strongest first, and those set aside last."""
    aside = pd.Series(study.set_aside, dtype=str).rename_axis("column").to_frame("reason")
    frame = pd.concat(
        [study.selection.to_frame(), aside.assign(decision=SET_ASIDE, selected=False)]
    )
    if study.shortlist is not None:
        on_list = [entry.name for entry in study.shortlist.entries]
        frame.insert(3, "shortlist", frame.index.isin(on_list))
    if study.validation and study.validation.stability:
        chosen = study.validation.stability.frequencies
        shares = {name: chosen.get(name, 0.0) for name in study.selection.names}
        frame.insert(frame.shape[1] - 1, "stability", pd.Series(shares))
    return frame.astype({"rank": "Int64"})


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
