"""CSV and TSV files, gzipped or not, as numbered rows of text."""

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import islice, tee
from pathlib import Path
from typing import Any, TypeAlias

import chardetng_py
import clevercsv

from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.io import limits
from outshine.io.formats import check_delimited

Row: TypeAlias = tuple[int, list[str]]

SEPARATORS = "\t;,| "
# The detectors are slow, so they see only so many lines, and so much of each.
SAMPLE_LINES = 60
SAMPLE_WIDTH = 1000
# On the web these names stand for the wider Windows code pages, but not in Python.
_PYTHON_NAMES = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}


class DelimitedFile:
    """A text file that is read anew on each iteration, so it is never whole in memory as cells."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        limits.check_file(path, limits.MAX_TEXT_BYTES)
        self.path = path
        self.encoding = encoding or self._guess_encoding()
        self.findings: list[Finding] = []
        if encoding is None and self.encoding.lower() not in ("utf-8", "utf-16"):
            message = (
                f"{path.name} is not UTF-8, and was read as {self.encoding}. If names or labels "
                "look garbled, name the encoding with --encoding, or save the file as UTF-8."
            )
            self.findings.append(Finding("encoding", None, message))
        # The lines of a GEO series matrix that start with "!" describe the study.
        self._comments = ("!",) if next(self._lines(), "").startswith("!") else ()
        lines = (line[:SAMPLE_WIDTH].rstrip("\r\n") for line in self._table_lines() if line.strip())
        first = list(islice(lines, SAMPLE_LINES))
        check_delimited(path.name, "\n".join(first))
        sample = "\n".join(line for line in first if not line.startswith(("# ", "##")))
        dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
        self.separator: str = (dialect and dialect.delimiter) or ","
        self._spaced = self.separator == " " or f'{self.separator} "' in sample

    def __iter__(self) -> Iterator[Row]:
        lines, again = tee(self._table_lines())
        reader, number = self._reader(lines), 1
        try:
            for cells in reader:
                record = list(islice(again, reader.line_num + 1 - number))
                if len(record) > 1:  # a quote left open swallows the rows after it
                    next(self._reader((f"{line.rstrip()}\n" for line in record), strict=True))
                if number > 1 or record[0].strip()[:-1] != "sep=":  # a hint for Excel
                    yield number, cells
                number += len(record)
        except csv.Error as error:
            raise InputError(
                f"Line {number} of {self.path.name} cannot be read: {error}. "
                'Look there for a quotation mark (") that is never closed.'
            ) from None

    def _reader(self, lines: Iterator[str], strict: bool = False) -> Any:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self._spaced, strict=strict
        )

    def _table_lines(self) -> Iterator[str]:
        return ("\n" if line.startswith(self._comments) else line for line in self._lines())

    def _lines(self, encoding: str | None = None) -> Iterator[str]:
        name, size = self.path.name, 0
        try:
            with io.TextIOWrapper(self._open(), encoding or self.encoding, newline="") as file:
                while line := file.readline(limits.MAX_LINE_CHARACTERS):
                    size += len(line)
                    limits.check_line(name, len(line), size)
                    yield line.removeprefix("\ufeff").replace("\0", "")
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} is damaged: {error}. Save or download it again.") from error
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{name} cannot be read as {self.encoding!r}: {error}. Name its encoding with "
                "--encoding, or save it as UTF-8 CSV, Excel or Parquet."
            ) from None

    def _open(self) -> Any:
        with self.path.open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
        return gzip.open(self.path) if packed else self.path.open("rb")

    def _guess_encoding(self) -> str:
        foreign = (line.encode("latin-1") for line in self._lines("latin-1") if not line.isascii())
        sample = b"".join(islice(foreign, SAMPLE_LINES))
        if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        # Unprompted, the detector takes "µM" for Chinese. The Turkish code page that this domain
        # favours agrees with the Western one on all but a few Icelandic letters.
        guess = chardetng_py.detect(sample, allow_utf8=True, tld=b"tr")
        return _PYTHON_NAMES.get(guess, guess)
