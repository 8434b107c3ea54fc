import numpy as np
import pandas as pd
import pytest
from checked import customers, found, noise, prepared, same_groups
from hypothesis import given
from hypothesis import strategies as st

from outshine.prepare.checks import profile
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import check_table

RNG = np.random.default_rng(1)
SCATTERED = RNG.choice(10**6, 200, replace=False)

IDENTIFIERS = {
    "Unnamed: 0": np.sort(RNG.choice(900, 200, replace=False)),
    "lfd": np.arange(1, 201),
    "shuffled": RNG.permutation(200),
    "with holes": np.delete(np.arange(1, 211), np.arange(5, 200, 20)),
    "with copies": np.r_[1:171, 1:31],
    "PID": SCATTERED,
    "invoiceNo": SCATTERED,
    "label": [f"CHEMBL{k}" for k in SCATTERED],
}
MEASUREMENTS = {
    "income": SCATTERED,
    "loan": SCATTERED,
    "odometer": np.sort(SCATTERED),
    "Wiener index": SCATTERED,
    "Reynolds number": SCATTERED,
    "lipid": SCATTERED,
    "ID1": SCATTERED,
    "MID": RNG.normal(size=200),
    "Ipc": np.resize([1e308, -1e308, np.inf], 200),
    "sorted": np.sort(RNG.normal(size=200)),
    "built": np.arange(1820, 2020),
    "nm": np.arange(400, 800, 2),
    "dose_mg": np.arange(200),
    "region_id": np.arange(200) % 4,
    "answer": np.resize(["I do not agree with this at all", "I agree with this on the whole"], 200),
    "town": [f"town {k % 60}" for k in range(200)],
    "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(SCATTERED, unit="h"),
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifiers_are_set_aside(name):
    result = prepared(noise().assign(**{name: IDENTIFIERS[name]}))
    assert len(result.set_aside) == 1
    assert list(found(result, "identifier")) == list(result.identifiers) == list(result.set_aside)


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_stay(name):
    result = prepared(noise().assign(**{name: MEASUREMENTS[name]}))
    assert (result.set_aside, result.problem.dependence.independent) == ({}, True)


@given(st.integers(0, 10**6), st.integers(8, 300), st.integers(1, 7))
def test_whole_measurements_stay_however_the_rows_are_sorted(seed, n_rows, digits):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 10**digits, size=(n_rows, 6))).add_prefix("x")
    frame["y"] = frame["x0"] / 10**digits + rng.normal(size=n_rows) / 20
    assert not prepared(frame.sort_values(rng.choice(["x0", "y"]))).set_aside


def test_free_text_is_set_aside_but_not_carried_along():
    notes = [f"called about the bill on day {k}" if k % 3 else None for k in range(200)]
    result = prepared(noise().assign(notes=notes))
    assert (list(found(result, "free-text")), result.identifiers) == (["notes"], ())


def test_constant_and_empty_columns_are_named_and_stay():
    result = prepared(noise().assign(same=0.1, none=np.nan, ticked=[1.0, np.nan] * 100))
    assert (list(found(result, "constant")), list(found(result, "empty"))) == (["same"], ["none"])
    assert not result.set_aside


@pytest.mark.parametrize("name", ["customer_id", "kunde"])
@pytest.mark.parametrize("spell", [lambda k: k, lambda k: 1001 + k, lambda k: f"C-{k}"])
def test_the_entity_becomes_the_group(name, spell):
    frame, who = customers()
    result = prepared(frame.assign(**{name: [spell(k) for k in who]}))
    assert result.set_aside == {name: "the group"}
    assert same_groups(result.problem.dependence.groups, who)
    assert "--group none" in found(result, "group")[name]


def test_group_none_overrides_and_the_identifier_is_still_no_candidate():
    frame, who = customers()
    result = prepared(frame.assign(customer_id=SCATTERED[who]), group="none")
    assert result.problem.dependence.groups is None
    assert list(result.set_aside) == ["customer_id"]


def test_patients_are_groups_even_with_no_constant_column():
    who = np.arange(200) // 8
    for dropped in ((), "Patient"):
        result = prepared(noise().assign(Patient=who), drop=dropped)
        assert same_groups(result.problem.dependence.groups, who)


def test_the_outer_entity_is_the_group_and_its_aliases_are_set_aside():
    frame, who = customers()
    frame = frame.assign(visit_id=who, patient_id=who // 2, called=[f"P{k // 2}" for k in who])
    result = prepared(frame)
    assert same_groups(result.problem.dependence.groups, who // 2)
    assert set(result.set_aside) == {"visit_id", "patient_id", "called"}


def test_entities_without_a_key_form_groups_and_lose_no_column():
    frame, who = customers()
    result = prepared(frame)
    assert same_groups(result.problem.dependence.groups, who)
    assert (result.set_aside, list(found(result, "group"))) == ({}, [None])


def test_a_code_with_many_rows_each_is_only_reported():
    result = prepared(noise(1000).assign(store_id=np.arange(1000) % 25))
    assert (result.set_aside, list(found(result, "possible-group"))) == ({}, ["store_id"])


def towns(rng):
    town = rng.integers(28, size=1000)
    return pd.DataFrame(rng.normal(size=(28, 4))[town]).assign(Neighborhood=[f"t{k}" for k in town])


def years(rng):
    year = rng.integers(40, size=1000)
    return pd.DataFrame(rng.normal(size=(40, 8)).cumsum(axis=0)[year]).assign(built=1980 + year)


def conversions(rng):
    c = rng.integers(300, size=1000)
    return pd.DataFrame({power: (c + 1.0) ** power for power in (1, 2, 3, -1, -2, 0.5, 1.5, 4)})


def fingerprints(rng):
    return pd.DataFrame(rng.random((1000, 300)) < 0.02).astype(int)


@pytest.mark.parametrize("make", [towns, years, conversions, fingerprints])
def test_ordinary_columns_are_no_entity(make):
    result = prepared(noise(1000, 3).join(make(np.random.default_rng(0))))
    assert (result.set_aside, result.problem.dependence.groups) == ({}, None)


@pytest.mark.parametrize(
    "copy",
    [
        lambda y: y,
        lambda y: 32 - 1.8 * y,
        lambda y: 1e300 / y,
        lambda y: np.log10(y).round(4),
        lambda y: np.log1p(y),
        lambda y: y.mask(y.index % 4 == 0),
    ],
)
def test_a_rescaled_target_is_set_aside(copy):
    frame = noise().assign(y=lambda f: 10 * np.exp(f["y"]))
    result = prepared(frame.assign(again=copy(frame["y"])))
    assert result.set_aside == {"again": "a copy of the target"}
    assert list(found(result, "leak")) == ["again"]


@pytest.mark.parametrize("spelling", [["x", "b", "m"], [5, 1, 3]])
def test_a_respelled_target_is_set_aside_unless_kept(spelling):
    codes = np.random.default_rng(0).integers(3, size=200)
    frame = noise().assign(y=codes, again=np.array(spelling)[codes])
    assert list(prepared(frame).set_aside) == ["again"]
    kept = prepared(frame, keep="again")
    assert (kept.set_aside, list(found(kept, "leak"))) == ({}, ["again"])


@pytest.mark.parametrize(
    ("target", "column"),
    [
        (lambda f: 5 * f["x1"] + 0.01 * f["x2"], lambda f: f["x1"]),
        (lambda f: f["x1"] ** 2, lambda f: f["x1"]),
        (lambda f: np.cumsum(1 + f["x1"].abs()), lambda f: 1800 + f.index),
        (lambda f: f["x1"] > 0, lambda f: f["x1"]),
        (lambda f: f["x1"] > 0, lambda f: (f["x1"] > 0) ^ (f.index == 0)),
    ],
)
def test_a_near_perfect_predictor_is_reported_and_stays(target, column):
    result = prepared(noise(600).assign(y=target, strong=column).drop(columns="x1"))
    assert (result.set_aside, list(found(result, "leak"))) == ({}, ["strong"])


@pytest.mark.parametrize(
    ("target", "is_filled"),
    [
        (lambda f: f["y"] > 0.5, lambda f: f["y"]),
        (lambda f: f["y"] > 0.5, lambda f: f["y"] & (f["x2"] > 0)),
        (lambda f: f["y"].clip(lower=0), lambda f: f["y"] > 0),
    ],
)
def test_leaks_through_gaps(target, is_filled):
    frame = noise().assign(y=target)
    result = prepared(frame.assign(x1=frame["x1"].where(is_filled(frame))))
    assert (result.set_aside, list(found(result, "leak"))) == ({}, ["x1"])


def test_a_column_that_gives_away_one_class():
    labels = np.random.default_rng(0).choice(["a", "b", "new"], 200, p=[0.5, 0.4, 0.1])
    result = prepared(noise().assign(y=labels, part=np.where(labels == "new", "late", "early")))
    assert "'new'" in found(result, "leak")["part"]


@pytest.mark.parametrize("n_rows", [8, 12, 24, 60])
def test_luck_in_a_wide_table_is_no_leak(n_rows):
    rng = np.random.default_rng(0)
    gappy = np.where(rng.random((n_rows, 1000)) < 0.4, np.nan, rng.normal(size=(n_rows, 1000)))
    values = np.c_[rng.normal(size=(n_rows, 2000)), rng.integers(2, size=(n_rows, 4000)), gappy]
    result = prepared(values, np.arange(n_rows) % 2)
    assert (result.set_aside, found(result, "leak")) == ({}, {})


def test_columns_constant_in_large_groups_are_no_leaks():
    frame, who = customers(n_customers=40, n_constant=10)
    many = frame.assign(customer_id=who).loc[frame.index.repeat(10)]
    assert not found(prepared(many), "leak")


def test_sorted_rows_and_tiny_classes():
    assert not found(prepared(noise()), "sorted-rows")
    result = prepared(noise().sort_values("y"))
    assert (list(found(result, "sorted-rows")), result.problem.dependence.doubt) == (["y"], None)
    labels = ["a", "b"] * 99 + ["odd"] * 2
    assert "'odd'" in found(prepared(noise().assign(y=labels)), "tiny-class")["y"]


def test_a_sample_of_a_tall_table_finds_the_same(monkeypatch):
    frame, who = customers(n_customers=2000, n_constant=6, n_varying=3)
    rare = (who < 20).astype(int)
    frame = frame.assign(
        y=rare, kunde=who, lfd=range(len(who)), again=1 - rare, almost=rare, once=0
    )
    frame.loc[np.flatnonzero(who > 20)[0], ["almost", "once"]] = 1
    whole = prepared(frame)
    monkeypatch.setattr(profile, "SAMPLE_ROWS", (1000, 1000))
    sampled = prepared(frame)
    assert list(sampled.set_aside) == list(whole.set_aside) == ["kunde", "lfd", "again"]
    assert same_groups(sampled.problem.dependence.groups, who)
    assert not found(sampled, "constant")


WORKBOOK = "as_saved/constitutional_descriptors.xlsx"


@pytest.mark.parametrize(
    ("file", "target", "n_aside", "leaks"),
    [
        ("ames_housing.csv", "SalePrice", 3, set()),
        ("ozone.csv", "V4", 0, set()),
        ("alon_colon.csv", "class", 0, set()),
        ("logSdataset1290.csv", "logS", 1, set()),
        ("delaney_esol.csv", "measured log solubility in mols per litre", 2, set()),
        ("BBBP.csv", "p_np", 3, set()),
        (WORKBOOK, "Class label", 3, {"Class", "Set"}),
    ],
)
def test_public_tables(public_data, file, target, n_aside, leaks):
    result = check_table(public_data / file, target)
    assert (len(result.set_aside), set(found(result, "leak"))) == (n_aside, leaks)
    assert not found(result, "group")
    if file.startswith(("logS", "BBBP")):
        assert any("--smiles" in text for text in found(result, "identifier").values())


def test_public_workbook_without_the_unknown_class(public_data):
    result = check_table(public_data / WORKBOOK, "Class label", TableOptions(na="unkown"))
    assert (result.problem.table.n_rows, list(result.set_aside)) == (
        982,
        ["SMILES", "Class", "Set"],
    )


def test_public_air_quality_is_in_time_order(public_data):
    result = check_table(public_data / "as_saved/AirQualityUCI.csv", "C6H6(GT)")
    assert result.set_aside == {"Date": "the time"}
    np.testing.assert_array_equal(result.problem.dependence.time, np.arange(8991))
