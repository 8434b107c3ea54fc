"""One level typed in several ways, such as "Active", "active" and "active."."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from outshine.core.arrays import Floats
from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.data.table import Column

MAX_LEVELS = 50


def merge_spellings(column: Column, codes: Floats) -> tuple[Column, Floats, list[Finding]]:
    """Give each word its commonest spelling, in a column of a few words."""
    levels = column.levels
    words = [_word(level) for level in levels] if len(levels) <= MAX_LEVELS else levels
    if len(set(words)) == len(levels):
        return column, codes, []
    old = np.nan_to_num(codes, nan=-1).astype(np.intp)
    usual = {words[k]: levels[k] for k in np.argsort(np.bincount(old[old >= 0]), kind="stable")}
    usual = {
        word: s[:-1] if s.endswith(".") and s[:-1] in levels else s for word, s in usual.items()
    }
    kept = sorted(usual.values())
    merged = np.array([*(kept.index(usual[word]) for word in words), np.nan])[old]
    rare = [k for k, level in enumerate(levels) if level not in kept]
    message = (
        f"In {column.name!r}, {listed(levels[k] for k in rare)} was read as "
        f"{listed(usual[words[k]] for k in rare)}. To keep them apart, name the column with "
        "--categorical."
    )
    finding = Finding("spellings", column.name, message)
    return Column(column.name, "category", tuple(kept)), merged, [finding]


def level_codes(cells: pa.Array, levels: Sequence[str]) -> Floats:
    """Return each cell's place in `levels`, allowing for another spelling, or else NaN."""
    exact = {level: code for code, level in enumerate(levels)}
    keys = [_key(level) for level in levels]
    times = Counter(keys)
    loose = {key: code for code, key in enumerate(keys) if times[key] == 1}
    distinct = cells.dictionary_encode()
    codes = [exact.get(text, loose.get(_key(text))) for text in distinct.dictionary.to_pylist()]
    found = pa.array(codes, pa.float64()).take(distinct.indices)
    return found.to_numpy(zero_copy_only=False, writable=True)


def _key(level: str) -> str:
    """A spreadsheet makes 7 of the code 007, and one gap makes pandas spell it 7.0."""
    whole = re.fullmatch(r"0*(\d+)(\.0)?", level)
    return whole[1] if whole else _word(level)


def _word(level: str) -> str:
    """Letter case has a meaning in formulas, genotypes and ratings (CO, Aa, AAA): keep theirs."""
    text = unicodedata.normalize("NFKC", level).removesuffix(".")
    word = text.lower()
    is_word = re.fullmatch(r"[^\W\d_]+([ -][^\W\d_]+)*", word) and (
        word == "no" or (len(set(word)) >= 3 and not re.fullmatch(r"((.)\2)+|[bcfhinops]+", word))
    )
    ordinary_case = text in (word, word.upper(), word.title(), word.capitalize())
    return word if is_word and ordinary_case else "=" + (level.removesuffix(".") or level)
