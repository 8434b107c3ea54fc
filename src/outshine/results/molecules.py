"""What a result remembers about molecules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Fragment:
    """A substructure that sets a bit, and the SMILES of one molecule that has it.

    `smarts` finds it in other molecules. `label` is easier to read: a SMILES with * where the
    molecule goes on. `outcome` is as in `Bit`, over the molecules that have this fragment.
    """

    smarts: str
    label: str
    example: str
    n_molecules: int
    outcome: float


@dataclass(frozen=True)
class Bit:
    """One column of a fingerprint, as chemistry.

    An outcome is the target's mean, the share of the positive class, or for survival the events
    seen over those expected. `fragments` are the commonest of the `n_fragments` that collide in
    this bit, commonest first.
    """

    name: str
    n_molecules: int
    outcome_with: float
    outcome_without: float
    fragments: tuple[Fragment, ...]
    n_fragments: int


@dataclass(frozen=True)
class ChemicalDomain:
    """The training molecules' fingerprints, compressed, and the least similarity that is usual."""

    fingerprints: str
    threshold: float


@dataclass(frozen=True)
class Molecules:
    """How the columns were computed, so that they can be computed again, and what they stand for.

    `scaffold_uses` holds "group", "split", both or neither. `bits` describes the selected columns
    of a fingerprint, and `outcome_class` names the class whose share they give.
    """

    smiles_column: str
    parameters: Mapping[str, Any]
    columns: tuple[str, ...]
    rdkit_version: str
    scaffold_uses: tuple[str, ...] = ()
    bits: tuple[Bit, ...] = field(default=(), repr=False)
    outcome_class: str | None = None
    domain: ChemicalDomain | None = field(default=None, repr=False)
