"""Tables as studies make them: groups, time, covariates and follow-up. `error_rate.py` runs them.

A scenario returns X, y, how many leading columns matter, and what its user would pass: `groups`,
`time` (dates, or True for the order of the rows) and `adjust` (a frame of covariates).
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def remembering(rng, shape, memory):
    """Series of variance 1, each a share `memory` of its last value."""
    shocks = rng.normal(size=(shape[0] + 100, *shape[1:]))
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks, axis=0)[100:]


def days(n_rows, step="D"):
    return pd.date_range("2015-01-01", periods=n_rows, freq=step)


def follow_up(death, leaving):
    return np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)], names="event,time")


def customers(rng):
    """200 customers with 1 to 9 rows and one target each; 4 of their 40 traits matter."""
    groups = np.repeat(np.arange(200), rng.integers(1, 10, 200))
    traits = rng.normal(size=(200, 40))
    y = traits[:, :4].sum(axis=1) + rng.normal(size=200)
    X = np.hstack([traits[groups], rng.normal(size=(len(groups), 10))])
    return X, y[groups], 4, {"groups": groups}


def visits(rng):
    """60 subjects with 2 to 7 visits, who differ far more than their visits do."""
    groups = np.repeat(np.arange(60), rng.integers(2, 8, 60))
    X = rng.normal(size=(60, 30))[groups] + 0.5 * rng.normal(size=(len(groups), 30))
    y = 0.4 * X[:, :3].sum(axis=1) + 2 * rng.normal(size=60)[groups]
    return X, y + 0.5 * rng.normal(size=len(groups)), 3, {"groups": groups}


def diagnoses(rng):
    """120 subjects with one of three diagnoses and 1 to 12 samples; long-tailed counts."""
    groups, diagnosis = np.repeat(np.arange(120), rng.integers(1, 13, 120)), np.arange(120) % 3
    levels = rng.normal(size=(120, 40))
    levels[:, :3] += 1.2 * (diagnosis[:, None] == np.arange(3))
    X = rng.poisson(np.exp(levels[groups] + rng.normal(size=(len(groups), 40))))
    return X, diagnosis[groups], 3, {"groups": groups}


def sites(rng):
    """4 to 12 sites that shift every column, and a two-class target."""
    groups = rng.integers(rng.integers(4, 13), size=400)
    X = rng.normal(size=(12, 41))[groups] + rng.normal(size=(400, 41))
    return X[:, :-1], X[:, :3].sum(axis=1) + 1.5 * X[:, -1] > 0, 3, {"groups": groups}


def nested(rng):
    """40 subjects, each with 4 samples that were measured three times, in no order."""
    sample = rng.permutation(np.repeat(np.arange(160), 3))
    X = (rng.normal(size=(40, 31))[np.arange(160) // 4] + rng.normal(size=(160, 31)))[sample]
    X += 0.1 * rng.normal(size=X.shape)
    return X[:, :-1], 0.6 * X[:, :2].sum(axis=1) + X[:, -1], 2, {"groups": sample // 4}


def copies(rng):
    """40 of 200 rows are copies, and no column says so."""
    X, rows = rng.normal(size=(160, 50)), rng.permutation(np.r_[:160, :40])
    return X[rows], (X[:, 0] + rng.normal(size=160))[rows], 1, {}


def series_noise(rng):
    """200 steps of unrelated series with a long memory; the target is also measured with error."""
    X = remembering(rng, (200, 31), 0.95)
    return X[:, :-1], X[:, -1] + 0.5 * rng.normal(size=200), 0, {"time": True}


def walks(rng):
    """Random walks with a drift, which all seem related; the target follows two."""
    X = (rng.normal(size=(300, 23)) + 0.2 * rng.normal(size=23)).cumsum(axis=0)
    return X[:, :-1], 0.4 * X[:, :2].sum(axis=1) + X[:, -1], 2, {"time": days(300)}


def seasons(rng):
    """Years by day, week or month. Every column has a season, with a peak in December."""
    dates = days(*[(730, "D"), (208, "W"), (144, "MS")][rng.integers(3)])
    angle = 2 * np.pi * dates.day_of_year.to_numpy()[:, None] / 365
    X = 3 * np.cos(angle + rng.uniform(0, 7, 21)) + remembering(rng, (len(dates), 21), 0.5)
    X += np.outer(dates.month == 12, 2 * rng.normal(size=21))
    return X[:, :-1], 0.7 * X[:, :2].sum(axis=1) + X[:, -1], 2, {"time": dates}


def odd_cycles(rng):
    """No dates. All columns share a sawtooth of 5 to 40 steps, and a wave of another length."""
    steps, (first, second) = np.arange(400)[:, None], rng.uniform(5, 40, 2)
    X = (steps / round(first) + rng.random(21)) % 1 * 4 + remembering(rng, (400, 21), 0.5)
    X += 2 * np.sin(2 * np.pi * steps / second + rng.uniform(0, 7, 21))
    return X[:, :-1], 0.5 * X[:, :2].sum(axis=1) + X[:, -1], 2, {"time": True}


def lagged(rng):
    """One cause acts a step later, one three steps later, and one by a bend."""
    X = remembering(rng, (403, 20), 0.7)
    y = 0.6 * (X[2:-1, 0] + X[:-3, 1] + X[3:, 2] ** 2) + remembering(rng, (400,), 0.5)
    return X[3:], y, 3, {"time": days(400)}


def alarms(rng):
    """1,500 hours with a daily cycle and a drift; the target is whether a level is passed."""
    hours = np.arange(1500)[:, None]
    X = remembering(rng, (1500, 16), 0.8) + np.sin(hours * np.pi / 12 + rng.uniform(0, 7, 16))
    X += hours / 1500 * rng.normal(size=16)
    level = 0.7 * X[:, :2].sum(axis=1) + X[:, -1]
    return X[:, :-1], level > np.quantile(level, 0.8), 2, {"time": days(1500, "h")}


def states(rng):
    """A series of three classes, among columns that wander."""
    X = remembering(rng, (600, 16), 0.8) + rng.normal(size=(600, 16)).cumsum(axis=0) / 10
    level = X[:, :2].sum(axis=1) + X[:, -1]
    return X[:, :-1], pd.qcut(level, 3, labels=False), 2, {"time": days(600)}


def panel(rng):
    """3 to 20 shops over 60 weeks, with walks of their own and walks that all share."""
    n_shops = rng.integers(3, 21)
    own = rng.normal(size=(60, n_shops, 21)).cumsum(axis=0) + 3 * rng.normal(size=(n_shops, 21))
    own[:, :, 14:20] = 0
    X = (own + rng.normal(size=(60, 1, 21)).cumsum(axis=0)).reshape(-1, 21)
    options = {"groups": np.tile(np.arange(n_shops), 60), "time": days(60, "W").repeat(n_shops)}
    return X[:, :-1], 0.5 * X[:, :2].sum(axis=1) + X[:, -1], 2, options


def trial(rng):
    """80 patients at 5 visits, each on a course of their own; a fixed trait and a marker matter."""
    groups, visit = np.repeat(np.arange(80), 5), np.tile(np.arange(5), 80)
    X = rng.normal(size=(80, 26))[groups]
    course = visit[:, None] * (0.3 * rng.normal(size=(80, 16))[groups] + rng.normal(size=16) / 2)
    X[:, 10:] += course + rng.normal(size=(400, 16)) / 2
    X[:, [1, 10]] = X[:, [10, 1]]
    y = X[:, 0] + 0.6 * X[:, 1] + X[:, -1]
    return X[:, :-1], y, 2, {"groups": groups, "time": days(5, "MS")[visit]}


def orders(rng):
    """Eight orders on each of 150 days. Half of the columns belong to the day, and wander."""
    day = np.repeat(np.arange(150), 8)
    X = rng.normal(size=(1200, 21))
    X[:, ::2] = rng.normal(size=(150, 11)).cumsum(axis=0)[day] / 2
    y = 0.7 * X[:, 0] + 0.2 * X[:, 1] + X[:, -1] + rng.normal(size=1200)
    return X[:, :-1], y, 2, {"time": days(150)[day]}


def batches(rng):
    """Ten batches shift and stretch 100 genes, and hold unlike shares of the cases."""
    batch = rng.integers(10, size=200)
    y = rng.random(200) < np.linspace(0.05, 0.7, 10)[batch]
    X = rng.normal(size=(200, 100)) * rng.lognormal(0, 0.4, (10, 100))[batch]
    X += rng.normal(size=(10, 100))[batch] + np.outer(y, np.arange(100) < 6)
    return X, y, 6, {"adjust": pd.DataFrame({"batch": pd.Categorical(batch)})}


def ageing(rng):
    """Age and sex bend the mean and the spread of the target, of markers and of rare flags."""
    age, sex = rng.uniform(-1, 1, (400, 1)), rng.integers(2, size=(400, 1))
    bends, own = (
        np.hstack([age, age**2, np.abs(age - 0.3), sex, sex * age]),
        rng.normal(size=(400, 61)),
    )
    X = own * np.exp(0.7 * age) + bends @ (1.5 * rng.normal(size=(5, 61)))
    X[:, 20:40] = np.exp(X[:, 20:40] / 2)
    X[:, 40:60] = X[:, 40:60] > np.quantile(X[:, 40:60], 0.9, axis=0)
    y = X[:, -1] + 0.35 * X[:, :4].sum(axis=1)
    return X[:, :-1], y, 4, {"adjust": pd.DataFrame({"age": age[:, 0], "sex": sex[:, 0]})}


def grades(rng):
    """Three classes that follow age, as do the columns, a third of which are categories."""
    age = rng.normal(size=(500, 1))
    X = rng.normal(size=(500, 30)) + age * rng.normal(size=30)
    logits = np.hstack([age + X[:, :1], X[:, 1:2] - age, 0 * age])
    X = pd.DataFrame(X)
    for j in range(0, 30, 3):
        X[j] = pd.qcut(X[j], 4, labels=list("abcd"))
    X[0] = logits[:, 0] - age[:, 0]
    y = np.argmax(logits + rng.gumbel(size=(500, 3)), axis=1)
    return X, y, 2, {"adjust": pd.DataFrame({"age": age[:, 0]})}


def adjusted_visits(rng):
    """`visits`, where the subject's age and the sample's depth move every column and the target."""
    X, y, n_relevant, options = visits(rng)
    age, depth = rng.normal(size=60)[options["groups"]], rng.normal(size=len(y))
    bends = np.column_stack([age, age**2, depth])
    options["adjust"] = pd.DataFrame({"age": age, "depth": depth})
    return X + bends @ rng.normal(size=(3, 30)), y + bends.sum(axis=1), n_relevant, options


def survival(rng):
    """Three slopes and a bend set the hazard. Times are whole months, and half are censored."""
    X = rng.normal(size=(400, 60))
    death = rng.exponential(size=400) * np.exp(-0.45 * X[:, :3].sum(axis=1) - 0.4 * X[:, 3] ** 2)
    return X, follow_up(np.ceil(12 * death), np.ceil(8 * rng.exponential(size=400))), 4, {}


def dropouts(rng):
    """Five in six are censored. Twenty columns strongly set the follow-up, and not the hazard."""
    X, leaves = rng.normal(size=(800, 40)), rng.normal(size=(800, 1))
    X[:, 20:] = leaves + X[:, 20:] / 2
    death = rng.exponential(size=800) * np.exp(-0.5 * X[:, :2].sum(axis=1))
    return X, follow_up(death, rng.exponential(0.1, 800) * np.exp(1.3 * leaves[:, 0])), 2, {}


def adjusted_survival(rng):
    """Age sets the hazard, the follow-up and every column; three columns add to it."""
    age = rng.normal(size=(400, 1))
    X = rng.normal(size=(400, 50)) + age * rng.normal(size=50)
    death = rng.exponential(size=400) * np.exp(-age[:, 0] - 0.4 * X[:, :3].sum(axis=1))
    y = follow_up(death, rng.exponential(2, 400) * np.exp(age[:, 0] / 2))
    return X, y, 3, {"adjust": pd.DataFrame({"age": age[:, 0]})}


SCENARIOS = [
    *(customers, visits, diagnoses, sites, nested, copies),
    *(series_noise, walks, seasons, odd_cycles, lagged, alarms, states, panel, trial, orders),
    *(batches, ageing, grades, adjusted_visits, survival, dropouts, adjusted_survival),
]
