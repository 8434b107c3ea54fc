"""What outshine noticed about a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One observation. The message is a full sentence or two: what, so what, and the cure."""

    kind: str
    column: str | None
    message: str
