"""The one wording of each kind of guarantee, for the verdict, the page, the plots and a paper."""

from typing import NamedTuple

from outshine.report.labels import percent
from outshine.results.guarantee import Guarantee


class Promise(NamedTuple):
    """A guarantee in words: what is bounded, by how much, and what that means."""

    name: str
    level: str
    meaning: str


_AVERAGE = "an average over studies; this one may have more or fewer"
_KINDS = {
    "fdr": ("false discovery rate", f"That is an expected share, {_AVERAGE}."),
    "fwer": (
        "family-wise error rate",
        "At most that share of selections made this way contain any false column at all.",
    ),
    "pfer": ("expected number of false columns", f"That is {_AVERAGE}."),
}


def promise(guarantee: Guarantee) -> Promise | None:
    """None for a heuristic, which promises nothing."""
    if guarantee.kind == "heuristic" or guarantee.level is None:
        return None
    name, meaning = _KINDS[guarantee.kind]
    is_count = guarantee.kind == "pfer"
    return Promise(
        name, f"{guarantee.level:.3g}" if is_count else percent(guarantee.level), meaning
    )


def promise_in_verdict(
    guarantee: Guarantee, n_found: int, method: str, noun: str = "column", *, brief: bool = False
) -> str:
    """`noun` is what was found. A `brief` promise leaves out what the rate means."""
    if (held := promise(guarantee)) is None:
        # The note may open with the name of a column or a method, so its case is left alone.
        why = f" Why: {guarantee.note.rstrip('.')}." if guarantee.note else ""
        return (
            f"This selection, by {method}, is heuristic: it has no error rate, so any number of "
            f"its {noun}s may be false.{why}"
        )
    here = ""
    if guarantee.kind == "fdr" and guarantee.level:
        n_false = guarantee.level * n_found
        here = f", so about {n_false:,.0f} of the {n_found:,} may be false"
        here = here if n_false >= 1 else f", which here comes to less than one {noun}"
    return f"The {held.name} is held to {held.level}{here}." + ("" if brief else f" {held.meaning}")


def promise_in_paper(guarantee: Guarantee) -> str:
    """The opening of a sentence that goes on to say what was selected."""
    if (held := promise(guarantee)) is None:
        return "By this heuristic procedure, for which no error rate is claimed"
    how = f" by {guarantee.procedure}" if guarantee.procedure else ""
    return f"With the {held.name} held to {held.level}{how}"
