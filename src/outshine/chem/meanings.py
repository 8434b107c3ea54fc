"""What RDKit's descriptors measure, in one line each.

RDKit's own docstrings are mostly empty or C++ signatures, so only those of the functional group
counts are used. The rest needs no RDKit.
"""

import re
from collections.abc import Iterable
from importlib.util import find_spec

from outshine.chem.recipe import rdkit

_SINGLE = {
    "qed": "Quantitative estimate of drug-likeness, from 0 to 1",
    "SPS": "Spacial score per heavy atom: three-dimensional complexity",
    "MolWt": "Molecular weight",
    "HeavyAtomMolWt": "Molecular weight without hydrogens",
    "ExactMolWt": "Monoisotopic mass",
    "MolLogP": "Wildman–Crippen estimate of logP: lipophilicity",
    "MolMR": "Wildman–Crippen estimate of molar refractivity: size and polarisability",
    "TPSA": "Topological polar surface area, from nitrogen and oxygen",
    "LabuteASA": "Labute's approximate surface area",
    "BalabanJ": "Balaban's distance index, which rises with branching",
    "BertzCT": "Bertz's complexity of bonding and heteroatoms",
    "Ipc": "Information content of the graph's characteristic polynomial; grows steeply with size",
    "AvgIpc": "Mean information content of the graph's characteristic polynomial",
    "HallKierAlpha": "Hall–Kier correction for atoms larger or smaller than an sp3 carbon",
    "Kappa1": "Kier's first shape index: size, less for rings",
    "Kappa2": "Kier's second shape index: high for chains, low for branched molecules",
    "Kappa3": "Kier's third shape index: where the branching lies",
    "Phi": "Kier's flexibility index",
    "FractionCSP3": "Share of carbons that are sp3",
    "HeavyAtomCount": "Number of atoms other than hydrogen",
    "NHOHCount": "Number of hydrogens on nitrogen and oxygen",
    "NOCount": "Number of nitrogens and oxygens",
    "RingCount": "Number of rings",
    "NumHAcceptors": "Number of hydrogen bond acceptors",
    "NumHDonors": "Number of hydrogen bond donors",
}
_EXTREMES = {"Max": "Highest", "Min": "Lowest"}
_PER_ATOM = {
    "EStateIndex": "electrotopological state of an atom: its electron richness and exposure",
    "PartialCharge": "Gasteiger partial charge of an atom",
    "MW": "atomic mass",
    "CHG": "partial charge",
    "PEOE": "partial charge",
    "LOGP": "logP contribution",
    "SlogP": "logP contribution",
    "MR": "molar refractivity",
    "SMR": "molar refractivity",
    "EState": "electrotopological state",
}
_CHI_WEIGHTS = {"": "", "v": ", weighted by valence", "n": ", weighted by valence electrons alone"}
_COUNTED = (
    r"(?:Aliphatic|Aromatic|Saturated)(?:Carbocycles|Heterocycles|Rings)|Hetero(?:atoms|cycles)"
    r"|(?:Valence|Radical)Electrons|(?:Amide|Rotatable)Bonds|(?:Bridgehead|Spiro)Atoms"
    r"|(?:Unspecified)?AtomStereoCenters"
)


def descriptor_meanings(names: Iterable[str]) -> dict[str, str]:
    """The meaning of each of `names` that RDKit has a descriptor by."""
    return {name: meaning for name in names if (meaning := _SINGLE.get(name) or _by_family(name))}


def _by_family(name: str) -> str | None:
    if found := re.fullmatch(r"(Max|Min)(Abs)?(EStateIndex|PartialCharge)", name):
        return f"{_EXTREMES[found[1]]}{' absolute' if found[2] else ''} {_PER_ATOM[found[3]]}"
    if found := re.fullmatch(r"BCUT2D_(MW|CHG|LOGP|MR)(HI|LOW?)", name):
        extreme = "Highest" if found[2] == "HI" else "Lowest"
        return f"{extreme} eigenvalue of the Burden matrix, weighted by {_PER_ATOM[found[1]]}"
    if found := re.fullmatch(r"(PEOE|SMR|SlogP|EState)_VSA(\d+)", name):
        return f"Surface area of the atoms in bin {found[2]} of {_PER_ATOM[found[1]]} (1 is lowest)"
    if found := re.fullmatch(r"VSA_EState(\d+)", name):
        return f"Summed electrotopological state of the atoms in bin {found[1]} of surface area"
    if found := re.fullmatch(r"Chi(\d)([vn]?)", name):
        return f"Connectivity index of order {found[1]}{_CHI_WEIGHTS[found[2]]}: size and branching"
    if found := re.fullmatch(r"FpDensityMorgan(\d)", name):
        return f"Distinct Morgan fragments up to radius {found[1]}, per heavy atom"
    if found := re.fullmatch(f"Num({_COUNTED})", name):
        return "Number of" + re.sub("(?=[A-Z])", " ", found[1]).lower()
    if name.startswith("fr_") and find_spec("rdkit"):
        count = getattr(rdkit("Chem.Fragments"), name, None)
        return " ".join(count.__doc__.split()) if count else None
    return None
