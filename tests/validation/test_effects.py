from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.data.convert import as_table
from outshine.data.dependence import RowDependence
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity, Survival
from outshine.stats.cox_regression import fit_cox
from outshine.validation.effects import describe_effects

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def effects_of(frame, target, n_leads=0, **settings):
    problem = Problem(as_table(frame), target, **settings)
    found = describe_effects(problem, list(frame), 0, 1, n_leads=n_leads)
    return {effect.name: effect for effect in found}


def normal(n_rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, len(names))), columns=list(names)), rng


def test_directions_and_sizes_of_a_quantity():
    X, rng = normal(2_000, "abu")
    X["kind"] = rng.choice(["low", "high", "middle"], len(X))
    y = 3 * X.a - X.b + X.u**2 + X.kind.map({"low": -2, "middle": 0, "high": 2})
    found = effects_of(X, Quantity("y", y.to_numpy() + rng.normal(size=len(X))))
    assert [each.direction for each in found.values()] == ["up", "down", "mixed", "by level"]
    a, kind = found["a"].contrast, found["kind"].contrast
    assert (a.after - a.before) / (float(a.end) - float(a.start)) == pytest.approx(3, rel=0.04)
    assert (kind.start, kind.end) == ("low", "high")
    assert kind.after - kind.before == pytest.approx(4, abs=0.3)
    seen = {each.label: each.n_rows for each in found["kind"].observed}
    assert seen == X.kind.value_counts().to_dict()


@pytest.mark.parametrize(("positive", "direction"), [(0, "up"), (1, "down"), (-1, "down")])
def test_the_direction_is_that_of_the_positive_class(positive, direction):
    X, rng = normal(500, "a")
    healthy = 1.0 * (X.a + rng.logistic(size=500) / 2 < 0).to_numpy()
    effect = effects_of(X, Classes("y", healthy, "", ("cancer", "healthy"), positive))["a"]
    assert effect.direction == effect.direction_alone == direction
    assert abs(effect.contrast.after - effect.contrast.before) == pytest.approx(0.93, abs=0.06)


def test_a_covariate_is_held_fixed_and_a_lead_is_not_blurred_by_its_twin():
    X, rng = normal(600, ["age", "own"])
    marker = pd.DataFrame({"marker": X.age + X.own / 2})
    y = Quantity("y", (4 * X.age - marker.marker + rng.normal(size=600) / 4).to_numpy())
    adjusted = effects_of(marker, y, covariates=as_table(X[["age"]]))["marker"]
    assert (adjusted.direction, adjusted.direction_alone) == ("down", "up")
    twins = X[["age"]].assign(twin=X.age + X.own / 1e3)
    assert effects_of(twins, y, n_leads=1)["age"] == effects_of(X[["age"]], y)["age"]


def test_under_time_a_driver_s_direction_is_not_that_of_a_shared_trend():
    X, rng = normal(400, "a")
    trend = np.linspace(0, 20, 400)
    y = Quantity("y", 3 * trend - (X.a + trend).to_numpy() + rng.normal(size=400) / 4)
    timed = RowDependence(time=np.arange(400))
    effect = effects_of(X.assign(a=X.a + trend), y, n_leads=1, dependence=timed)["a"]
    assert (effect.direction, effect.direction_alone) == ("down", "up")
    assert np.polyfit(effect.positions, effect.fitted, 1)[0] == pytest.approx(-1, abs=0.2)


def test_a_line_bends_only_where_the_data_call_for_it():
    X, rng = normal(600, ["bent", *"abcdefgh"])
    y = np.abs(X.bent) + 0.15 * X.iloc[:, 1:].sum(axis=1) + rng.normal(size=600)
    bent, *others = effects_of(X, Quantity("y", y.to_numpy())).values()
    assert bent.direction == "mixed"
    assert [each.direction for each in others] == ["up"] * 8


def test_a_list_too_long_for_its_rows_is_fitted_a_column_at_a_time():
    X, rng = normal(40, [f"g{j}" for j in range(12)])
    y = Quantity("y", X.g0.to_numpy() + rng.normal(size=40))
    assert effects_of(X, y, n_leads=1)["g7"] == effects_of(X[["g0", "g7"]], y, n_leads=1)["g7"]


def test_a_total_is_not_held_against_its_parts():
    X, rng = normal(500, "ab")
    X["total"] = X.a + X.b + rng.normal(size=500) / 20
    y = Quantity("y", (3 * (X.a + X.b) - X.total).to_numpy() + rng.normal(size=500) / 10)
    total = effects_of(X, y)["total"]
    assert (total.direction, total.others_fixed) == ("up", False)
    assert effects_of(X[["a", "total"]], y)["total"].others_fixed


def test_a_long_list_s_tail_gets_directions_beyond_the_leads():
    X, rng = normal(800, [f"g{j}" for j in range(60)])
    X["g59"] += X.g0
    y = Quantity("y", (4 * X.g0 + X.g58 - X.g59).to_numpy() + rng.normal(size=800))
    found = effects_of(X, y, n_leads=1)
    assert [bool(each.fitted) for each in found.values()] == [True] * 51 + [False] * 9
    assert (found["g58"].direction, found["g59"].direction) == ("up", "down")


def test_weights_count_rows_and_a_sample_keeps_a_rare_class_s_rate():
    X, rng = normal(60_000, "a")
    X["a"] = 1.0 * (X.a > 0)
    y = 1.0 * (rng.random(len(X)) < 0.002 + 0.008 * X.a).to_numpy()
    weights = 1 + 2 * y
    effect = effects_of(X, Classes("y", y, "", ("no", "yes")), weights=1e-6 * weights)["a"]
    rates = [np.average(y[X.a == value], weights=weights[X.a == value]) for value in (0, 1)]
    assert effect.fitted == pytest.approx(rates, rel=0.05)


@pytest.mark.filterwarnings("ignore:::lifelines.utils", "ignore:::lifelines.fitters.coxph_fitter")
@pytest.mark.parametrize("weighted", [False, True])
def test_cox_and_its_curves_agree_with_lifelines(weighted):
    lifelines = pytest.importorskip("lifelines")
    X, rng = normal(400, ["nodes", "treated"])
    X = X.assign(nodes=(X.nodes * 30).round(), treated=1.0 * (X.treated > 0))
    times = np.ceil(8 * rng.exponential(np.exp(0.7 * X.treated - X.nodes / 50)))
    events, weights = rng.random(400) < 0.6, rng.integers(1, 4 if weighted else 2, 400) * 1.0
    frame = X.assign(time=times, event=events, weight=weights)
    oracle = lifelines.CoxPHFitter().fit(frame, "time", "event", weights_col="weight").summary
    beta, covariance = fit_cox(X.to_numpy(), times, events, weights, 0)
    np.testing.assert_allclose(beta, oracle["coef"], rtol=1e-4)
    np.testing.assert_allclose(np.sqrt(np.diag(covariance)), oracle["se(coef)"], rtol=1e-4)

    target = Survival("time", times, events=events)
    found = effects_of(X, target, weights=weights if weighted else None)
    assert [each.direction for each in found.values()] == ["up", "down"]
    nodes, treated = (each.hazard_ratio for each in found.values())
    assert (nodes.step, treated.step) == ("per 10", "for 1 against 0")
    expected = np.exp([10, 1] * oracle["coef"])
    np.testing.assert_allclose([nodes.ratio, treated.ratio], expected, rtol=0.005)
    limits = oracle.loc["treated", ["exp(coef) lower 95%", "exp(coef) upper 95%"]].tolist()
    assert treated.interval == (None if weighted else pytest.approx(limits, rel=0.005))
    rows, effect = frame[frame.treated == 1], found["treated"]
    curve = lifelines.KaplanMeierFitter().fit(rows.time, rows.event, weights=rows.weight)
    ours = effect.observed[1].survival
    np.testing.assert_allclose(ours, curve.predict(effect.times[: len(ours)]), atol=1e-9)


def test_a_hazard_that_turns_is_compared_between_its_extremes():
    X, rng = normal(1500, ["age"])
    times = rng.exponential(np.exp(-X.age.abs())).round(3) + 0.001
    effect = effects_of(X, Survival("time", times, events=np.ones(1500, dtype=bool)))["age"]
    hazard = effect.hazard_ratio
    high, low = map(float, hazard.step.removeprefix("for ").split(" against "))
    assert effect.direction == "mixed"
    assert abs(low) < 0.5 < 1.4 < abs(high)
    assert 3 < hazard.interval[0] < hazard.ratio < hazard.interval[1]
    assert hazard.ratio == pytest.approx(np.exp(abs(high) - abs(low)), rel=0.25)


@settings(max_examples=25, deadline=None)
@given(st.integers(4, 60), st.sampled_from([1e-200, 1, 1e200]), st.integers(0, 2), st.integers(0))
def test_any_column_has_a_finite_effect(n_rows, scale, kind, seed):
    X, rng = normal(n_rows, "ag", seed)
    first = np.arange(n_rows) == 0
    X = X.assign(a=X.a * scale, copy=X.a, flat=1.0, rare=1.0 * first, empty=np.nan)
    X = X.assign(g=X.g.where(~first), label=[f"v{row}" for row in range(n_rows)])
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D")
    X["wild"] = X["copy"].where(~first, 4e17)
    half = np.arange(n_rows) % 2
    quantity = Quantity("y", rng.exponential(size=n_rows))
    target = [
        replace(quantity, values=quantity.values * scale),
        Classes("y", 1.0 * half, "", ("no", "yes")),
        Survival("y", quantity.values, events=half > 0),
    ][kind]
    for effect in effects_of(X, target).values():
        assert np.isfinite(effect.fitted).all()
        assert 0 < sum(each.n_rows for each in effect.observed) <= n_rows


def test_churn_falls_with_tenure(public_data):
    telco = pd.read_csv(public_data / "telco_churn.csv.gz", na_values=" ")
    churn = Classes("Churn", 1.0 * (telco.Churn == "Yes").to_numpy(), "", ("No", "Yes"))
    X = telco[["tenure", "Contract", "TotalCharges", "MonthlyCharges", "InternetService"]]
    assert effects_of(X, churn)["tenure"].direction == "down"
