"""Rows in time: what came before each, and the cycles that run through them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import gammaincc

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.dependence import RowDependence
from outshine.nulls.projection import Means

# Groups are series of their own if a typical row's group is seen at this many moments.
MIN_PANEL_LENGTH = 10
DAY = 86_400.0
YEAR = 365.2425 * DAY
# A peak of the spectrum is a cycle if noise would raise one as high in this share of series.
CYCLE_LEVEL = 0.02
MAX_MULTIPLE = 8
# No single peak, which may belong to another cycle, counts for more than this among harmonics.
MAX_HEIGHT = 7


@dataclass(frozen=True, eq=False)
class Series:
    """One series, or one for each group of a panel. The rows of one moment count as their mean.

    `steps` numbers the moments of one series after another; `start` is each step's first.
    `persistence` is the target's correlation with its last value, trend and cycles aside.
    """

    steps: Means
    start: Indices
    is_panel: bool
    persistence: float = 0.0

    @classmethod
    def of(cls, time: Indices, groups: Indices | None) -> "Series":
        if groups is not None:
            keys, step = np.unique(groups * (time.max() + 1) + time, return_inverse=True)
            owner = keys // (time.max() + 1)
            if np.median(np.bincount(owner)[groups]) >= MIN_PANEL_LENGTH:
                return cls(Means.by(step), np.searchsorted(owner, owner), True)
        return cls(Means.by(time), np.zeros(time.max() + 1, dtype=np.intp), False)

    @property
    def length(self) -> int:
        """The steps in a typical row's series."""
        return int(np.median(np.bincount(self.start)[self.start]))

    @property
    def has_past(self) -> Mask:
        return (np.arange(len(self.start)) > self.start)[self.steps.labels]

    def lagged(self, values: Floats, lag: int) -> Floats:
        """Each row's value `lag` steps before, or the earliest there is. First rows get gaps."""
        earlier = np.maximum(np.arange(len(self.start)) - lag, self.start)
        past = self.steps(values)[earlier[self.steps.labels]]
        past[~self.has_past] = np.nan
        return past

    def past_mean(self, values: Floats, n_steps: int) -> Floats:
        """The mean of the `n_steps` before each row, for values without gaps."""
        means, now = self.steps(values), np.arange(len(self.start))
        totals, first = np.cumsum(means, axis=0) - means, np.maximum(now - n_steps, self.start)
        counts = np.where(now > first, now - first, np.nan)
        return ((totals - totals[first]) / counts[:, None])[self.steps.labels]


def clock(dependence: RowDependence) -> Floats:
    """Each row's time in typical steps from the first. Very uneven times give way to ranks."""
    assert dependence.time is not None
    if dependence.moments is not None:
        distinct = np.unique(dependence.moments)
        gaps = np.diff(distinct)
        if len(gaps):
            usual = np.median(gaps)
            step = np.mean(gaps[gaps < 1.5 * usual])  # months differ in length
            if distinct[-1] - distinct[0] < 4 * len(distinct) * step:
                return (dependence.moments - distinct[0]) / step
    return dependence.time.astype(np.float64)


def calendar_labels(dependence: RowDependence) -> Iterator[Indices]:
    """Label the rows by weekday, hour, month, hour of the week and day of the month.

    Only cycles that the dates go through at least twice are given.
    """
    if dependence.moments is None or not dependence.dated:
        return
    seconds = dependence.moments
    days, hours = (seconds // DAY).astype(np.intp), (seconds // 3600).astype(np.intp)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    step, span = np.median(np.diff(np.unique(seconds))), np.ptp(seconds)
    for labels, period in (
        (days % 7, 7 * DAY),
        (hours % 24, DAY),
        (months.astype(np.intp) % 12, YEAR),
        (hours % 168, 7 * DAY),
        (days - months.astype("datetime64[D]").astype(np.intp), YEAR / 12),
    ):
        if 2 * step <= period <= (span + step) / 1.9:
            yield np.unique(labels, return_inverse=True)[1]


def wave(clock: Floats, period: float) -> Floats:
    angle = 2 * np.pi * clock / period
    # At two steps a turn the sine is rounding error, which standardising would blow up.
    return np.column_stack([np.cos(angle), np.sin(angle)]).round(9)


def strongest_cycle(clock: Floats, values: Floats, most: int) -> tuple[float, int] | None:
    """Return the period of the spectrum's clearest peak, and how many harmonics its shape needs.

    None if chance would raise such a peak. There are at most `most` harmonics.
    """
    place = np.rint(clock).astype(np.intp)
    series = np.bincount(place, values) / np.maximum(1, np.bincount(place))
    # A flat spectrum keeps slow wandering from leaking into the other frequencies.
    series = series[1:] - series[:-1] * (series[1:] @ series[:-1]) / (series @ series + 1e-300)
    n_steps = len(series)
    power = np.abs(np.fft.rfft(series, 2 * n_steps)) ** 2
    width = 2 * min(60, max(10, n_steps // 8)) + 1
    heights = power / (median_filter(power, 2 * width, mode="mirror") / np.log(2) + 1e-300)
    heights[:4] = 0  # under two turns is a trend
    peak = heights.argmax()
    # The median of few neighbours is itself uncertain, which fattens the tail.
    if heights[peak] < width / 2 * ((n_steps / 2 / CYCLE_LEVEL) ** (2 / width) - 1):
        return None
    frequencies = np.minimum(0.5, (peak + np.linspace(-1, 1, 33)) / (2 * n_steps))
    turn = -2j * np.pi * np.arange(n_steps)
    period = float(1 / max(frequencies, key=lambda f: abs(np.exp(turn * f) @ series)))

    # A cycle with a sharp edge has a peak at each harmonic, and this may be any of them.
    shapes = [(CYCLE_LEVEL / MAX_MULTIPLE, period, 1)]
    for multiple in range(1, MAX_MULTIPLE + 1):
        length = multiple * period
        if abs(length - round(length)) * n_steps / length < period / 4:  # never far out of step
            length = round(length)
        harmonics = np.arange(1, min(most, int(length / 2)) + 1)
        if len(harmonics) >= max(2, multiple) and length <= n_steps / 2:
            others = np.rint(2 * n_steps * harmonics[harmonics != multiple] / length).astype(
                np.intp
            )
            total = np.minimum(heights[others], MAX_HEIGHT).sum()
            shapes.append((gammaincc(len(others), total), length, len(harmonics)))
    return min(shapes)[1:]
