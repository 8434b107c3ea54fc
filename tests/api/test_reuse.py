from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from shop import molecule_table, shop_table
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import outshine
from outshine import InputError
from outshine.api.reuse import SelectedColumns

QUICK = {"method": "univariate", "quick": True, "n_jobs": 1}


@pytest.fixture(scope="module")
def result():
    return outshine.select(shop_table(), "spend", **QUICK)


@given(st.permutations(list(shop_table().columns)))
def test_columns_are_matched_by_name_in_any_order(result, order):
    new = shop_table(12, seed=1).set_axis(list("abcabcabcabc"))
    pd.testing.assert_frame_equal(result.transform(new[order]), new[result.selected])
    polar = pl.from_pandas(new)
    assert result.transform(polar.select(order)).equals(polar.select(result.selected))


def test_names_are_no_patterns_and_may_differ_in_case():
    frame = pl.DataFrame({"*": [1], "^a.*$": [2], "ab": [3], " PRICE": [4]})
    cut = SelectedColumns(["^a.*$", "price", "*"]).transform(frame)
    assert cut.to_dicts() == [{"^a.*$": 2, "price": 4, "*": 1}]


def test_everything_missing_is_named(result):
    with pytest.raises(InputError, match=r"lacks 2 .*'price'.*'visits'"):
        SelectedColumns(["price", "region", "visits"]).transform(shop_table()[["region"]])
    with pytest.raises(InputError, match="matched by name"):
        result.transform(shop_table().to_numpy())


def test_it_works_in_a_pipeline_without_fitting_anything():
    table = shop_table()
    step = SelectedColumns(["visits", "price"])
    model = clone(make_pipeline(step, LinearRegression())).fit(table, table["spend"])
    assert list(model[-1].feature_names_in_) == list(step.get_feature_names_out())
    assert model[-1].coef_ == pytest.approx([0.6, -2], abs=0.4)
    assert step.set_output(transform="polars").transform(table).columns == ["visits", "price"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_an_empty_selection_keeps_the_rows(frame):
    if frame is pl.DataFrame and not frame({"a": [1]}).drop("a").height:
        pytest.skip("this polars has no frame with rows but no columns")
    assert SelectedColumns([]).transform(frame({"a": [1, 2, 3], "b": [4, 5, 6]})).shape == (3, 0)


def test_a_selection_made_on_an_array_cuts_arrays():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 12))
    found = outshine.select(X, 3 * X[:, 10] + 2 * X[:, 2] + rng.normal(size=80), fdr=1e-4, **QUICK)
    np.testing.assert_array_equal(found.transform(X), X[:, [10, 2]])
    np.testing.assert_array_equal(found.transform(sparse.csr_array(X)).toarray(), X[:, [10, 2]])
    with pytest.raises(InputError, match="has 11 columns"):
        found.transform(X[:, 1:])


def test_descriptors_are_computed_again_from_smiles(tmp_path):
    chem = pytest.importorskip("rdkit.Chem")
    descriptors = pytest.importorskip("rdkit.Chem.Descriptors")
    found = outshine.select(molecule_table(), "y", smiles="smiles", keep="MolWt", **QUICK)
    new = pd.DataFrame({"MolWt": 0.0, "dose": [1, 2, 3], "smiles": ["CCBr", "C1CC", "OCCO"]})
    weights = [descriptors.MolWt(chem.MolFromSmiles(smiles)) for smiles in ("CCBr", "OCCO")]
    expected = [weights[0], np.nan, weights[1]]
    for frame in (new.set_axis([9, 9, 4]), pl.from_pandas(new)):
        with pytest.warns(UserWarning, match="1 of 3 SMILES"):
            cut = found.transform(frame)
        assert list(cut.columns) == found.selected
        assert list(cut["dose"]) == [1, 2, 3]
        np.testing.assert_allclose(cut["MolWt"].to_numpy(), expected)

    new.rename(columns={"smiles": "structure"}).to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match="'smiles'"):
        found.apply(tmp_path / "new.csv", tmp_path / "cut.csv")
    with pytest.warns(UserWarning, match="lines 3"):
        found.apply(tmp_path / "new.csv", tmp_path / "cut.csv", smiles="structure")
    written = pd.read_csv(tmp_path / "cut.csv")
    assert list(written.columns) == ["structure", *found.selected]
    np.testing.assert_allclose(written["MolWt"], expected)


def test_a_stored_result_of_format_1_still_cuts_tables():
    stored = outshine.load(Path(__file__).parents[1] / "io" / "selection-format-1.json")
    frame = pd.DataFrame({"noise": [1], "=cmd": [-2]})
    assert stored.shortlist_transformer.transform(frame).to_dict("list") == {"=cmd": [-2]}
    assert "forced in" in repr(stored)
