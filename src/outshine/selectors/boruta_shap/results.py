"""What a fitted BorutaSHAP offers, under the names of the BorutaShap package."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, check_choice, listed
from outshine.core.spreadsheet import neutralised
from outshine.data.convert import as_table
from outshine.data.problem import Problem
from outshine.importance.rounds import Plan, shadowed_table, shuffler_for
from outshine.results.selection import (
    CONFIRMED,
    COVARIATE,
    REJECTED,
    TENTATIVE,
    UNPROVEN,
    Selection,
)
from outshine.selectors.base import Selector
from outshine.selectors.hit_counting import Tally, decide
from outshine.selectors.safeguards import redecided

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LABELS = ("Tentative", "Rejected", "Accepted", "Shadow")
SUMMARIES = ("max", "min", "mean", "median")


class BorutaSHAPResults(Selector):
    """Views of the Selection record and the trials. The table is kept for `Subset`."""

    _problem: Problem
    _X: Any
    _tally: Tally
    _test: Selection | None
    _shadow_seed: int

    @property
    def accepted(self) -> list[str]:
        """The kept candidates, Unproven ones too."""
        return self._decided(CONFIRMED)

    @property
    def rejected(self) -> list[str]:
        return self._decided(REJECTED)

    features_to_remove = rejected

    @property
    def tentative(self) -> list[str]:
        return self._decided(TENTATIVE)

    @property
    def all_columns(self) -> np.ndarray[Any, Any]:
        """The candidates: every column but the covariates."""
        is_candidate = self.decision_ != COVARIATE
        return np.array(self.selection_.names, dtype=object)[is_candidate]

    @property
    def hits(self) -> Indices:
        return self._trials().hits

    @property
    def history_shadow(self) -> Floats:
        """The importance of each column's shadow, `[trial, column]`; NaN once it is rejected."""
        tally = self._trials()
        history = tally.history.copy()
        for row, shadow in zip(history, tally.shadows, strict=True):
            np.place(row, ~np.isnan(row), shadow)
        return history

    @property
    def history_x(self) -> pd.DataFrame:
        """Each trial's importances, and then Max_Shadow, Min_Shadow, Mean_Shadow, Median_Shadow."""
        summary = self._trials().shadow_summary(*SUMMARIES)
        names = [*self.all_columns, *(f"{name.title()}_Shadow" for name in summary)]
        return pd.DataFrame(np.column_stack([self._tally.history, *summary.values()]), None, names)

    @property
    def X_boruta(self) -> pd.DataFrame:
        """The columns, and one draw of their shadows."""
        self._trials()
        names, prefix = set(self.all_columns), "shadow_"
        while any(prefix + name in names for name in names):
            prefix += "_"
        table, rng = self._problem.table, np.random.default_rng(self._shadow_seed)
        both = shadowed_table(table, shuffler_for(self._problem), Plan(shadows="separately"), rng)
        shadows = tuple(replace(column, name=prefix + column.name) for column in table.columns)
        return replace(both, columns=table.columns + shadows).to_pandas()

    def create_mapping_of_features_to_attribute(self, maps: Sequence[Any]) -> dict[str, Any]:
        """Label the columns of `history_x`; `maps` is for tentative, rejected, accepted, shadow."""
        return dict(zip(self.history_x.columns, self._labelled(maps), strict=True))

    def TentativeRoughFix(self) -> None:
        """Accept the tentative columns whose median beats the shadows', and reject the others.

        When calibrated, a column that fails the shadow test is rejected.
        """
        if tentative := self.tentative:
            tally, old, names = self._trials(), self.selection_, self.all_columns
            fixed = decide(old.method, self._problem, tally, self._test, rough_fix=True)
            places = {name: j for j, name in enumerate(old.names)}
            changes = [
                (places[names[j]], fixed.decisions[j], fixed.reasons[j], fixed.support[j])
                for j in np.flatnonzero(np.isin(names, tentative))
            ]
            self.selection_ = replace(redecided(old, changes), guarantee=fixed.guarantee)

    def Subset(self, tentative: bool = False) -> pd.DataFrame:
        """Return the accepted columns and any covariates, and if asked the tentative ones."""
        kept = np.flatnonzero(self.decision_ != REJECTED if tentative else self.support_)
        if isinstance(self._X, pd.DataFrame):
            return self._X.iloc[:, kept].copy()
        if self._X is None:
            table = self._problem.with_covariates_as_columns().table
        else:
            table = as_table(self._X)
        names = [self.selection_.names[j] for j in kept]
        return table.take(columns=np.array([table.position[n] for n in names], np.intp)).to_pandas()

    def results_to_csv(self, filename: str | os.PathLike[str] = "feature_importance") -> None:
        """Write each column's mean importance, deviation and decision to `filename` + ".csv"."""
        history = self.history_x
        results = pd.DataFrame(
            {
                "Features": history.columns.map(neutralised),
                "Average Feature Importance": history.mean().to_numpy(),
                "Standard Deviation Importance": history.std().to_numpy(),
                "Decision": self._labelled(LABELS),
            }
        )
        results = results.sort_values("Average Feature Importance", ascending=False, kind="stable")
        results.to_csv(os.fspath(filename).removesuffix(".csv") + ".csv", index=False)

    def plot(
        self,
        X_rotation: float = 90,
        X_size: float = 8,
        figsize: tuple[float, float] = (12, 8),
        y_scale: str = "log",
        which_features: str = "all",
        display: bool = True,
    ) -> "Axes":
        """Draw a box of importances for "all", "accepted", "tentative" or "rejected" columns."""
        from matplotlib import pyplot
        from matplotlib.figure import Figure

        from outshine.selectors.boruta_shap.box_plot import draw_boxes

        wanted = str(which_features).lower()
        check_choice("which_features", wanted, ("all", "accepted", "tentative", "rejected"))
        labels = np.array(self._labelled(LABELS))
        shown = np.isin(labels, LABELS if wanted == "all" else [wanted.title(), "Shadow"])
        make_figure = pyplot.figure if display else Figure
        ax = make_figure(figsize=figsize, layout="constrained").add_subplot()
        history = self.history_x.loc[:, shown]
        draw_boxes(ax, history, labels[shown].tolist(), X_rotation, X_size, y_scale)
        if display:
            pyplot.show()
        return ax

    def _summary(self) -> str:
        lists = {"accepted": self.accepted, "tentative": self.tentative, "rejected": self.rejected}
        return "\n".join(
            f"{len(names):,} {label}: {listed(names, 20) or 'none'}"
            for label, names in lists.items()
        )

    def _trials(self) -> Tally:
        check_is_fitted(self, "selection_")
        if hasattr(self, "by_target_"):
            raise InputError("Each target has trials of its own. Take one from by_target_.")
        return self._tally

    def _decisions(self) -> np.ndarray[Any, Any]:
        """Each candidate's decision, among the three that BorutaShap knows."""
        candidates = self.decision_[self.decision_ != COVARIATE]
        return np.where(candidates == UNPROVEN, CONFIRMED, candidates)

    def _decided(self, decision: str) -> list[str]:
        return self.all_columns[self._decisions() == decision].tolist()

    def _labelled(self, maps: Sequence[Any]) -> list[Any]:
        if len(maps) != len(LABELS):
            raise InputError(
                "maps needs four labels: for tentative, rejected, accepted and shadow."
            )
        by_decision = {TENTATIVE: maps[0], REJECTED: maps[1], CONFIRMED: maps[2]}
        return [by_decision[each] for each in self._decisions()] + [maps[3]] * len(SUMMARIES)
