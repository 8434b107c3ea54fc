"""What a reader needs in order to judge a job, and to run it again."""

import math
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from numbers import Integral, Real
from typing import Any

from outshine.core.findings import Finding
from outshine.core.version import __version__
from outshine.data.problem import Problem
from outshine.prepare.prepare import Prepared
from outshine.results.selection import Selection
from outshine.selectors.chain import Chain

PACKAGES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
# These change nothing in the result.
UNRECORDED = ("n_jobs", "verbose")


def provenance(
    prepared: Prepared, seed: int, command: str | None, parameters: Mapping[str, Any]
) -> dict[str, Any]:
    """Parameters that were left at None are not listed."""
    versions = {"outshine": __version__, "python": platform.python_version()}
    versions |= {package: version(package) for package in PACKAGES}
    if prepared.molecules is not None:
        versions["rdkit"] = prepared.molecules.rdkit_version
    parameters = {**parameters, "group": prepared.group_column, "time": prepared.time_column}
    return {
        "versions": versions,
        "seed": seed,
        "data_sha256": prepared.sha256,
        "source": prepared.source,
        "command": command,
        "parameters": {
            key: _plain(value) for key, value in parameters.items() if value is not None
        },
    }


def all_findings(
    prepared: Prepared, held_out: Problem | None, selections: Iterable[Selection]
) -> tuple[Finding, ...]:
    """What was noticed about the table, the held-out table and the methods, each once."""
    findings = [*prepared.findings, *(held_out.dependence.findings if held_out else ())]
    findings += [finding for selection in selections for finding in selection.findings]
    return tuple(dict.fromkeys(findings))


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
