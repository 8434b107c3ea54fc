"""What a selection promises, and the one wording of that promise."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Guarantee:
    """An error rate, what counts as an error, and how the rate is held.

    "fdr" bounds the expected share of false findings, "fwer" the chance of any, and "pfer" their
    expected number. "heuristic" promises nothing, and `note` may say why. `hypothesis` completes
    "a finding is false if it ...", and `procedure` completes "the rate is held by ...".
    """

    kind: Literal["fdr", "fwer", "pfer", "heuristic"] = "heuristic"
    level: float | None = None
    note: str = ""
    hypothesis: str = ""
    procedure: str = ""

    def __str__(self) -> str:
        if self.kind == "heuristic":
            return "heuristic"
        return {
            "fdr": f"false discovery rate {self.level:g}",
            "fwer": f"family-wise error rate {self.level:g}",
            "pfer": f"at most {self.level:.2g} false columns expected",
        }[self.kind]
