"""Plots of a result. Each takes an optional `ax`, returns the axes, and never fits anything."""

from outshine.report.plots import *  # noqa: F403
from outshine.report.plots import __all__ as __all__
