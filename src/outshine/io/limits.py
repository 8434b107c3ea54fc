"""How large an input may be. docs/files.md states the same figures."""

import os
from pathlib import Path

from outshine.core.errors import InputError

GB = 10**9
MAX_TEXT_BYTES = 2 * GB
MAX_WORKBOOK_BYTES = GB
MAX_PARQUET_BYTES = 100 * GB
MAX_STORED_BYTES = GB
MAX_LINE_CHARACTERS = 20_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 500_000
MAX_TEXT_CELLS = 250_000_000
MAX_WORKBOOK_CELLS = 30_000_000
MAX_PARQUET_CELLS = 5_000_000_000
MAX_STORED_ARRAY = 100_000_000


def check_file(path: Path, max_bytes: int) -> None:
    if not os.path.exists(path):
        raise InputError(f"There is no file {path}. Check the name and the folder.")
    if not path.is_file():
        raise InputError(f"{path} is a folder, a pipe or a device. Give the name of a saved file.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} may not be read. Check its permissions.")
    check_bytes(path.name, path.stat().st_size, max_bytes)


def check_bytes(name: str, n_bytes: int, max_bytes: int) -> None:
    if n_bytes > max_bytes:
        raise InputError(
            f"{name} holds more than {max_bytes / GB:g} GB, the limit for its format. "
            "Use a part of it; for tables, Parquet has the highest limits."
        )


def check_shape(name: str, n_rows: int, n_columns: int, max_cells: int) -> None:
    for count, limit, what in (
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows, MAX_ROWS, "rows"),
        (n_rows * n_columns, max_cells, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{name} has more than {limit:,} {what}, the limit for its format. "
                "Use a part of it; Parquet has the highest limits."
            )
