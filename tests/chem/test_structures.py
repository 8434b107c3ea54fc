import numpy as np
import pandas as pd
import pytest
from checked import found, prepared, same_groups
from rdkit import Chem
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

from outshine.chem.descriptors import SmilesDescriptors
from outshine.chem.structures import read_compounds, scaffold_groups, structure_groups
from outshine.prepare.held_out import prepare_held_out
from outshine.prepare.options import TableOptions

FERROCENE = "[Fe+2].c1cc[cH-]c1.c1cc[cH-]c1"


def table(smiles):
    return pd.DataFrame({"smiles": smiles, "y": np.sqrt(np.arange(len(smiles)) + 0.5)})


@pytest.mark.parametrize(
    ("written", "described"),
    [
        ("N.N.Cl[Pt]Cl", "Cl[Pt]Cl"),
        ("CO.N[Pt](N)(Cl)Cl", "N[Pt](N)(Cl)Cl"),
        ("CC(C)(C)N.c1cnccn1", "c1cnccn1"),  # fewer atoms in all, but more heavy ones
        ("CN.OS(=O)(=O)O", "CN"),
        ("[Na+].[O-][N+](=O)[O-]", "O[N+](=O)[O-]"),
        ("CCO.CCN", "CCO"),
        (FERROCENE, "C1=CCC=C1"),
        ("[Na+].c1ccc2[cH-]ccc2c1", "C1=Cc2ccccc2C1"),
        ("[Cl-].c1cc[nH+]cc1", "c1ccncc1"),
        ("[I-].C[n+]1ccccc1", "C[n+]1ccccc1"),
        ("[CH3:1][O-:2].[K+]", "CO"),
    ],
)
def test_the_fragment_that_is_described_whatever_the_order(written, described):
    backward = ".".join(written.split(".")[::-1])
    assert {c.smiles for c in read_compounds([written, backward])} == {Chem.CanonSmiles(described)}


def test_a_stripped_metal_is_named_unless_it_is_a_usual_counter_ion():
    frame = table(["CCO", "CC(=O)[O-].[Na+]", FERROCENE, "N.N.Cl[Pt]Cl", "CCCN"])
    message = found(prepared(frame, smiles="smiles", features="maccs"), "salts")["smiles"]
    assert message.startswith("3 of")
    assert "In 1 of them" in message
    assert "(row 3)" in message


def test_isotopologues_are_one_group_but_keep_their_own_mass():
    toluenes = ["Cc1ccccc1", "[2H]C([2H])([2H])c1ccccc1", "[13CH3]c1ccccc1", "[3H]c1ccccc1C"]
    smiles = [*toluenes, "c1cc[nH]c1", "[2H]n1cccc1", "CCC(C)O", "[2H][C@](C)(O)CC"]
    compounds, expected = read_compounds(smiles), np.array([0, 0, 0, 0, 1, 1, 2, 2])
    assert same_groups(structure_groups(compounds), expected)
    assert same_groups(scaffold_groups(compounds), expected)
    weights = SmilesDescriptors().set_output(transform="pandas").fit_transform(toluenes)["MolWt"]
    assert weights.round().tolist() == [92, 95, 93, 94]


def test_a_peptides_ipc_fits_scikit_learns_forest_and_keeps_its_order():
    peptides = [Chem.MolToSmiles(Chem.MolFromSequence("FWYK" * n)) for n in (1, 4, 5)]
    model = make_pipeline(SmilesDescriptors(), RandomForestRegressor(5)).fit(peptides, [1, 2, 3])
    ipc = model[0].transform(peptides)[:, model[0].names_.index("Ipc")]
    assert 1e30 < ipc[1] < ipc[2] < np.finfo(np.float32).max


@pytest.mark.parametrize("option", ["group", "split"])
def test_held_out_overlap_counts_scaffolds_where_they_divide_the_rows(option):
    options = {"smiles": "smiles", "features": "maccs", option: "scaffold"}
    first = prepared(table(["Cc1ccccc1", "Oc1ccncc1", "OC1CCCCC1", "CCCN"]), **options)
    later = table(["Cc1ccccc1", "Nc1ccccc1", "Clc1ccncc1", "Cc1ccsc1", "CCO"])
    problem = prepare_held_out(later, first, TableOptions(**options))
    assert "3 of 5 rows share their scaffold" in found(problem.dependence, "overlap")["smiles"]
