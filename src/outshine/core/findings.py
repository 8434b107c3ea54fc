"""What outshine noticed about a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One observation. The message is a full sentence or two: what, so what, and the cure.

    One that changes how the answer must be read is `in_verdict`, and is said with the answer.
    """

    kind: str
    column: str | None
    message: str
    in_verdict: bool = False
