import pickle
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from checked import found, prepared, same_groups
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from outshine.chem import features
from outshine.chem.descriptors import SmilesDescriptors, recompute
from outshine.core.errors import InputError
from outshine.prepare.held_out import prepare_held_out
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import check_table

SMILES = ["CCO", "CCCN", "Cc1ccccc1", "Oc1ccccc1", "OC1CCCCC1", "CC(=O)O", "Cc1ccncc1", "CCCCCl"]
BITS = {"smiles": "smiles", "features": "morgan", "n_bits": 256}


def molecules(smiles=SMILES):
    return pd.DataFrame({"smiles": smiles, "y": np.sqrt(np.arange(len(smiles)) + 0.5)})


def test_descriptors_are_rdkits():
    ours = SmilesDescriptors().set_output(transform="pandas").fit_transform(SMILES[:4])
    theirs = pd.DataFrame(Descriptors.CalcMolDescriptors(Chem.MolFromSmiles(s)) for s in SMILES[:4])
    pd.testing.assert_frame_equal(ours, theirs.astype(float), check_column_type=False)


def test_bits_are_rdkits():
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=1, fpSize=64)
    theirs = [list(generator.GetFingerprint(Chem.MolFromSmiles(s))) for s in SMILES]
    ours = SmilesDescriptors("morgan", radius=1, n_bits=64).fit_transform(SMILES)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("kind", ["descriptors", "morgan"])
def test_unreadable_smiles_are_gaps_and_rdkit_stays_quiet(kind, capfd):
    cells = [" CCO ", "", None, "C1CC", "CC O", "c1cccc1", "CCé", 7]
    with pytest.warns(UserWarning, match="7 of 8.*positions 1, 2, 3"):
        values = SmilesDescriptors(kind).fit_transform(cells)
    assert np.isnan(values[1:]).all()
    assert np.isfinite(values[0]).all()
    assert capfd.readouterr().err == ""


def test_salts_and_spellings_give_the_parents_values():
    forms = ["CC(=O)O", "OC(C)=O", "[Na+].CC(=O)[O-]", "CC(=O)O.O"]
    values = SmilesDescriptors().fit_transform(forms)
    np.testing.assert_array_equal(values, values[[0] * 4])
    whole = SmilesDescriptors(salts="keep").set_output(transform="pandas").fit_transform(forms)
    assert whole["MolWt"].round().tolist() == [60, 60, 82, 78]


def test_processes_give_the_same_values(monkeypatch):
    alone = SmilesDescriptors().fit_transform(SMILES)
    monkeypatch.setattr(features, "MIN_FOR_PROCESSES", {"descriptors": 0})
    monkeypatch.setattr(features, "BATCH", 3)
    np.testing.assert_array_equal(SmilesDescriptors(n_jobs=2).fit_transform(SMILES), alone)


def test_pipeline_and_pickle():
    frame = molecules()
    model = make_pipeline(SmilesDescriptors("morgan"), DecisionTreeRegressor(random_state=0))
    model = pickle.loads(pickle.dumps(model.fit(frame[["smiles"]], frame["y"])))
    np.testing.assert_allclose(model.predict(frame[["smiles"]]), frame["y"])


def test_without_rdkit_the_message_gives_the_command(monkeypatch):
    for module in [name for name in sys.modules if name.startswith("rdkit")]:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r'pip install "outshine\[chem\]"'):
        prepared(molecules(), smiles="smiles")


def test_unreadable_rows_are_named_and_left_out(tmp_path):
    frame = molecules(["C1CC", *SMILES, None, "Cl.CCN"])
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = prepared(tmp_path / "t.csv", **BITS)
    assert "lines 2, 11" in found(result, "unreadable-smiles")["smiles"]
    assert found(result, "salts")["smiles"].startswith("1 of")
    np.testing.assert_allclose(result.problem.target.values, frame["y"].drop([0, 9]))
    assert result.molecules.rdkit_version == rdBase.rdkitVersion
    assert result.problem.table.names == result.molecules.columns


def test_repeated_structures_form_groups_and_conflicts_are_named():
    smiles = [*SMILES, "OCC", "Cl.NCCC", "C[C@H](N)CO", "C[C@@H](N)CO"]
    frame = molecules(smiles).assign(y=[0, 1] * 4 + [1, 1, 0, 1], heat=np.arange(12) / 7)
    result = prepared(frame, **BITS)
    assert same_groups(result.problem.dependence.groups, np.r_[0:8, 0, 1, 8, 8])
    assert "1 case (rows 1, 9)" in found(result, "conflicting-labels")["smiles"]
    assert prepared(frame, **BITS, group="none").problem.dependence.groups is None


def test_scaffolds_leave_ring_free_molecules_apart():
    groups = prepared(molecules(), **BITS, group="scaffold").problem.dependence.groups
    assert same_groups(groups, np.array([0, 1, 2, 2, 3, 4, 5, 6]))


def test_name_clashes_get_a_prefix_that_recompute_follows():
    frame = molecules().assign(MolWt=np.cos(np.arange(8)))
    result = prepared(frame, smiles="SMILES", drop="rdkit_Ipc")
    table = result.problem.table
    np.testing.assert_array_equal(table.column(table.position["MolWt"]), frame["MolWt"])
    assert list(result.set_aside) == ["smiles", "rdkit_Ipc"]
    names = ["rdkit_TPSA", "rdkit_MolWt"]
    again, findings = recompute(result.molecules, ["?", *SMILES[::-1]], names, lines=range(2, 11))
    np.testing.assert_array_equal(again[:0:-1], table.to_pandas()[names])
    assert again.iloc[0].isna().all()
    assert "lines 2" in findings[0].message


def test_recompute_notices_another_rdkit():
    record = replace(prepared(molecules(), **BITS).molecules, rdkit_version="2001.01.1")
    assert "2001.01.1" in recompute(record, SMILES, ["morgan_3"])[1][0].message
    with pytest.raises(InputError, match="has no 'Gone'"):
        recompute(record, SMILES, ["Gone"])


def test_held_out_molecules_get_the_same_features():
    first = prepared(molecules(), **BITS)
    problem = prepare_held_out(molecules(["?", *SMILES[:3]]), first, TableOptions(**BITS))
    np.testing.assert_array_equal(problem.table.read(), first.problem.table.read()[:3])
    assert [f.kind for f in problem.dependence.findings] == ["unreadable-smiles", "overlap"]


def test_public_bbbp(public_data):
    result = check_table(public_data / "BBBP.csv", "p_np", TableOptions(smiles="smiles"))
    assert result.problem.table.n_rows == 2039
    assert {"salts", "conflicting-labels", "repeated-structures"} <= {
        f.kind for f in result.findings
    }
