"""What to compute from a molecule."""

from dataclasses import dataclass
from types import ModuleType

from outshine.core.errors import check_choice, check_count, check_number, import_extra

FEATURES = ("descriptors", "morgan")
SALTS = ("strip", "keep")
MAX_BITS = 65_536


def rdkit(module: str) -> ModuleType:
    """Import a part of RDKit, or say how to install it."""
    return import_extra(f"rdkit.{module}", "chem")


def rdkit_version() -> str:
    return str(rdkit("rdBase").rdkitVersion)


@dataclass(frozen=True)
class Recipe:
    """`radius` and `n_bits` shape Morgan bits. `prefix` goes before every column's name."""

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

    def names(self) -> list[str]:
        """The columns that this recipe gives with the installed RDKit."""
        if self.features == "morgan":
            return [f"{self.prefix}morgan_{bit}" for bit in range(self.n_bits)]
        return [self.prefix + name for name, _ in rdkit("Chem.Descriptors").descList]
