import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

import outshine
from outshine import InputError

FAST = {"method": "univariate", "n_jobs": 1}


def make_table(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["dose", "age", "noise"])
    table.insert(0, "sample_id", [f"S{seed}-{k:04}" for k in range(n_rows)])
    table["site"] = rng.choice(["north", "south", "west"], n_rows)
    signal = 2 * table.dose - 1.5 * table.age + 3 * (table.site == "west")
    return table.assign(y=signal + rng.normal(size=n_rows) / 2)


TRAIN, NEW = make_table(300, 0), make_table(1000, 1)


@pytest.fixture(scope="module")
def result():
    return outshine.select(TRAIN, "y", **FAST)


def test_a_saved_model_predicts_a_file_with_intervals_that_cover(result, tmp_path):
    result.save(tmp_path)
    NEW.drop(columns="y").iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    made = outshine.load(tmp_path).predict(tmp_path / "new.csv")
    assert list(made) == ["sample_id", "prediction", "lower", "upper", "in_domain", "reason"]
    assert made.sample_id.tolist() == NEW.sample_id.tolist()
    np.testing.assert_allclose(made.prediction, result.predict(NEW).prediction)
    assert r2_score(NEW.y, made.prediction) > 0.95
    assert 0.92 < NEW.y.between(made.lower, made.upper).mean() < 0.98
    assert made.in_domain.mean() > 0.95


def test_every_row_stays_under_its_index_with_its_reason(result):
    new = NEW.head(6).astype({"dose": object}).set_axis(list("abcdea"))
    new.iloc[1, 1], new.iloc[2, 1], new.iloc[3, 4] = 1e6, "broken", "east"
    new.iloc[4, 1:] = np.nan
    with pytest.warns(UserWarning, match="1 of 6 rows"):
        made = result.predict(new)
    assert made.index.equals(new.index)
    assert made.prediction.isna().tolist() == [False, False, True, False, True, False]
    assert made.in_domain.tolist() == [True, False, False, False, False, True]
    for reason, cause in zip(made.reason[1:5], ["above", "broken", "level", "empty"], strict=True):
        assert cause in reason
    assert made.prediction.iloc[1] < 2 * TRAIN.y.max()


def test_a_missing_column_is_named(result):
    with pytest.raises(InputError, match="'dose'"):
        result.predict(NEW.drop(columns="dose"))


@pytest.mark.parametrize("labels", [("low", "high"), (1, 2)])
def test_classes_come_back_as_they_were_given(labels):
    def labelled(table):
        return table.assign(y=np.array(labels)[(table.y > 1).astype(int)])

    made = outshine.select(labelled(TRAIN), "y", **FAST).predict(NEW)
    assert (made.prediction == labelled(NEW).y).mean() > 0.85
    first, second = (made[f"probability_{label}"] for label in labels)
    np.testing.assert_allclose(first + second, 1)
    assert ((second > 0.5) == (made.prediction == labels[1])).all()


@pytest.mark.parametrize("model", ["linear", "forest"])
def test_survival_gets_a_relative_risk(model):
    times = np.random.default_rng(2).exponential(np.exp(-TRAIN.y / 3))
    table = TRAIN.assign(y=np.minimum(times, 2), died=1 * (times < 2))
    made = outshine.select(table, "y", event="died", model=model, **FAST).predict(NEW)
    assert "lower" not in made
    assert 0.5 < np.polyfit(NEW.y / 3, np.log(made.prediction), 1)[0] < 1.3


def test_several_targets_get_a_set_of_columns_each(tmp_path):
    rng = np.random.default_rng(2)
    table = TRAIN.assign(kind=np.where(TRAIN.noise + rng.normal(size=300) / 2 > 0, "a", "b"))
    outshine.select(table, ["y", "kind"], **FAST).save(tmp_path)
    made = outshine.load(tmp_path).predict(NEW)
    assert r2_score(NEW.y, made.y_prediction) > 0.95
    assert np.corrcoef(NEW.noise, made.kind_probability_a)[0, 1] > 0.8
    assert {"y_lower", "y_in_domain", "kind_in_domain"} < set(made)


def test_covariates_are_part_of_the_model():
    made = outshine.select(TRAIN, "y", adjust=["age"], **FAST).predict(NEW)
    assert r2_score(NEW.y, made.prediction) > 0.95


def test_a_users_model_predicts_only_from_the_live_result(tmp_path):
    live = outshine.select(TRAIN, "y", model=Ridge(), **FAST)
    assert r2_score(NEW.y, live.predict(NEW).prediction) > 0.95
    live.save(tmp_path)
    with pytest.raises(InputError, match=r"Ridge\(\), cannot be stored.*select again"):
        outshine.load(tmp_path).predict(NEW)


def test_a_quick_result_says_how_to_get_a_model():
    with pytest.raises(InputError, match="without --quick"):
        outshine.select(TRAIN, "y", quick=True, **FAST).predict(NEW)


def test_molecules_are_judged_by_their_similarity():
    ends = {"O": 0, "N": 1, "Cl": 4, "C(=O)O": -3}
    known = [("C" * n + end, n / 2 + shift) for n in range(1, 16) for end, shift in ends.items()]
    table = pd.DataFrame(known, columns=["smiles", "y"])
    result = outshine.select(table, "y", smiles="smiles", features="maccs", **FAST)
    new = pd.DataFrame({"smiles": ["CCCCCCCCCl", "c1ccc2ccccc2c1", "not a molecule"]})
    with pytest.warns(UserWarning, match="SMILES"):
        made = result.predict(new)
    assert made.in_domain.tolist() == [True, False, False]
    np.testing.assert_array_equal(made.similarity, [1, 0, np.nan])
    assert made.prediction.isna().tolist() == [False, False, True]
