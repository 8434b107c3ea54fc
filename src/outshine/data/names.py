"""What a column's name suggests. A name only breaks a tie that the values leave."""

import re

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_KEY = re.compile(
    r"(?:.* )?(?:id|uid|uuid|guid)|id \D.*|.* n[or]|[pcs]id|index|row|sample"
    r"|(?:patient|subject|participant|person|customer|client|user|donor)(?: ?(?:id|name|number))?"
)
_TIME = re.compile(r"\b(?:year|quarter|month|week|day|hour|minute|time\w*|date|period)s?\b|^t$")
_SWEEP = re.compile(r"\b(?:age|year|month|week|day|hour|time|dose|temp\w*|conc\w*|size|cycle)s?\b")


def spaced(name: str) -> str:
    """Spell `customerID`, `Customer Id` and `customer_id` alike."""
    return " ".join(_WORDS.findall(name)).lower()


def names_key(name: str) -> bool:
    """Such as `store_id`, `invoice_no` or `patient`, but neither `Wiener index` nor `lipid`."""
    return bool(_KEY.fullmatch(spaced(name)))


def names_sweep(name: str) -> bool:
    """Such as `day` or `dose_mg`, which are measurements even when they count up by one."""
    return bool(_SWEEP.search(spaced(name)))


def names_time(name: str) -> bool:
    """Such as `week` or `time_s`."""
    return bool(_TIME.search(spaced(name)))
