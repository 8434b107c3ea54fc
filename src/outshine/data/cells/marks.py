"""Numbers whose decimal or thousands marks were probably taken for the other kind."""

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.data.table import Table

SAMPLE_ROWS = 1000
# A column splits in two if its whole numbers are at least this many times its other values.
MIN_RATIO = 10


def check_marks(table: Table, numeric: Mask) -> list[Finding]:
    """Both mistakes put part of a column out by a factor of 1,000, the part that is whole."""
    sample = table.take(np.arange(min(table.n_rows, SAMPLE_ROWS)), numeric)
    lost, grouped = {}, {}
    for span, block in sample.blocks():
        sizes = np.where(np.isinf(block), np.nan, np.abs(block))
        is_fraction = sizes > np.floor(sizes)
        largest = np.max(sizes, axis=0, where=is_fraction, initial=0)
        least = np.min(sizes, axis=0, where=is_fraction, initial=np.inf)
        n_whole = np.sum((sizes > MIN_RATIO * least) & ~is_fraction, axis=0)
        for j in np.flatnonzero((n_whole > 0) & (largest < 1000)):
            name, values = sample.names[span.start + j], sizes[np.isfinite(sizes[:, j]), j]
            if example := _lost_mark(values):
                lost[name] = example
            elif example := _thousands_point(values):
                grouped[name] = example
    findings = []
    if lost:
        name, (whole, fraction) = next(iter(lost.items()))
        message = (
            f"Decimal marks seem lost in {listed(lost, 3)}: {name!r} holds {whole:.0f} beside "
            f"{fraction:g}, as when a spreadsheet of another locale takes {whole / 1000:.3f} for "
            "thousands. The numbers were read as written. Export the table again from its source."
        )
        findings.append(Finding("lost-decimals", None, message, in_verdict=True))
    if grouped:
        name, (whole, fraction) = next(iter(grouped.items()))
        message = (
            f"The points in {listed(grouped, 3)} may mark thousands: {name!r} holds {fraction:.3f} "
            f"beside {whole:.0f}. They were read as decimal points; if that is "
            f"{1000 * fraction:.0f}, use --decimal ,"
        )
        findings.append(Finding("decimal-mark", None, message))
    return findings


def _lost_mark(sizes: Floats) -> tuple[float, float] | None:
    """1739 beside 1.65: nothing lies between, and a thousandth of the large fits the small."""
    small, large = sizes[sizes < 1000], np.unique(sizes[sizes >= 1000])
    if len(large) < 2 or large[0] < MIN_RATIO * small.max():
        return None
    largest = small[small % 1 > 0].max()
    if small.max() > 2 * largest:
        return None  # rounded to a few figures, so that the large are whole
    fits = small.min() / 2 <= np.median(large) / 1000 <= 2 * small.max()
    return (large[0], largest) if fits else None


def _thousands_point(sizes: Floats) -> tuple[float, float] | None:
    """1.234 beside 950: the small values have three decimals, and the large ones none."""
    fractions, whole = sizes[sizes % 1 > 0], sizes[sizes % 1 == 0]
    if (
        fractions.min() < 1
        or whole.max() >= 1000
        or not np.array_equal(fractions, fractions.round(3))
    ):
        return None
    needs_three = np.mean(fractions != fractions.round(2)) >= 0.5
    is_split = np.median(whole) > MIN_RATIO * np.median(fractions)
    return (whole.max(), fractions[0]) if needs_three and is_split else None
