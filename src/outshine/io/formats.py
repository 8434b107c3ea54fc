"""Which format a file is in. The first bytes decide, as exports are often misnamed."""

import re
from pathlib import Path
from typing import Literal

from outshine.core.errors import InputError
from outshine.io import limits

_OTHER_FORMATS = {
    "a web page or XML": r"(?i)\s*<(!doctype|\?xml|html|head|body|meta|style|div|table)\b",
    "JSON": r'\s*((\[\s*)?\{\s*"|\[\s*\[)',
    "Weka's ARFF": r"(?i)(\s*%.*\n)*\s*@relation\s",
    "binary data": r"(?s)(.{0,200}?[\x01-\x08\x0e-\x19]){5}",
}


def file_format(path: Path, sheet: str | int | None) -> Literal["parquet", "workbook", "text"]:
    start = b"PAR1\x15"
    if not parquet_parts(path):
        limits.check_file(path, limits.MAX_PARQUET_BYTES)
        with path.open("rb") as file:
            start = file.read(5)
    if start[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return "workbook"
    if sheet is not None:
        raise InputError(f"{path.name} is not a workbook, so it has no sheet {sheet!r}. Name none.")
    is_parquet = start == b"PAR1\x15" or path.suffix.lower() in (".parquet", ".pq")
    return "parquet" if is_parquet else "text"


def parquet_parts(folder: Path) -> list[Path]:
    """Return the parts of one table, if this is a folder such as Spark or Dask writes."""
    if not folder.is_dir():
        return []
    parts = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_")):
            continue
        inner = parquet_parts(path) if "=" in path.name else []
        if not inner and not (path.is_file() and path.suffix.lower() in (".parquet", ".pq")):
            return []
        parts += inner or [path]
    return parts


def check_delimited(name: str, start: str) -> None:
    """Refuse text that is in some other format, by that format's name."""
    for description, pattern in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise InputError(
                f"{name} is {description}, not CSV, TSV, Excel or Parquet. Save it as one of "
                "them, or load it with pandas and pass the data frame."
            )
