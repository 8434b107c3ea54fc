"""Whole jobs in one call, and the results that they return."""

from outshine.api.jobs import check, compare, select
from outshine.api.results import Checkup, Comparison, Result, load
from outshine.api.reuse import SelectedColumns

__all__ = [
    "Checkup",
    "Comparison",
    "Result",
    "SelectedColumns",
    "check",
    "compare",
    "load",
    "select",
]
