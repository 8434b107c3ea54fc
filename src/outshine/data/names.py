"""What a column's name says about it. A name only ever tips the balance; values decide."""

import re
from functools import lru_cache

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#|[^\W\d_]+")

_PERSON = (
    "borrower|client|customer|cust|donor|employee|individual|participant|patient|person|player"
    "|respondent|student|subject|user|volunteer"
)
# On their own, these may as well name a category or a count.
_THING = "account|animal|batch|compound|household|member|molecule|mouse|plate"
_ENTITY = f"{_PERSON}|{_THING}"
_RECORD = (
    "case|entry|invoice|item|loan|obs|observation|order|passenger|policy|rec|record|ref|row|run"
    "|sample|serial|specimen|ticket|transaction|visit"
)
_KEY = "id|no|nr|num|number|code|key|index|idx|#"

_NAMES_ENTITY = re.compile(rf"{_PERSON}|id (?:{_ENTITY})|(?:.* )?(?:{_ENTITY}) ?(?:{_KEY}|name)")
_NAMES_KEY = re.compile(
    r"(?:.* )?(?:id|uid|uuid|guid)|id \D.*|pid|cid|sid|identifier"
    rf"|(?:.* )?(?:{_ENTITY}|{_RECORD}) ?(?:{_KEY})"
)
_NAMES_COUNTER = re.compile(rf"{_KEY}|{_RECORD}|row ?names?|unnamed \d+|level 0")
_NAMES_QUANTITY = re.compile(
    r"\b(?:age|year|yr|month|week|day|hour|minute|second|time|dose|temp|temperature|conc"
    r"|concentration|pressure|depth|distance|length|height|weight|mass|size|count|rank|score|price"
    r"|speed|angle|wavelength|frequency|carbon|atom|atomic|cycle|epoch|percent|percentile)s?\b"
)


@lru_cache(maxsize=1)
def _spaced(name: str) -> str:
    """Spell `customerID`, `Customer Id` and `customer_id` alike."""
    return " ".join(_WORDS.findall(name)).lower()


def names_entity(name: str) -> bool:
    """Such as `patient` or `customer_id`: something that is measured more than once."""
    return bool(_NAMES_ENTITY.fullmatch(_spaced(name)))


def names_key(name: str) -> bool:
    """Such as `store_id` or `invoice_no`, but neither `Wiener index` nor `lipid`."""
    return bool(_NAMES_KEY.fullmatch(_spaced(name)))


def marks_key(name: str) -> bool:
    """An entity, a key, or the like of `batch` and `animal`, which may be an entity."""
    return names_entity(name) or names_key(name) or _spaced(name) in _THING.split("|")


def names_counter(name: str) -> bool:
    """Such as `index` or `sample`, which identify rows only if no value repeats."""
    return bool(_NAMES_COUNTER.fullmatch(_spaced(name)))


def names_quantity(name: str) -> bool:
    """Such as `age` or `dose_mg`, which are measurements even when they count up by one."""
    return bool(_NAMES_QUANTITY.search(_spaced(name)))
