"""One level typed in several ways, such as "Active", "active" and "active."."""

import re
import unicodedata

import numpy as np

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


def _word(level: str) -> str:
    """Letter case has a meaning in formulas, genotypes and ratings (CO, Aa, AAA): keep theirs."""
    text = unicodedata.normalize("NFKC", level).removesuffix(".")
    word = text.lower()
    is_word = re.fullmatch(r"[^\W\d_]+([ -][^\W\d_]+)*", word) and (
        word == "no" or (len(set(word)) >= 3 and not re.fullmatch(r"((.)\2)+|[bcfhinops]+", word))
    )
    ordinary_case = text in (word, word.upper(), word.title(), word.capitalize())
    return word if is_word and ordinary_case else "=" + level
