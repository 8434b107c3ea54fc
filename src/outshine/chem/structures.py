"""From SMILES as people write them to one spelling per structure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outshine.chem.recipe import rdkit
from outshine.core.arrays import Indices, Mask
from outshine.core.progress import track

CARBON = 6
# Atomic numbers. Boron and silicon count as non-metals; arsenic and antimony drugs as complexes.
NON_METALS = frozenset({0, 1, 2, *range(5, 11), *range(14, 19), 34, 35, 36, 53, 54, 85, 86})
# The alkali and alkaline earth metals.
COUNTER_IONS = frozenset({3, 11, 19, 37, 55, 4, 12, 20, 38, 56})

_CHARGE = re.compile(r"[+-][\d:]*\]")


@dataclass(frozen=True)
class Compound:
    """`smiles` is canonical. `skeleton` leaves out stereochemistry and isotopes too.

    `lost_metal` marks one whose stripped fragments held a metal other than a usual counter-ion.
    """

    smiles: str
    skeleton: str
    n_fragments: int
    lost_metal: bool = False


def read_compounds(cells: Sequence[object], salts: str = "strip") -> list[Compound | None]:
    """Read each cell; None stands for one that is empty or that RDKit rejects."""
    texts = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
    distinct = dict.fromkeys(texts)
    with rdkit("rdBase").BlockLogs():
        read = {t: _compound(t, salts) for t in track(distinct, len(distinct), "Reading SMILES")}
    return [read[text] for text in texts]


def readable(compounds: Sequence[Compound | None]) -> Mask:
    return np.array([compound is not None for compound in compounds], dtype=bool)


def structure_groups(compounds: Sequence[Compound]) -> Indices:
    """Label rows alike if they hold one structure, or stereoisomers, which share their features."""
    return _numbered([compound.skeleton for compound in compounds])


def scaffolds(compounds: Sequence[Compound]) -> list[str]:
    """Each one's Bemis–Murcko scaffold as SMILES. A ring-free structure stands for itself."""
    murcko = rdkit("Chem.Scaffolds.MurckoScaffold").MurckoScaffoldSmiles
    skeletons = dict.fromkeys(compound.skeleton for compound in compounds)
    with rdkit("rdBase").BlockLogs():
        found = {
            skeleton: murcko(skeleton) or skeleton
            for skeleton in track(skeletons, len(skeletons), "Finding scaffolds")
        }
    return [found[compound.skeleton] for compound in compounds]


def scaffold_groups(compounds: Sequence[Compound]) -> Indices:
    """Label rows alike if they share a scaffold."""
    return _numbered(scaffolds(compounds))


def _numbered(keys: list[str]) -> Indices:
    return np.unique(np.array(keys, dtype=object), return_inverse=True)[1]


def _compound(text: str, salts: str) -> Compound | None:
    chem = rdkit("Chem")
    settings = chem.SmilesParserParams()
    settings.parseName = False  # or "CC O" would pass for ethane
    # RDKit skips characters outside ASCII at the end of a string.
    molecule = chem.MolFromSmiles(text, settings) if text and text.isascii() else None
    if molecule is None or not molecule.GetNumAtoms():
        return None
    for atom in molecule.GetAtoms() if ":" in text else ():
        atom.SetAtomMapNum(0)  # the numbering of a reaction is no part of the structure
    n_fragments, lost_metal, forms = len(chem.GetMolFrags(molecule)), False, [molecule]
    if salts == "strip":
        if n_fragments > 1:
            *stripped, molecule = sorted(chem.GetMolFrags(molecule, asMols=True), key=_precedence)
            lost = set[int]().union(*map(_elements, stripped)) - _elements(molecule)
            lost_metal = bool(lost - NON_METALS - COUNTER_IONS)
        forms = [_neutral(molecule), molecule] if _CHARGE.search(text) else [molecule]
    # Now and then RDKit cannot read back what it wrote, and features are computed from the text.
    for smiles in map(chem.MolToSmiles, forms):
        if (molecule := chem.MolFromSmiles(smiles)) is not None:
            return Compound(smiles, _skeleton(molecule, smiles), n_fragments, lost_metal)
    return None


def _elements(molecule: Any) -> set[int]:
    return {atom.GetAtomicNum() for atom in molecule.GetAtoms()}


def _precedence(fragment: Any) -> tuple[bool, int, float, str]:
    """The fragment with most heavy atoms is described, but never a mineral acid or a bare ion
    where there is an organic molecule or a metal complex. Ties do not depend on the spelling."""
    elements, n_heavy = _elements(fragment), fragment.GetNumHeavyAtoms()
    is_complex = n_heavy > 1 and bool(elements - NON_METALS - COUNTER_IONS)
    mass = round(rdkit("Chem.rdMolDescriptors").CalcExactMolWt(fragment), 3)
    return CARBON in elements or is_complex, n_heavy, mass, rdkit("Chem").MolToSmiles(fragment)


def _neutral(molecule: Any) -> Any:
    """Cancel the charges that a proton can cancel."""
    chem = rdkit("Chem")
    neutral = chem.Mol(molecule)
    # A ring that is aromatic only as an ion, as in ferrocene, needs its double bonds written out.
    chem.KekulizeIfPossible(neutral, clearAromaticFlags=True)
    neutral = rdkit("Chem.MolStandardize.rdMolStandardize").Uncharger().uncharge(neutral)
    chem.SanitizeMol(neutral, catchErrors=True)
    return neutral


def _skeleton(molecule: Any, smiles: str) -> str:
    # Stereocentres and isotopes are written in brackets, and double bonds' sides as slashes.
    if not any(sign in smiles for sign in "[/\\"):
        return smiles
    chem = rdkit("Chem")
    # Reading it back absorbs deuterium and tritium, which are written as atoms of their own.
    plain = chem.MolFromSmiles(chem.MolToSmiles(molecule, isomericSmiles=False))
    return smiles if plain is None else str(chem.MolToSmiles(plain))
