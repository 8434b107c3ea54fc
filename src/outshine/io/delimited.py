"""CSV and TSV files, gzipped or not, as numbered rows of text."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from charset_normalizer import from_bytes

from outshine.core.errors import InputError
from outshine.io import limits

Row: TypeAlias = tuple[int, list[str]]

# In order of preference: a table holds too little prose to tell similar code pages apart.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"]
# Decimal commas can make a comma fit as well as the true separator, so it comes late.
SEPARATORS = "\t;,|"
SAMPLE_LINES = 60
SAMPLE_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Delimited:
    """A text file that is read anew on each iteration, so it is never whole in memory as cells."""

    path: Path
    encoding: str
    separator: str = ","

    def __iter__(self) -> Iterator[Row]:
        lines, number = self.lines(), 1
        for line in lines:
            record = [line]
            if '"' in line:
                yield number, self._quoted(record, lines, number)
            elif number > 1 or not re.fullmatch(r"sep=.\s*", line):  # a hint for Excel
                yield number, line.rstrip("\r\n").split(self.separator)
            number += len(record)

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(_open(self.path), self.encoding, newline="") as file:
            while line := file.readline(limits.MAX_LINE_CHARACTERS):
                if len(line) == limits.MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self.path.name} has a line of over {len(line):,} characters, the limit."
                    )
                yield line.removeprefix("\ufeff").replace("\0", "")

    def _quoted(self, record: list[str], lines: Iterator[str], number: int) -> list[str]:
        """Read the row that starts in `record`, adding any further lines that it runs over."""

        def feed() -> Iterator[str]:
            yield record[0]
            for line in lines:
                record.append(line)
                yield line

        read = partial(csv.reader, delimiter=self.separator, skipinitialspace=' "' in record[0])
        try:
            cells = next(read(feed()))
            if len(record) > 1:  # a quote left open swallows the rows after it
                next(read((f"{line.rstrip()}\n" for line in record), strict=True))
        except csv.Error as error:
            raise InputError(
                f"Line {number} of {self.path.name} cannot be read: {error}. "
                'Look there for a quotation mark (") that is never closed.'
            ) from None
        return cells


def open_delimited(path: Path, encoding: str | None) -> Delimited:
    limits.check_file(path, limits.MAX_TEXT_BYTES)
    try:
        with _open(path) as file:
            while file.read(2**24):  # measures a gzipped file without keeping it
                limits.check_bytes(f"{path.name}, unpacked,", file.tell(), limits.MAX_TEXT_BYTES)
            file.seek(0)
            file_text = Delimited(path, _encoding(path.name, file.read(), encoding))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is damaged: {error}. Save or download it again.") from error
    sample: list[str] = []
    for line in islice(file_text.lines(), SAMPLE_LINES):
        sample.append(line)
        if len(sample) >= 5 and sum(map(len, sample)) > SAMPLE_CHARACTERS:
            break
    return replace(file_text, separator=max(SEPARATORS, key=lambda mark: _fit(sample, mark)))


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


def _encoding(name: str, content: bytes, asked: str | None) -> str:
    if asked is not None:
        try:
            content.decode(asked)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{name} cannot be read as {asked!r}: {error}.") from None
        return asked
    fitting = {
        encoding: (encoding != "utf_8", match.chaos > 0, ENCODINGS.index(encoding))
        for match in from_bytes(content, cp_isolation=ENCODINGS, threshold=10)
        for encoding in match.could_be_from_charset
    }
    if not fitting:
        raise InputError(f"{name} is not CSV, TSV, Excel or Parquet. Save it as one of them.")
    return min(fitting, key=fitting.__getitem__)


def _fit(sample: list[str], separator: str) -> tuple[int, int]:
    """Count the lines cut into the same number of cells (two or more), then the quotes used up."""
    widths: Counter[int] = Counter()
    quotes_left = 0
    with suppress(csv.Error):  # reading the rows reports it, with the line
        for cells in csv.reader(sample, delimiter=separator, skipinitialspace=True):
            widths[len(cells)] += len(cells) > 1
            quotes_left += "".join(cells).count('"')
    return max(widths.values(), default=0), -quotes_left
