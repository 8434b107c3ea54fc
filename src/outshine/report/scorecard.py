"""An honest score beside its baselines, as rows for a table or a plot."""

from typing import NamedTuple

from outshine.core.records import Validation


class ScoreRow(NamedTuple):
    name: str
    score: float
    interval: tuple[float, float] | None = None


def score_rows(validation: Validation) -> list[ScoreRow]:
    rows = [ScoreRow("Selection", validation.score, validation.interval)]
    if (score := validation.shortlist_score) is not None:
        rows.append(ScoreRow("Short list", score, validation.shortlist_interval))
    return [
        *rows,
        ScoreRow("All columns", validation.all_columns_score),
        ScoreRow("Random columns", validation.random_columns_score),
    ]
