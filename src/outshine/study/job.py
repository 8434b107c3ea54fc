"""A job's tables, and what a reader needs in order to judge it and to run it again."""

import math
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from numbers import Integral, Real
from typing import Any

from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.core.seeds import as_generator
from outshine.core.version import __version__
from outshine.data.problem import Problem
from outshine.models.pipelines import packages_behind
from outshine.models.predictor import check_model
from outshine.models.sklearn_scorers import make_metric
from outshine.prepare.prepare import Prepared
from outshine.results.selection import Selection
from outshine.selectors.chain import Chain
from outshine.study.options import ScoreOptions
from outshine.validation.folds import ScoringPlan, locate_folds, plan_scoring
from outshine.validation.procedure import Procedure

PACKAGES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
# Time grows with the classes: a thousand take minutes on a small table.
MAX_CLASSES = 1_000
# These change nothing in the result.
UNRECORDED = ("n_jobs", "verbose")


@dataclass(frozen=True, eq=False)
class Job:
    """A checked table, and any second one to score on. `command` is only recorded."""

    prepared: Prepared
    held_out: Problem | None = None
    seed: int = 0
    n_jobs: int | None = None
    command: str | None = None

    def provenance(self, scoring: ScoreOptions, chains: Mapping[str, Chain]) -> dict[str, Any]:
        """A lone chain is named "". Parameters that were left at None are not listed."""
        prepared = self.prepared
        versions = {"outshine": __version__, "python": platform.python_version()}
        versions |= {package: version(package) for package in PACKAGES}
        if prepared.molecules is not None:
            versions["rdkit"] = prepared.molecules.rdkit_version
        parameters = {"method": chains[""].name} if "" in chains else {}
        for name, chain in chains.items():
            prefix = f"{name}: " if name else ""
            parameters |= {prefix + key: value for key, value in chain_parameters(chain).items()}
        steps = (link for chain in chains.values() for link in chain.links)
        for used in (
            scoring.model,
            *(value for step in steps for value in step.parameters.values()),
        ):
            versions |= packages_behind(used) if hasattr(used, "get_params") else {}
        recorded = {
            **parameters,
            **vars(scoring),
            "held_out": self.held_out and f"{self.held_out.table.n_rows:,} rows",
            "group": prepared.group_column,
            "time": prepared.time_column,
            "split": prepared.split and prepared.split.name,
        }
        return {
            "versions": versions,
            "seed": self.seed,
            "data_sha256": prepared.sha256,
            "source": prepared.source,
            "command": self.command,
            "parameters": {key: _plain(v) for key, v in recorded.items() if v is not None},
        }

    def findings(self, selections: Iterable[Selection]) -> tuple[Finding, ...]:
        """What was noticed about the table, the held-out table and the methods, each once."""
        second = self.held_out.dependence.findings if self.held_out else ()
        methods = (finding for selection in selections for finding in selection.findings)
        return tuple(dict.fromkeys([*self.prepared.findings, *second, *methods]))

    def procedure(self, chain: Chain, scoring: ScoreOptions, size: int | None = None) -> Procedure:
        target = self.prepared.problem.target
        if len(target.classes) > MAX_CLASSES:
            raise InputError(
                f"{target.name!r} has {len(target.classes):,} classes, and a job takes up to "
                f"{MAX_CLASSES:,}. Merge the rare ones, or give --task regression for a quantity."
            )
        model = "auto" if scoring.model is None else scoring.model
        check_model(model, self.prepared.problem)
        return Procedure(chain, self.prepared.forced, model, scoring.metric, size, self.seed)

    def plan(self, scoring: ScoreOptions) -> ScoringPlan:
        problem = self.prepared.problem
        metric = make_metric(scoring.metric, problem)
        cv = locate_folds(scoring.cv, self.prepared.origin)
        return plan_scoring(
            problem, metric, cv, self.held_out, as_generator(self.seed), self.prepared.split
        )


def chain_parameters(chain: Chain) -> dict[str, Any]:
    """Every step's parameters, under the names that set them: "correlation.threshold"."""
    return {
        f"{link.name}.{name}": value
        for link in chain.links
        for name, value in link.parameters.items()
        if name not in UNRECORDED and "__" not in name
    }


def _plain(value: Any) -> Any:
    if isinstance(value, str | bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    if hasattr(value, "get_params") or hasattr(value, "split"):
        return " ".join(repr(value).split())
    return getattr(value, "__name__", type(value).__name__)
