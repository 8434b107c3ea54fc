"""Scatter correction, smoothing and derivatives.

Each row is treated on its own, so nothing leaks between folds and there is nothing to fit.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.errors import InputError, listed
from outshine.data.table import BLOCK_CELLS, Table
from outshine.results.spectra import Spectra
from outshine.spectra.ranges import range_label, unbroken_stretches

DERIVATIVES = {"smooth": 0, "d1": 1, "d2": 2}
DEFAULT_WINDOW = 11
POLYNOMIAL_DEGREE = 2
MAX_CELLS = 5 * 10**8


@dataclass(frozen=True)
class StandardNormalVariate:
    def __str__(self) -> str:
        return "the standard normal variate (SNV)"

    def apply(self, values: Floats, channels: Sequence[str]) -> Floats:
        deviations = values.std(axis=1, ddof=1, keepdims=True)
        deviations[np.ptp(values, axis=1) == 0] = np.nan  # a flat row is a failed measurement
        return (values - values.mean(axis=1, keepdims=True)) / deviations


@dataclass(frozen=True)
class SavitzkyGolay:
    derivative: int
    window: int

    def __str__(self) -> str:
        what = ("smoothing", "first derivative", "second derivative")[self.derivative]
        shape = f"{self.window} channels, polynomial of degree {POLYNOMIAL_DEGREE}"
        return f"Savitzky–Golay {what} ({shape})"

    def apply(self, values: Floats, channels: Sequence[str]) -> Floats:
        from scipy.signal import savgol_filter  # slow to import

        filtered = np.full_like(values, np.nan)
        for stretch in unbroken_stretches(channels):
            if len(names := channels[stretch]) < self.window:
                raise InputError(
                    f"A window of {self.window} channels is wider than the {len(names)} in "
                    f"{range_label(names[0], names[-1])!r}. Give a smaller one, as in "
                    "--spectra d1:5, or leave those channels out with --drop."
                )
            whole = ~np.isnan(values[:, stretch]).any(axis=1)
            if whole.any():
                filtered[whole, stretch] = savgol_filter(
                    values[whole, stretch], self.window, POLYNOMIAL_DEGREE, self.derivative
                )
        return filtered


def parse_steps(text: object) -> list[StandardNormalVariate | SavitzkyGolay]:
    """Read an option such as "snv" or "snv+d1:15". None and "none" give no steps."""
    steps: list[StandardNormalVariate | SavitzkyGolay] = []
    for word in [] if text in (None, "none") else re.split(r"[+,]", str(text).lower()):
        match = re.fullmatch(r"(snv)|(smooth|d1|d2)(?::(\d{1,6}))?", word.strip())
        if not match:
            raise InputError(
                "spectra must be 'snv', 'smooth', 'd1' or 'd2', or several joined by '+'. A window "
                f"may follow the last three, as in 'snv+d1:15'. Got {text!r}."
            )
        window = int(match[3] or DEFAULT_WINDOW)
        if window % 2 == 0 or window <= POLYNOMIAL_DEGREE:
            raise InputError(f"The window in spectra={text!r} must be odd and at least 3.")
        steps.append(
            StandardNormalVariate() if match[1] else SavitzkyGolay(DERIVATIVES[match[2]], window)
        )
    return steps


def raw_channels(spectra: Spectra | None, names: Collection[str]) -> list[str]:
    """The channels that a new table must hold so that `names` can be preprocessed again.

    That is the whole of each spectrum with a channel among `names`, and none without steps.
    """
    if spectra is None or spectra.steps is None:
        return []
    touched = [run for run in spectra.runs if not set(run.channels).isdisjoint(names)]
    return [name for run in touched for name in run.channels]


def repeat_preprocessing(spectra: Spectra | None, table: Table) -> Table:
    """Return the table with the stored steps applied to each spectrum that it has channels of.

    Names and order stay as they were.
    """
    for run in spectra.runs if spectra and spectra.steps else ():
        if spectra and any(name in table.position for name in run.channels):
            table = preprocess(table, run.channels, spectra.steps)
    return table


def preprocess(table: Table, channels: Sequence[str], steps: str | None) -> Table:
    """Return the table with `steps` applied to one spectrum. A gap stays a gap."""
    if missing := [name for name in channels if name not in table.position]:
        raise InputError(
            f"--spectra {steps} needs every raw channel of "
            f"{range_label(channels[0], channels[-1])!r}, and the table lacks {listed(missing)}."
        )
    own = np.array([table.position[name] for name in channels])
    raw = table.take(columns=own)
    if texts := [column.name for column in raw.columns if column.kind != "number"]:
        raise InputError(f"Channels must hold numbers, unlike {listed(texts)}. Mend those cells.")
    if raw.n_rows * raw.n_columns > MAX_CELLS:
        raise InputError(
            f"--spectra holds the spectra in memory, up to {MAX_CELLS:,} cells; these have "
            f"{raw.n_rows:,} × {raw.n_columns:,}. Use fewer rows, or preprocess them beforehand."
        )
    values, height = raw.read(), max(1, BLOCK_CELLS // raw.n_columns)
    for start in range(0, raw.n_rows, height):
        block = values[start : start + height]
        gaps = ~np.isfinite(block)
        treated = _bridged(block)
        for step in parse_steps(steps):
            treated = step.apply(treated, channels)
        block[:] = np.where(gaps, np.nan, treated)
    order = np.arange(table.n_columns)
    order[own] = table.n_columns + np.arange(len(own))
    return table.join(Table.of(values, raw.columns)).take(columns=order)


def _bridged(values: Floats) -> Floats:
    """A copy with straight lines across gaps, so that one dead pixel does not void its row."""
    bridged, known = np.array(values, order="C"), np.isfinite(values)
    places = np.arange(values.shape[1])
    for row in np.flatnonzero(~known.all(axis=1)):
        has = known[row]
        bridged[row] = np.interp(places, places[has], values[row, has]) if has.any() else np.nan
    return bridged
