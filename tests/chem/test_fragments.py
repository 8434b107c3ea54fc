from dataclasses import replace

import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import Descriptors, MACCSkeys, rdFingerprintGenerator

from outshine.chem import domain
from outshine.chem.descriptors import SmilesDescriptors
from outshine.chem.fragments import describe_molecules
from outshine.chem.meanings import descriptor_meanings
from outshine.chem.recipe import Recipe
from outshine.chem.structures import read_compounds
from outshine.core.errors import InputError
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity, Survival
from outshine.prepare.molecules import feature_table, plan_features

RINGS = ["c1ccccc1", "c1ccncc1", "c1ccsc1", "c1cc[nH]c1", "C1CCOCC1", "C1=CCCCC1", "c1ccc2occc2c1"]
CHAINS = ["OC(=O)", "OC(=O)C", "CC", "Cl", "N#C", "[O-][N+](=O)", "NS(=O)(=O)", "C[Si](C)(C)"]
SMILES = [chain + ring for ring in RINGS for chain in CHAINS]
MOLECULES = [Chem.MolFromSmiles(text) for text in SMILES]
IS_ACID = np.array([text.startswith("OC(=O)") for text in SMILES])
ACIDITY = Quantity("logD", np.where(IS_ACID, 1.0, 3.0))


def described(recipe, target=ACIDITY, weights=None):
    compounds, molecules = read_compounds(SMILES), plan_features("smiles", recipe, ())
    table = feature_table(molecules, compounds, 1)
    names = [name for name, column in zip(table.names, table.read().T, strict=True) if column.any()]
    return describe_molecules(molecules, compounds, Problem(table, target, weights), names), table


def acid_bit(molecules):
    return next(bit for bit in molecules.bits if bit.fragments[0].label == "*O")


def matches(fragment):
    pattern = Chem.MolFromSmarts(fragment.smarts)
    return np.array([molecule.HasSubstructMatch(pattern) for molecule in MOLECULES])


def test_counts_and_keys_are_rdkits():
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=1, fpSize=64)
    counts = SmilesDescriptors("counts", radius=1, n_bits=64).fit_transform(SMILES)
    assert counts.tolist() == [generator.GetCountFingerprint(m).ToList() for m in MOLECULES]
    keys = SmilesDescriptors("maccs").set_output(transform="pandas").fit_transform(SMILES[:9])
    for (_, row), molecule in zip(keys.iterrows(), MOLECULES, strict=False):
        theirs = MACCSkeys.GenMACCSKeys(molecule).GetOnBits()
        assert list(row.index[row > 0]) == [f"maccs_{key}" for key in theirs]


@pytest.mark.parametrize("recipe", [Recipe("morgan"), Recipe("counts", radius=1, n_bits=128)])
def test_a_bits_smarts_find_exactly_the_molecules_that_have_it(recipe):
    molecules, table = described(recipe)
    assert any(bit.n_fragments > 1 for bit in molecules.bits)
    for bit in molecules.bits:
        has = table.column(table.position[bit.name]) > 0
        found = [matches(fragment) for fragment in bit.fragments]
        assert [f.n_molecules for f in bit.fragments] == [rows.sum() for rows in found]
        assert np.array_equal(np.any(found, axis=0), has)
        assert bit.n_molecules == has.sum()
        assert bit.outcome_with == pytest.approx(ACIDITY.values[has].mean())


def test_a_maccs_key_is_shown_by_its_pattern():
    bits = {bit.name: bit for bit in described(Recipe("maccs"))[0].bits}
    assert np.array_equal(matches(bits["maccs_139"].fragments[0]), IS_ACID)  # a hydroxyl
    assert bits["maccs_146"].fragments[0].label == "3 or more matches of [#8]"
    assert bits["maccs_125"].fragments[0].label == "several aromatic rings"


def test_outcomes_follow_the_kind_of_target_and_the_weights():
    recipe, rng = Recipe("morgan", radius=0), np.random.default_rng(0)
    weights, codes = rng.uniform(1, 3, len(SMILES)), rng.integers(2, size=len(SMILES))
    target = Classes("hit", 1.0 * codes, classes=("active", "idle"), positive=0)
    molecules = described(recipe, target, weights)[0]
    share = np.average(codes[IS_ACID] == 0, weights=weights[IS_ACID])
    assert acid_bit(molecules).outcome_with == pytest.approx(share)
    assert molecules.outcome_class == "active"

    times, events = rng.exponential(np.where(IS_ACID, 1, 5)), codes == 1
    # The log-rank test's expected events: each event is shared among the rows then at risk.
    expected = sum(IS_ACID[times >= time].mean() for time in times[events])
    bit = acid_bit(described(recipe, Survival("time", times, events=events))[0])
    assert bit.outcome_with == pytest.approx(events[IS_ACID].sum() / expected)


def test_the_domain_is_tanimoto_similarity_to_the_nearest_training_molecule():
    molecules = described(Recipe("maccs"))[0]
    new = ["OC(=O)c1ccccc1.[Na+]", "OC(=O)CCc1ccccc1", "FC(F)(F)C(F)(F)Br", "?", None]
    similarity, inside = domain.in_domain(molecules, new)
    fingerprint = rdFingerprintGenerator.GetMorganGenerator(radius=2).GetFingerprint
    homologue = fingerprint(Chem.MolFromSmiles(new[1]))
    nearest = max(DataStructs.TanimotoSimilarity(homologue, fingerprint(m)) for m in MOLECULES)
    np.testing.assert_allclose(similarity[[0, 1, 3, 4]], [1, nearest, np.nan, np.nan])
    assert inside.tolist() == [True, True, False, False, False]
    damaged = replace(molecules, domain=replace(molecules.domain, fingerprints="abc"))
    with pytest.raises(InputError, match="damaged"):
        domain.in_domain(damaged, new)


def test_repeated_structures_do_not_narrow_the_domain():
    once = domain.learn_domain(read_compounds(SMILES))
    assert domain.learn_domain(read_compounds(SMILES * 2)) == once
    assert 0.1 < once.threshold < 0.6


def test_rdkits_descriptors_have_meanings_and_other_names_have_none():
    names = [name for name, _ in Descriptors.descList]
    meanings = descriptor_meanings([*names, "age", "NumChildren", "fr_price"])
    assert set(meanings) <= set(names)
    assert len(meanings) >= 0.95 * len(names)  # a later RDKit may add a few
    assert meanings["fr_COO"] == "Number of carboxylic acids"
    assert meanings["NumAromaticRings"] == "Number of aromatic rings"
