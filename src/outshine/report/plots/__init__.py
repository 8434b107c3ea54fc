"""Plots of a result. Each takes an optional `ax`, returns the axes, and never fits anything.

A source is a fitted selector, a `Selection`, or what `select`, `load` or `compare` returned.
A plot that does not suit its source raises `InputError`.
"""

from outshine.report.plots.effects import effect, targets
from outshine.report.plots.evidence import importances, negative_rates, ranking
from outshine.report.plots.jobs import agreement, funnel, list_size, randomisation, scores
from outshine.report.plots.methods import bootstrap, history, kept_by_level, vip_spectrum
from outshine.report.plots.predictions import calibration, predictions
from outshine.report.plots.spectra import spectrum

__all__ = [
    "agreement",
    "bootstrap",
    "calibration",
    "effect",
    "funnel",
    "history",
    "importances",
    "kept_by_level",
    "list_size",
    "negative_rates",
    "predictions",
    "randomisation",
    "ranking",
    "scores",
    "spectrum",
    "targets",
    "vip_spectrum",
]
