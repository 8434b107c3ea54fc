"""CSV and TSV files, gzipped or not, as numbered rows of text."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, TypeAlias

import chardetng_py
import pyarrow as pa
from pyarrow import csv as arrow_csv

from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.io import limits
from outshine.io.formats import check_delimited

Row: TypeAlias = tuple[int, list[str]]

BLOCK_SIZE = 2**18
SEPARATORS = "\t;,|"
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
        self._is_geo = next(self._blocks(self.encoding), "").lstrip("\ufeff").startswith("!")
        filled = islice(filter(bytes.strip, self._lines()), SAMPLE_LINES)
        first = [line.decode()[:SAMPLE_WIDTH].rstrip("\r\n") for line in filled]
        check_delimited(path.name, "\n".join(first))
        sample = "\n".join(line for line in first if not line.startswith(("# ", "##")))
        from clevercsv import Detector  # a sixth of a second, which other formats do without

        dialect = Detector().detect(sample, delimiters=_candidates(sample))
        self.separator: str = (dialect and dialect.delimiter) or ","
        self._spaced = self.separator == " " or f'{self.separator} "' in sample

    def __iter__(self) -> Iterator[Row]:
        return self.starting_at(1)

    def starting_at(self, first: int) -> Iterator[Row]:
        lines, again = tee(map(bytes.decode, self._lines(first)))
        reader, number = self._reader(lines), first
        try:
            for cells in reader:
                record = list(islice(again, reader.line_num + first - number))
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

    def regular_runs(self, first: int, width: int, height: int) -> Iterator[pa.Table]:
        """Parse runs of `height` lines in bulk, as long as each line is one row of this width.

        The last two runs are left, since padding and notes come at the end.
        """
        lines, names = self._lines(first), list(map(str, range(width)))
        runs = [list(islice(lines, height)) for _ in range(2)]
        while not self._spaced and (following := list(islice(lines, height))):
            run, *runs = *runs, following
            content = b"".join(run)
            try:
                table = arrow_csv.read_csv(
                    pa.BufferReader(content),
                    arrow_csv.ReadOptions(
                        use_threads=False, block_size=len(content) + 1, column_names=names
                    ),
                    arrow_csv.ParseOptions(delimiter=self.separator),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
            except pa.ArrowInvalid:
                return
            if len(table) != height or run[-1].count(b'"') % 2:
                return
            yield table

    def _reader(self, lines: Iterator[str], strict: bool = False) -> Any:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self._spaced, strict=strict
        )

    def _lines(self, first: int = 1) -> Iterator[bytes]:
        """Yield the lines as UTF-8, which is cheaper to cut up than text."""
        lines = chain.from_iterable(map(self._split, self._blocks(self.encoding)))
        return islice(lines, first - 1, None)

    def _split(self, block: str) -> list[bytes]:
        lines = block.replace("\0", "").replace("\ufeff", "").encode().splitlines(keepends=True)
        if max(map(len, lines), default=0) >= limits.MAX_LINE_CHARACTERS:
            raise InputError(
                f"{self.path.name} has a line of over {limits.MAX_LINE_CHARACTERS:,} characters, "
                "the limit."
            )
        return [b"\n" if line[:1] == b"!" else line for line in lines] if self._is_geo else lines

    def _blocks(self, encoding: str) -> Iterator[str]:
        """Yield the text in pieces that end where a line does."""
        name, size = self.path.name, 0
        try:
            with io.TextIOWrapper(self._open(), encoding, newline="") as file:
                while block := file.read(BLOCK_SIZE) + file.readline(limits.MAX_LINE_CHARACTERS):
                    size += len(block)
                    limits.check_bytes(f"{name}, unpacked,", size, limits.MAX_TEXT_BYTES)
                    yield block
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
        blocks = (
            block.encode("latin-1") for block in self._blocks("latin-1") if not block.isascii()
        )
        foreign = (
            line for block in blocks for line in block.splitlines(True) if not line.isascii()
        )
        sample = b"".join(islice(foreign, SAMPLE_LINES))
        if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        # Unprompted, the detector takes "µM" for Chinese. The Turkish code page that this domain
        # favours agrees with the Western one on all but a few Icelandic letters.
        guess = chardetng_py.detect(sample, allow_utf8=True, tld=b"tr")
        return _PYTHON_NAMES.get(guess, guess)


def _candidates(sample: str) -> str:
    """A separator is on every line of the table, the header too. Spaces are a last resort.

    Offered the others as well, CleverCSV cuts lineages at semicolons and names at spaces.
    """
    lines = re.sub(r'"[^"]*"', "", sample).split("\n")
    counts = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    most = max(counts.values())
    if 2 * most < len(lines) and all(" " in line for line in lines[:1] + lines[-2:]):
        return " "
    return "\t" if counts["\t"] == most else "".join(m for m in SEPARATORS if counts[m] == most)
