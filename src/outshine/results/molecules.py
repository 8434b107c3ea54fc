"""What a result remembers about molecules."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Molecules:
    """How the descriptor columns were computed, so that they can be computed again."""

    smiles_column: str
    parameters: Mapping[str, Any]
    columns: tuple[str, ...]
    rdkit_version: str
