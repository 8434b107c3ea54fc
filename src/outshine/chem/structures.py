"""From SMILES as people write them to one spelling per structure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outshine.chem.recipe import rdkit
from outshine.core.arrays import Indices, Mask
from outshine.core.progress import track


@dataclass(frozen=True)
class Compound:
    """`smiles` is canonical. `skeleton` leaves out stereochemistry and isotopes too."""

    smiles: str
    skeleton: str
    n_fragments: int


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


def scaffold_groups(compounds: Sequence[Compound]) -> Indices:
    """Label rows by Bemis–Murcko scaffold. A ring-free structure has none and stands for itself."""
    murcko = rdkit("Chem.Scaffolds.MurckoScaffold").MurckoScaffoldSmiles
    spelling = {compound.skeleton: compound.smiles for compound in compounds}
    with rdkit("rdBase").BlockLogs():
        scaffolds = {
            skeleton: murcko(smiles, includeChirality=False) or skeleton
            for skeleton, smiles in track(spelling.items(), len(spelling), "Finding scaffolds")
        }
    return _numbered([scaffolds[compound.skeleton] for compound in compounds])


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
    n_fragments = len(chem.GetMolFrags(molecule))
    if salts == "strip":
        molecule = _parent(molecule, n_fragments)
    smiles = chem.MolToSmiles(molecule)
    if chem.MolFromSmiles(smiles) is None:
        return None
    # Stereocentres and isotopes are written in brackets, and double bonds' sides as slashes.
    is_plain = not any(sign in smiles for sign in "[/\\")
    skeleton = smiles if is_plain else chem.MolToSmiles(molecule, isomericSmiles=False)
    return Compound(smiles, skeleton, n_fragments)


def _parent(molecule: Any, n_fragments: int) -> Any:
    """The largest organic fragment, with the charges that a proton can cancel cancelled."""
    standardize = rdkit("Chem.MolStandardize.rdMolStandardize")
    if n_fragments > 1:
        molecule = standardize.LargestFragmentChooser(preferOrganic=True).choose(molecule)
    return standardize.Uncharger().uncharge(molecule)
