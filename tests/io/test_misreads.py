"""Ordinary cells that are easily misread: each is read rightly, reported, or refused."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine import ShadowSelector
from outshine.core.errors import InputError
from outshine.data.convert import as_table
from outshine.io.cutting import read_extract
from outshine.io.tables import TableWarning, open_table, read_table

pytestmark = pytest.mark.filterwarnings("ignore::outshine.io.tables.TableWarning")
AMOUNTS = [239, 23955, 17, 1400, 86, 5120, 733, 61, 9004, 318, 2750, 45]


def opened(cells, **options):
    return open_table(pd.DataFrame({"x": cells}), **options)


def kinds(table):
    return [finding.kind for finding in table.findings]


@pytest.mark.parametrize(
    "spelling",
    [
        *("{}kg", "{} m²", "₹{}", "R$ {}", "USD {:,.2f}", "CHF {}", "Rs. {}", "{} zł", "{}円"),
        *("{} mg/dL", "{}°C", "{} kg/m2", "US${:,}.00", "{} days", "{}%", "{} €", "{} ㎡"),
    ],
)
def test_a_shared_unit_is_dropped(spelling):
    assert (
        opened([spelling.format(x) for x in AMOUNTS], decimal=".").table.column(0).tolist()
        == AMOUNTS
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "5 mg", "10 mg"], [0, 5, 10]),
        (["1 day", "2 days"], [1, 2]),
        (["$100", "90", "-$5", "($7)"], [100, 90, -5, -7]),
        (["1.5 kg", "2.5 kg", "3.5 kg", "800"], [1.5, 2.5, 3.5, np.nan]),
    ],
)
def test_what_counts_as_one_scale(cells, expected):
    np.testing.assert_array_equal(opened(cells).table.column(0), expected)


@pytest.mark.parametrize("share", [2, 6, 10])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        *[("{}.2K", "{}"), ("{}K", "{}"), ("{}.5 kg", "{}"), ("${}", "€{}"), ("{}%", "0.{}")],
        *[("{} nM", "{} µM"), ("{}g", "{}kg"), ("USD {}.50", "EUR {}.50"), ("${}M", "${}K")],
    ],
)
def test_mixed_scales_are_refused(one, other, share):
    cells = [(one if k < share else other).format(x) for k, x in enumerate(AMOUNTS)]
    with pytest.raises(InputError, match=r"'x' mixes scales .*--categorical"):
        opened(cells)
    assert set(opened(cells, categorical="x").table.columns[0].levels) == set(cells)


def test_a_few_values_on_mixed_scales_stay_labels():
    table = opened(["5%", "0.05", "$4", "5%"])
    assert table.table.columns[0].levels == ("$4", "0.05", "5%")
    assert kinds(table) == ["numbers-and-words"]


@pytest.mark.parametrize(
    "cells",
    [
        [f"S{x}" for x in AMOUNTS],
        [f"rs{x}" for x in AMOUNTS],
        [f"ID {k}" for k in range(1, 40)],
        [f"Lot {x}" for x in AMOUNTS],
        [f"E{k}.9" for k in range(10, 30)],
        [f"{k}{'TN'[k % 2]}" for k in range(100, 130)],
        [f"{k:03}A" for k in range(30)],
        [f"{'PC ' * (k % 2)}{x}" for k, x in enumerate(AMOUNTS)],
        ["2D", "3D", "2D"],
        [f"{day} {month}" for day in range(1, 9) for month in ("Jan", "Feb")],
        ["1Fam"] * 20 + ["Duplex"],
        ["[Fe]", "[NaH]", "CC", "[Na+].[Cl-]"],
    ],
)
def test_labels_with_numbers_are_no_amounts(cells):
    assert set(opened(cells).table.columns[0].levels) == set(cells)


@pytest.mark.parametrize("word", ["[Not Available]", "[Unknown]", "<missing>", "not reported"])
def test_a_remark_is_a_gap(word):
    table = opened(["alive", "dead", word, "alive"])
    np.testing.assert_array_equal(table.table.column(0), [0, 1, np.nan, 0])
    assert word in table.findings[0].message
    np.testing.assert_array_equal(
        opened(["1", word, word, "2"]).table.column(0), [1, np.nan, np.nan, 2]
    )


def test_na_among_codes_is_reported_and_can_be_kept(saved):
    path = saved("region,sex\nEU,male\nNA,NA\nAPAC,female\n")
    (finding,) = open_table(path).findings
    assert "'NA' in 'region' was read as missing" in finding.message
    frame = read_table(path, categorical=["region", "sex"])
    assert frame["region"].tolist() == ["EU", "NA", "APAC"]
    assert frame["sex"].isna().tolist() == [False, True, False]
    assert open_table(frame).table.columns[0].levels == ("APAC", "EU", "NA")
    assert open_table(path, na="NA").findings == ()


def test_a_full_stop_makes_no_new_label():
    table = opened(["<=50K", ">50K", "<=50K.", ">50K.", ">50K."])
    assert table.table.columns[0].levels == ("<=50K", ">50K")
    assert table.table.column(0).tolist() == [0, 1, 0, 1, 1]
    assert kinds(table) == ["spellings"]


def years_of(cells):
    return pd.to_datetime(opened(cells).table.column(0), unit="s").year.tolist()


def test_two_digit_years_are_past_unless_they_run_through_today():
    now = datetime.date.today().year
    for years in (
        [now - 78, now - 54],
        [now - 95, now - 90],
        [now - 2, now + 5],
        [now - 96, now - 70, now],
    ):
        assert years_of([f"13/04/{year % 100:02}" for year in years]) == years
        assert years_of([f"13-Apr-{year % 100:02}" for year in years]) == years
    assert kinds(opened(["13/04/72", "30/01/85"])) == ["date-order"]


@pytest.mark.parametrize("far", ["9999-12-31", "31/12/9999", "0001-01-01 00:00:00", "2999-12-31"])
def test_a_placeholder_date_is_a_reported_gap(far):
    table = opened(["1970-01-02", far, "1600-03-01"])
    old = (datetime.date(1600, 3, 1) - datetime.date(1970, 1, 1)).total_seconds()
    np.testing.assert_array_equal(table.table.column(0), [86_400, np.nan, old])
    assert kinds(table) == ["far-dates"]


@pytest.mark.parametrize("kind", [pa.timestamp("us"), pa.date32()])
def test_far_dates_in_parquet(tmp_path, kind):
    days = pa.array([datetime.datetime(1970, 1, 2), datetime.datetime(9999, 12, 31)]).cast(kind)
    pq.write_table(
        pa.table({"end": days}),
        path := tmp_path / "t.parquet",
        use_deprecated_int96_timestamps=True,
    )
    table = open_table(path)
    np.testing.assert_array_equal(table.table.column(0), [86_400, np.nan])
    assert kinds(table) == ["far-dates"]
    assert b"\n9999-12-31" in read_extract(path, ["end"]).to_bytes("out.csv")


@pytest.mark.parametrize("other", ["1", "0.25"])
def test_points_that_may_mark_thousands_are_reported(saved, other):
    path = saved("x\ty\n" + "".join(f"{x}\t{other}\n" for x in ("1.234", "950", "12.500")))
    (finding,) = open_table(path).findings
    assert "--decimal ," in finding.message
    assert read_table(path, decimal=",")["x"].tolist() == [1234, 950, 12500]
    assert open_table(path, decimal=".").findings == ()


def test_lost_decimal_marks_are_one_finding():
    values = np.random.default_rng(0).uniform(1, 9, (40, 300)).round(3)
    damaged = np.where(values == values.round(2), values, np.round(1000 * values))
    (finding,) = open_table(pd.DataFrame(damaged)).findings
    assert finding.kind == "lost-decimals"
    assert kinds(opened(["1739", "1.65", "1737", "1.8"])) == ["lost-decimals"]


def test_wide_ranges_are_no_lost_marks():
    values = np.random.default_rng(0).lognormal(3, 3, (80, 300))
    rounded = np.vectorize(lambda value: float(f"{value:.3g}"))(values)
    assert open_table(pd.DataFrame(rounded), sentinels=False).findings == ()


@pytest.mark.parametrize("prices", [[9, 19, 29, 99], [10, 25, 40, 99], [1.99, 2.99, 4.99, 99.99]])
def test_a_price_is_no_code(prices):
    price = np.random.default_rng(0).choice(prices, 500)
    frame = pd.DataFrame({"price": price, "listed": price[::-1], "paid": price})
    np.testing.assert_array_equal(open_table(frame, targets=["paid"]).table.read(), frame)


@pytest.mark.parametrize("codes", [[99], [-999], [-99], [9999], [98, 99]])
def test_a_code_in_the_target_alone_is_a_reported_gap(codes):
    rng = np.random.default_rng(0)
    y, coded = rng.uniform(0, 7, 300), np.arange(300) % 25 == 0
    frame = pd.DataFrame(
        {"x": rng.normal(size=300), "y": np.where(coded, rng.choice(codes, 300), y)}
    )
    table = open_table(frame, targets=["Y"])
    np.testing.assert_array_equal(table.table.column(1), np.where(coded, np.nan, y))
    assert "12 cells of 'y'" in table.findings[0].message
    np.testing.assert_array_equal(
        open_table(frame, targets=["y"], sentinels=False).table.read(), frame
    )


def test_a_doubtful_code_in_the_target_stays_and_is_in_the_verdict():
    frame = pd.DataFrame({"y": [*range(31), 99, 99]})
    table = open_table(frame, targets=["y"])
    assert table.table.column(0)[-1] == 99
    assert [finding.in_verdict for finding in table.findings] == [True]


def test_survey_codes_are_still_gaps():
    answers = np.random.default_rng(0).choice([1, 2, 3, 4, 5, 99], (200, 3)).astype(float)
    read = open_table(pd.DataFrame(answers)).table.read()
    np.testing.assert_array_equal(read, np.where(answers == 99, np.nan, answers))


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.integers(-(10**8), 10**8), min_size=2, max_size=12, unique=True),
    st.sampled_from(["{}", "{} kg", "{}mL", "$ {}", "{} €", "{}%"]),
    st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
)
def test_amounts_read_back_in_any_notation(cents, spelling, marks):
    table = str.maketrans(dict(zip(",.", marks, strict=True)))
    cells = [spelling.format(f"{amount / 100:,.2f}".translate(table)) for amount in cents]
    assert opened(cells, sentinels=False).table.column(0).tolist() == [c / 100 for c in cents]


def test_selectors_read_a_frame_as_select_does():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(20, 3, size=(100, 3)), columns=["cause", "a", "b"])
    y = frame["cause"] + rng.normal(size=100)
    frame["cause"] = ["instrument error", *map(repr, frame["cause"][1:])]
    frame.loc[::9, ["a", "b"]] = -999
    with pytest.warns(TableWarning) as warned:
        table = as_table(frame)
    expected = open_table(frame)
    assert [str(w.message) for w in warned] == [finding.message for finding in expected.findings]
    assert table.columns == expected.table.columns
    np.testing.assert_array_equal(table.read(), expected.table.read())
    assert "cause" in ShadowSelector(random_state=0, n_jobs=1).fit(frame, y).get_feature_names_out()


@pytest.mark.parametrize(
    "units", [[" x10^9/L"], ["×10⁹/l"], [" mL/min/1.73m²"], [" g/100g"], ["/µL"], [" mL", "ml"]]
)
def test_clinical_units_are_dropped(units):
    amounts = np.arange(30) * 1.5 + 2
    cells = [f"{amount}{units[k % len(units)]}" for k, amount in enumerate(amounts)]
    np.testing.assert_array_equal(as_table(pd.DataFrame({"v": cells})).column(0), amounts)


def test_quarters_and_weeks_are_their_first_days():
    cells = ["2023Q4", "2024-Q1", "Q3 2024", "2020-W53", "2021-W01"]
    days = pd.to_datetime(["2023-10-01", "2024-01-01", "2024-07-01", "2020-12-28", "2021-01-04"])
    seconds = (days - pd.Timestamp(0)).total_seconds()
    np.testing.assert_array_equal(as_table(pd.DataFrame({"v": cells})).column(0), seconds)
