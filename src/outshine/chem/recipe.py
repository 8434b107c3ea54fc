"""What to compute from a molecule."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

from outshine.core.errors import (
    InputError,
    check_choice,
    check_count,
    check_number,
    import_extra,
    listed,
)
from outshine.results.molecules import Molecules

FEATURES = ("descriptors", "morgan", "counts", "maccs", "none")
SALTS = ("strip", "keep")
MAX_BITS = 65_536
N_MACCS_KEYS = 166


def rdkit(module: str) -> ModuleType:
    """Import a part of RDKit, or say how to install it."""
    return import_extra(f"rdkit.{module}", "chem")


def rdkit_version() -> str:
    return str(rdkit("rdBase").rdkitVersion)


@dataclass(frozen=True)
class Recipe:
    """`radius` and `n_bits` shape Morgan bits and counts. `prefix` starts every column's name."""

    features: str = "descriptors"
    radius: int = 2
    n_bits: int = 2048
    salts: str = "strip"
    prefix: str = ""

    def __post_init__(self) -> None:
        check_choice("features", self.features, FEATURES)
        check_choice("salts", self.salts, SALTS)
        check_count("radius", self.radius, minimum=0)
        check_count("n_bits", self.n_bits)
        check_number("n_bits", self.n_bits, 1, MAX_BITS)

    @classmethod
    def of(cls, molecules: Molecules) -> Self:
        """The recipe that a result was made with."""
        try:
            return cls(**molecules.parameters)
        except TypeError:
            raise InputError(
                "The stored molecular features have unknown settings: "
                f"{listed(molecules.parameters)}. Upgrade outshine, or select again."
            ) from None

    def names(self) -> list[str]:
        """The columns that this recipe gives with the installed RDKit."""
        match self.features:
            case "descriptors":
                names = [name for name, _ in rdkit("Chem.Descriptors").descList]
            case "morgan":
                names = [f"morgan_{bit}" for bit in range(self.n_bits)]
            case "counts":
                names = [f"morgan_count_{bit}" for bit in range(self.n_bits)]
            case "maccs":
                names = [f"maccs_{key}" for key in range(1, N_MACCS_KEYS + 1)]
            case _:
                names = []
        return [self.prefix + name for name in names]

    @property
    def is_morgan(self) -> bool:
        return self.features in ("morgan", "counts")

    @property
    def noun(self) -> str:
        """What the columns are, to follow their number."""
        return {
            "morgan": f"Morgan bits of radius {self.radius}",
            "counts": f"Morgan counts of radius {self.radius}",
            "maccs": "MACCS keys",
        }.get(self.features, "2D descriptors")

    def morgan_generator(self) -> Any:
        return rdkit("Chem.rdFingerprintGenerator").GetMorganGenerator(
            radius=int(self.radius), fpSize=int(self.n_bits)
        )
