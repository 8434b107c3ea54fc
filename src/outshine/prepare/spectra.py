"""A table's spectra: finding them, preprocessing them on request, and saying so."""

from collections.abc import Collection, Sequence

import numpy as np

from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.table import Table
from outshine.results.spectra import Spectra, Spectrum
from outshine.spectra.preprocessing import parse_steps, preprocess
from outshine.spectra.ranges import range_label
from outshine.spectra.recognition import MIN_CHANNELS, find_spectra, presumed_spectra


def read_spectra(
    table: Table, steps: str | None, ignored: Collection[str] = ()
) -> tuple[Table, Spectra | None, list[Finding]]:
    """Return the table with `steps` applied to its spectra, their record, and a finding on each.

    The columns in `ignored`, such as dropped ones and covariates, are part of no spectrum.
    """
    parsed, ignored = parse_steps(steps), set(ignored)
    offered = table.take(columns=np.array([name not in ignored for name in table.names], bool))
    runs = [offered.names[run] for run in (presumed_spectra if parsed else find_spectra)(offered)]
    if parsed and not runs:
        raise InputError(
            f"--spectra {steps} found no spectrum: no {MIN_CHANNELS} or more neighbouring columns "
            "of numbers are almost equal, or numbered alike. Put the channels side by side in "
            "their order, add --transpose if they are in rows, or leave out --spectra."
        )
    if not runs:
        return table, None, []
    advice = "--method intervals looks for the few bands that predict."
    if parsed:
        advice = f"They were treated with {', then '.join(map(str, parsed))}."
        for channels in runs:
            table = preprocess(table, channels, steps)
    findings = [
        Finding(
            "spectrum",
            None,
            f"The {len(channels):,} columns {range_label(channels[0], channels[-1])!r} are read as "
            f"a spectrum, so their selection is given as ranges. {advice}",
        )
        for channels in runs
    ]
    spectra = Spectra(tuple(_summarise(table, run) for run in runs), steps if parsed else None)
    return table, spectra, findings


def _summarise(table: Table, channels: Sequence[str]) -> Spectrum:
    means, deviations = [], []
    for _, block in table.take(columns=np.array([table.position[c] for c in channels])).blocks():
        known = np.ma.masked_invalid(block)
        means += known.mean(axis=0).filled(np.nan).tolist()
        deviations += known.std(axis=0).filled(np.nan).tolist()
    return Spectrum(tuple(channels), tuple(means), tuple(deviations))
