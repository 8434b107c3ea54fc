"""Columns that a study computed, computed again for a new table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outshine.chem.descriptors import recompute
from outshine.chem.structures import read_compounds, readable
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.table import Column, Table
from outshine.io.cutting import ColumnExtract, MissingColumnsError
from outshine.io.rereading import ReadColumns, gap_flags, reread
from outshine.results.molecules import Molecules
from outshine.results.reading import Reading
from outshine.results.spectra import Spectra
from outshine.results.study import Study
from outshine.spectra.preprocessing import raw_channels, repeat_preprocessing


@dataclass(frozen=True)
class Derivation:
    """Descriptors come from SMILES, preprocessed channels from raw ones, and flags from gaps."""

    molecules: Molecules | None
    spectra: Spectra | None
    reading: Reading

    @classmethod
    def of(cls, study: Study, smiles: str | None = None) -> Self:
        """`smiles` is the new table's name for the column of structures."""
        molecules = study.molecules
        if smiles is not None:
            if molecules is None:
                raise InputError("This selection was not made from SMILES. Leave out --smiles.")
            molecules = replace(molecules, smiles_column=smiles)
        return cls(molecules, study.spectra, study.reading or Reading())

    def computed(self, names: Sequence[str]) -> list[str]:
        return [name for kind in self._split(names) for name in kind]

    def sources(self, names: Sequence[str]) -> list[str]:
        """Name the columns that a new table must have to give these."""
        descriptors, channels, flags = self._split(names)
        computed = {*descriptors, *channels, *flags}
        smiles = [self.molecules.smiles_column] if self.molecules and descriptors else []
        flagged = [self.reading.gap_flags[name] for name in flags]
        plain = [name for name in names if name not in computed]
        return list(dict.fromkeys([*smiles, *plain, *raw_channels(self.spectra, names), *flagged]))

    @contextmanager
    def explaining_sources(self) -> Iterator[None]:
        """Say why a table needs channels that were not selected."""
        try:
            yield
        except MissingColumnsError as error:
            if self.spectra is None or not raw_channels(self.spectra, error.names):
                raise
            raise InputError(
                f"{error} The selection was made with --spectra {self.spectra.steps}, which is "
                "repeated on the whole raw spectrum, so it needs every channel."
            ) from error

    def compute(self, cut: ColumnExtract, names: Sequence[str], n_jobs: int | None) -> ReadColumns:
        """Return those of `names` that are computed, from a table with their `sources`."""
        descriptors, channels, flags = self._split(names)
        raw = reread(
            cut, [Column(name) for name in raw_channels(self.spectra, channels)], self.reading
        )
        table = repeat_preprocessing(self.spectra, raw.table)
        table = table.take(columns=np.array([table.position[name] for name in channels], dtype=int))
        table = table.join(gap_flags(cut, flags, self.reading))
        reasons, findings = raw.reasons, list[Finding](raw.findings)
        if self.molecules and descriptors:
            structures = cut.text(column := self.molecules.smiles_column)
            lines = cut.lines.tolist() if cut.spelled else None
            values, noticed = recompute(
                self.molecules, structures, descriptors, lines=lines, n_jobs=n_jobs
            )
            table = table.join(Table.of(values.to_numpy(), [Column(name) for name in descriptors]))
            findings += noticed
            blank = np.flatnonzero(values.isna().all(axis=1))
            compounds = read_compounds(
                [structures[row] for row in blank], self.molecules.parameters["salts"]
            )
            reasons = reasons.copy()
            reasons[blank[~readable(compounds)]] = f"{column!r} holds no readable structure"
        return ReadColumns(table, reasons, raw.unseen, tuple(findings))

    def _split(self, names: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
        described = set(self.molecules.columns if self.molecules else ())
        preprocessed = set(raw_channels(self.spectra, names))
        return (
            [name for name in names if name in described],
            [name for name in names if name in preprocessed],
            [name for name in names if name in self.reading.gap_flags],
        )
