"""Feature selection with a real error rate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from outshine.core.version import __version__

if TYPE_CHECKING:
    from outshine.api import Comparison, Result, check, compare, load, select
    from outshine.chem.descriptors import SmilesDescriptors
    from outshine.core.errors import InputError
    from outshine.io.tables import read_table
    from outshine.report import plots
    from outshine.results.selection import Selection
    from outshine.selectors.adjusted import AdjustedImportanceSelector
    from outshine.selectors.boruta import BorutaSelector
    from outshine.selectors.boruta_shap.selector import BorutaSHAP
    from outshine.selectors.correlation import CorrelationFilter
    from outshine.selectors.mutual_information import MutualInformationSelector
    from outshine.selectors.penalized import ElasticNetSelector, LassoSelector
    from outshine.selectors.rfe import RFESelector
    from outshine.selectors.shadow import ShadowSelector
    from outshine.selectors.shortlist import ShortlistSelector
    from outshine.selectors.stability import StabilitySelector
    from outshine.selectors.univariate import UnivariateFDRSelector
    from outshine.selectors.variance import VarianceFilter
    from outshine.selectors.vip import VIPSelector

__all__ = [
    "AdjustedImportanceSelector",
    "BorutaSHAP",
    "BorutaSelector",
    "Comparison",
    "CorrelationFilter",
    "ElasticNetSelector",
    "InputError",
    "LassoSelector",
    "MutualInformationSelector",
    "RFESelector",
    "Result",
    "Selection",
    "ShadowSelector",
    "ShortlistSelector",
    "SmilesDescriptors",
    "StabilitySelector",
    "UnivariateFDRSelector",
    "VIPSelector",
    "VarianceFilter",
    "__version__",
    "check",
    "compare",
    "load",
    "plots",
    "read_table",
    "select",
]

# Names load on first use, so that `outshine --help` waits for neither scikit-learn nor Numba.
_HOMES = {
    "AdjustedImportanceSelector": "selectors.adjusted",
    "BorutaSHAP": "selectors.boruta_shap.selector",
    "BorutaSelector": "selectors.boruta",
    "Comparison": "api",
    "CorrelationFilter": "selectors.correlation",
    "ElasticNetSelector": "selectors.penalized",
    "InputError": "core.errors",
    "LassoSelector": "selectors.penalized",
    "MutualInformationSelector": "selectors.mutual_information",
    "RFESelector": "selectors.rfe",
    "Result": "api",
    "Selection": "results.selection",
    "ShadowSelector": "selectors.shadow",
    "ShortlistSelector": "selectors.shortlist",
    "SmilesDescriptors": "chem.descriptors",
    "StabilitySelector": "selectors.stability",
    "UnivariateFDRSelector": "selectors.univariate",
    "VIPSelector": "selectors.vip",
    "VarianceFilter": "selectors.variance",
    "check": "api",
    "compare": "api",
    "load": "api",
    "read_table": "io.tables",
    "select": "api",
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("outshine.report.plots")
    if name in _HOMES:
        return getattr(import_module(f"outshine.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'outshine' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
