"""The spectra in a table, and how they were preprocessed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Spectrum:
    """An ordered run of columns, with each one's mean and deviation after any preprocessing."""

    channels: tuple[str, ...]
    mean: tuple[float, ...]
    deviation: tuple[float, ...]


@dataclass(frozen=True)
class Spectra:
    """`steps` is the option `spectra`, such as "snv+d1:15", or None for raw values."""

    runs: tuple[Spectrum, ...] = field(repr=False)
    steps: str | None = None


@dataclass(frozen=True)
class Band:
    """Neighbouring channels, and their name as a range, such as "930–948 nm"."""

    label: str
    channels: tuple[str, ...]
