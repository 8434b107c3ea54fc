"""Groups and time, found by the values."""

import numpy as np
import pandas as pd
import pytest
from checked import customers, found, noise, prepared, same_groups, series
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.data import replicates, searched_table
from outshine.data.problem import pose_problem
from outshine.prepare.prepare import check_table


def visits(seed=0, n_subjects=50, agreement=0.7):
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_subjects), rng.integers(2, 7, n_subjects)))
    X = rng.normal(size=(n_subjects, 12))[who] * agreement**0.5
    X += rng.normal(size=X.shape) * (1 - agreement) ** 0.5
    y = rng.normal(size=n_subjects)[who] + rng.normal(size=len(who)) / 2
    return pd.DataFrame(X).add_prefix("x").assign(y=y), who


def measured_again(seed=0, n_samples=60, copies=3, error=0.1):
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_samples), copies))
    X = rng.normal(size=(n_samples, 20))[who] + error * rng.normal(size=(len(who), 20))
    return pd.DataFrame(X).add_prefix("x").assign(y=rng.normal(size=len(who))), who


CODES = np.random.default_rng(5).choice(10**6, 50, replace=False)


@pytest.mark.parametrize(
    ("name", "key"), [("USUBJID", [f"S-{k}" for k in CODES]), ("MRN", CODES), ("rat", range(50))]
)
def test_a_key_is_the_group_whatever_its_name_at_both_doors(name, key):
    frame, who = visits()
    frame[name] = np.array(key)[who]
    result = prepared(frame)
    assert result.set_aside == {name: "the group"}
    assert same_groups(result.problem.dependence.groups, who)
    fitted = pose_problem(frame, frame.pop("y"))
    assert same_groups(fitted.dependence.groups, who)
    assert name in fitted.table.names


def test_the_verdict_says_what_the_grouping_explains_and_none_brings_the_column_back():
    frame, who = visits()
    frame["country"] = [f"land {k}" for k in who]
    (finding,) = (f for f in prepared(frame).findings if f.in_verdict)
    ranks = frame["y"].rank()
    within = ((ranks - ranks.groupby(who).transform("mean")) ** 2).sum() / (len(who) - 50)
    assert f"explains {1 - within / ranks.var():.0%} of the target" in finding.message
    assert "new groups" in finding.message
    assert "country" in prepared(frame, group="none").problem.table.names


def test_in_doubt_a_column_stays_and_the_verdict_names_the_option():
    rng = np.random.default_rng(0)
    town = rng.integers(15, size=900)
    frame = noise(900, 20) + 0.5 * rng.normal(size=(15, 21))[town] * np.r_[[1] * 20, 3]
    result = prepared(frame.assign(town=[f"t{k}" for k in town]))
    assert (result.set_aside, result.problem.dependence.groups) == ({}, None)
    (finding,) = (f for f in result.findings if f.in_verdict)
    assert "--group 'town'" in finding.message


def test_a_whole_number_that_each_subject_has_groups_the_rows_and_stays():
    frame, who = visits()
    result = prepared(frame.assign(income=CODES[who], y=frame["y"] + CODES[who] / 2e5))
    assert same_groups(result.problem.dependence.groups, who)
    assert not result.set_aside


def test_a_copy_of_many_classes_is_a_leak_and_not_the_group():
    frame, who = visits(n_subjects=12)
    frame = frame.loc[frame.index.repeat(4)].reset_index(drop=True) + noise(4 * len(who), 12) / 2
    kinds = np.repeat(who, 4)
    result = prepared(frame.assign(y=[f"c{k}" for k in kinds], name=[f"n{k}" for k in kinds]))
    assert result.set_aside == {"name": "a copy of the target"}


def test_a_town_of_two_subjects_is_no_outer_group():
    frame, who = visits(agreement=0.95)
    result = prepared(frame.assign(who=[f"s{k}" for k in who], town=[f"t{k // 2}" for k in who]))
    assert result.set_aside == {"who": "the group"}


def test_a_sample_sheet_gives_structure_and_named_columns_but_no_candidates():
    frame, who = visits()
    frame["tube"] = [f"tube {k}" for k in range(len(who))]
    sheet = frame[["tube"]].assign(y=frame.pop("y"), rat=who, age=who % 7 + 0.5, sex=who % 2)
    result = prepared(frame, target_file=sheet.iloc[::-1], adjust="age", keep="sex")
    assert same_groups(result.problem.dependence.groups, who)
    assert result.problem.table.names == (*frame.columns[:-1], "sex")
    np.testing.assert_array_equal(result.problem.covariates.column(0), sheet["age"])
    assert result.row_names == tuple(frame["tube"])
    assert prepared(frame, target_file=sheet).set_aside["age"] == "in the sample sheet"
    assert prepared(frame, target_file=sheet, group="sex").problem.dependence.groups.max() == 1


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([1e-3, 0.05, 0.2]))
def test_replicates_need_no_key_and_no_target(seed, copies, error):
    frame, who = measured_again(seed, copies=copies, error=error)
    assert same_groups(pose_problem(frame, frame.pop("y")).dependence.groups, who)


def test_replicates_are_found_in_a_table_too_tall_to_compare_whole(monkeypatch):
    monkeypatch.setattr(searched_table, "SAMPLE_ROWS", 500)
    monkeypatch.setattr(replicates, "EXACT_ROWS", 500)
    frame, who = measured_again(n_samples=1000)
    assert same_groups(pose_problem(frame, frame.pop("y")).dependence.groups, who)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(20, 300))
def test_close_neighbours_in_a_few_dimensions_are_no_replicates(seed, n_factors, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_factors)) @ rng.normal(size=(n_factors, 30))
    assert pose_problem(X, rng.normal(size=n_rows)).dependence.independent


def test_the_steps_of_a_wide_walk_are_no_replicates():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 200)).cumsum(axis=0)
    assert pose_problem(X, rng.normal(size=200), time=False).dependence.independent


def test_related_coarse_columns_repeat_by_chance_but_copies_among_fine_ones_do_not():
    rng = np.random.default_rng(0)
    rank = rng.integers(3, size=600)
    X = np.column_stack([rank, 3.5**rank, -rank, rng.integers(80, size=600), rank > 0])
    assert pose_problem(X, rng.normal(size=600)).dependence.independent
    rows = np.r_[:600, :60]
    X = np.column_stack([X, rng.normal(size=(600, 2))])[rows]
    assert same_groups(pose_problem(X, rng.normal(size=660)).dependence.groups, rows)


def test_a_date_of_birth_is_kept_even_if_other_columns_age_too():
    rng = np.random.default_rng(0)
    age = np.sort(rng.uniform(20, 80, 400))
    frame = noise(400, 6) + np.outer(age / 10, [0, 1, 1, 1, 0, 0, 2])
    frame["born"] = pd.Timestamp("2024") - pd.to_timedelta((age * 365).round(), "D")
    result = prepared(frame)
    dependence = result.problem.dependence
    assert (result.set_aside, dependence.independent, dependence.doubt) == ({}, True, None)


def test_a_date_that_the_target_follows_is_the_time_and_a_candidate():
    frame = series().assign(day=pd.date_range("2020", periods=400))
    result = prepared(frame.assign(y=noise(400)["x1"] + np.arange(400) / 100))
    assert (result.time_column, result.set_aside) == ("day", {})
    assert result.problem.dependence.dated


def test_quarters_are_a_series_though_neighbours_differ_and_months_are_no_groups():
    for step, period in (("QS", 4), ("MS", 12)):
        dates = pd.date_range("1990", periods=120, freq=step)
        frame = noise(120, 6) + 3 * np.cos(2 * np.pi * np.arange(120)[:, None] / period + range(7))
        result = prepared(frame.assign(day=dates, month=dates.month_name()))
        assert (result.set_aside, result.problem.dependence.groups) == ({"day": "the time"}, None)


def test_a_date_in_the_index_is_the_time():
    result = prepared(series().set_axis(pd.date_range("2020", periods=400)))
    np.testing.assert_array_equal(result.problem.dependence.time, np.arange(400))
    assert not result.set_aside


def test_batches_in_a_row_void_the_claim_unless_they_are_adjusted_for():
    batch = np.arange(240) // 60
    frame = noise(240, 10) + 3 * np.random.default_rng(1).normal(size=(4, 11))[batch]
    frame["batch"] = np.array(list("CADB"))[batch]
    assert prepared(frame).problem.dependence.doubt
    assert not prepared(frame, adjust="batch").problem.dependence.doubt


def test_subjects_seen_on_the_same_days_are_no_series_without_a_memory():
    frame, _ = customers(n_customers=30)
    rows = np.repeat(np.arange(30), 12)
    frame = frame.drop_duplicates("x0").iloc[rows].reset_index(drop=True) + noise(360, 50) / 3
    frame = frame.assign(KRZ=rows, day=np.tile(pd.date_range("2020", periods=12), 30))
    result = prepared(frame)
    assert (result.set_aside, result.problem.dependence.time) == ({"KRZ": "the group"}, None)


@pytest.mark.parametrize(
    ("file", "target", "aside"),
    [
        ("titanic.csv", "Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
        ("telco_churn.csv.gz", "Churn", ["customerID"]),
        ("bike_day.csv", "cnt", ["instant", "dteday", "casual", "registered"]),
        ("bace.csv.gz", "pIC50", ["smiles", "CID", "Class", "Model", "canvasUID"]),
    ],
)
def test_public_tables_gain_no_groups(public_data, file, target, aside):
    result = check_table(public_data / file, target)
    assert (list(result.set_aside), found(result, "group")) == (aside, {})
    assert file.startswith("bace") or result.problem.dependence.groups is None


def test_public_stool_samples_are_grouped_by_the_sheet(public_data):
    sheet = public_data / "HMP2_metadata.tsv"
    result = prepared(public_data / "HMP2_taxonomy.tsv.gz", "diagnosis", target_file=sheet)
    assert (result.group_column, result.problem.table.n_columns) == ("subject", 87)


def walks(n_rows=200, seed=0):
    steps = np.random.default_rng(seed).normal(size=(n_rows, 7))
    return pd.DataFrame(steps.cumsum(axis=0), columns=[*"abcdef", "y"])


DAYS = pd.date_range("2001-03-05", periods=200)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("name", "moments"),
    [
        ("Jahr", np.arange(1820, 2020)),
        ("week", np.arange(200)),
        ("Tag", DAYS.strftime("%Y%m%d").astype(int)),
        ("ts", 1_600_000_000 + 3600 * np.arange(200)),
        ("Quartal", [f"{1970 + k // 4}Q{k % 4 + 1}" for k in range(200)]),
        ("KW", pd.date_range("2019", periods=200, freq="7D").strftime("%G-W%V")),
    ],
)
def test_time_need_not_be_written_as_dates(name, moments, shuffled):
    frame = walks().assign(**{name: moments})
    result = prepared(frame.sample(frac=1, random_state=0) if shuffled else frame)
    dependence = result.problem.dependence
    assert (result.time_column, dependence.doubt) == (name, None)
    np.testing.assert_array_equal(frame[name].to_numpy()[np.sort(dependence.time)], moments)
    if name == "Tag":
        assert dependence.dated
        assert set(np.diff(np.sort(dependence.moments))) == {86_400}


def test_years_are_the_time_of_a_panel():
    rng = np.random.default_rng(0)
    lands = [walks(25, k) + rng.normal(0, 6, 7) for k in range(20)]
    frame = pd.concat(
        land.assign(Land=f"L{k}", Jahr=np.arange(1990, 2015)) for k, land in enumerate(lands)
    )
    result = prepared(frame.sample(frac=1, random_state=0))
    assert (result.group_column, result.time_column) == ("Land", "Jahr")


def test_even_steps_that_everything_follows_are_no_time():
    rng = np.random.default_rng(0)
    dose = 5 * rng.permutation(200)
    frame = pd.DataFrame(dose[:, None] / 100 + rng.normal(size=(200, 7)), columns=[*"abcdef", "y"])
    assert prepared(frame.assign(dose=dose)).time_column is None
    assert prepared(noise().assign(day=np.arange(200))).time_column is None


def subjects(sizes, seed=0):
    rng = np.random.default_rng(seed)
    subject = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values = 1.5 * rng.normal(size=(len(sizes), 13))[subject] + rng.normal(size=(len(subject), 13))
    return pd.DataFrame(values, columns=[*"abcdefghijkl", "y"]), subject


def test_a_key_of_few_values_stays_a_candidate_but_costs_the_claim():
    frame, subject = subjects([25] * 8)
    frame["Maus"] = [f"M{k}" for k in subject]
    result = prepared(frame)
    assert (result.set_aside, result.problem.dependence.groups) == ({}, None)
    assert "'Maus'" in result.problem.dependence.doubt
    for settled in ({"group": "Maus"}, {"group": "none"}, {"adjust": "Maus"}):
        assert prepared(frame, **settled).problem.dependence.doubt is None


def test_scattered_codes_are_a_key_with_uneven_visits():
    frame, subject = subjects([1] * 20 + [2] * 30 + [4] * 14 + [14] * 6)
    frame["NHS"] = np.random.default_rng(1).integers(10**6, 10**7, 70)[subject]
    assert prepared(frame).group_column == "NHS"
