"""The surroundings of an atom that a Morgan fingerprint hashes, written as SMARTS and as SMILES."""

from dataclasses import dataclass
from typing import Any, Self

from outshine.chem.recipe import Recipe, rdkit

# The elements that SMARTS can write in lower case.
AROMATIC_SYMBOLS = frozenset({"C", "N", "O", "S", "P"})


@dataclass(frozen=True)
class Environment:
    """Atoms and bonds of `molecule`, by their indices. The first atom is the centre."""

    molecule: Any
    atoms: list[int]
    bonds: list[int]

    @classmethod
    def find(cls, smiles: str, identifier: int, recipe: Recipe) -> Self:
        """The environment in this molecule whose hash, before folding, is `identifier`."""
        molecule = rdkit("Chem").MolFromSmiles(smiles)
        output = rdkit("Chem.rdFingerprintGenerator").AdditionalOutput()
        output.AllocateBitInfoMap()
        recipe.morgan_generator().GetSparseCountFingerprint(molecule, additionalOutput=output)
        centre, radius = output.GetBitInfoMap()[identifier][0]
        atoms, bonds = {centre: None}, dict[int, None]()
        for _ in range(radius):
            for atom in list(atoms):
                for bond in molecule.GetAtomWithIdx(atom).GetBonds():
                    bonds[bond.GetIdx()] = atoms[bond.GetOtherAtomIdx(atom)] = None
        return cls(molecule, list(atoms), list(bonds))

    def smarts(self) -> str:
        """A pattern that asks of each atom what the hash does, and no more."""
        symbols = [""] * self.molecule.GetNumAtoms()
        for index in self.atoms:
            symbols[index] = self._atom_smarts(self.molecule.GetAtomWithIdx(index))
        if not self.bonds:
            return symbols[self.atoms[0]]
        return str(
            rdkit("Chem").MolFragmentToSmiles(
                self.molecule,
                self.atoms,
                self.bonds,
                atomSymbols=symbols,
                isomericSmiles=False,
                allBondsExplicit=True,
                rootedAtAtom=self.atoms[0],
            )
        )

    def label(self) -> str:
        """A SMILES with * for each bond that leads out of the environment: *C(=O)O for an acid."""
        chem = rdkit("Chem")
        piece, place = chem.RWMol(), {}
        for index in self.atoms:
            atom = chem.Atom(self.molecule.GetAtomWithIdx(index))
            atom.SetChiralTag(chem.ChiralType.CHI_UNSPECIFIED)
            place[index] = piece.AddAtom(atom)
        for index in self.atoms:
            for bond in self.molecule.GetAtomWithIdx(index).GetBonds():
                if bond.GetIdx() not in self.bonds:
                    piece.AddBond(place[index], piece.AddAtom(chem.Atom(0)), bond.GetBondType())
                elif bond.GetBeginAtomIdx() == index:
                    piece.AddBond(place[index], place[bond.GetEndAtomIdx()], bond.GetBondType())
        return str(chem.MolToSmiles(piece))

    def _atom_smarts(self, atom: Any) -> str:
        """Morgan's invariants: isotope, element, connections, hydrogens, ring, and charge."""
        ring = "R" if atom.IsInRing() else "!R"
        return (
            f"[{atom.GetIsotope() or ''}{self._element(atom)};X{atom.GetTotalDegree()};"
            f"H{atom.GetTotalNumHs(includeNeighbors=True)};{ring};{atom.GetFormalCharge():+d}]"
        )

    def _element(self, atom: Any) -> str:
        """The hash sees aromaticity only in bonds, so a ring atom at the edge may be either."""
        symbol = str(atom.GetSymbol())
        if symbol in AROMATIC_SYMBOLS:
            seen = [bond for bond in atom.GetBonds() if bond.GetIdx() in self.bonds]
            if any(bond.GetIsAromatic() for bond in seen):
                return symbol.lower()
            if not atom.IsInRing() or len(seen) == atom.GetDegree() or atom.GetTotalDegree() > 3:
                return symbol
        elif symbol in ("F", "Cl", "Br", "I"):
            return symbol
        return f"#{atom.GetAtomicNum()}"
