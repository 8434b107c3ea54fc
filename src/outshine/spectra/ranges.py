"""Channels as a spectroscopist names them: "930–948 nm", not ten columns."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.results.spectra import Band, Spectra
from outshine.spectra.recognition import split_name

# Neighbouring columns this many usual spacings apart have a region cut out between them.
GAP_SPACINGS = 5


def find_bands(spectra: Spectra | None, names: Collection[str]) -> list[Band]:
    """Join those of `names` that are neighbouring channels, in the table's order."""
    chosen, bands = set(names), []
    for spectrum in spectra.runs if spectra else ():
        for stretch in unbroken_stretches(spectrum.channels):
            channels = spectrum.channels[stretch]
            for span in true_runs(np.array([name in chosen for name in channels])):
                members = channels[span]
                bands.append(Band(range_label(members[0], members[-1]), members))
    return bands


def as_ranges(spectra: Spectra | None, names: Iterable[str]) -> list[str]:
    """Return `names` with each band of channels as one label, where its first name stood."""
    names = list(names)
    labels = {name: band.label for band in find_bands(spectra, names) for name in band.channels}
    return list(dict.fromkeys(labels.get(name, name) for name in names))


def range_label(first: str, last: str) -> str:
    """A unit that both ends share is said once."""
    if first == last:
        return first
    start, end = split_name(first), split_name(last)
    if start and end and start[::2] == end[::2] and not start[0]:
        return f"{start[1]}–{last}"
    return f"{first}–{last}"


def channel_axis(channels: Sequence[str]) -> tuple[Floats, str] | None:
    """The number in each name and the unit after it, if they rise or fall along the spectrum."""
    parts = [part for part in map(split_name, channels) if part]
    if len(parts) < len(channels):
        return None
    positions = np.array([float(number.replace(",", ".")) for _, number, _ in parts])
    steps = np.diff(positions)
    return (positions, parts[0][2].strip(" _")) if np.all(steps > 0) or np.all(steps < 0) else None


def unbroken_stretches(channels: Sequence[str]) -> list[slice]:
    """Divide a spectrum where the names show that a region was cut out, as water bands are."""
    axis, cuts = channel_axis(channels), []
    if axis and len(channels) > 1:
        spacings = np.abs(np.diff(axis[0]))
        cuts = (np.flatnonzero(spacings > GAP_SPACINGS * np.median(spacings)) + 1).tolist()
    return [slice(a, b) for a, b in zip([0, *cuts], [*cuts, len(channels)], strict=True)]


def true_runs(mask: Mask) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True)]
