"""Tables with known drivers, made to strain the model behind `DriverSelector`.

Each scenario takes a generator and a function that loads a public table's columns, and returns a
`Planted`.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit
from scipy.stats import rankdata

PUBLIC = {
    "logS": ("logSdataset1290.csv", ["Unnamed: 0", "logS"]),
    "bace": ("bace.csv.gz", ["pIC50", "Class"]),
    "ames": ("ames_housing.csv", ["Unnamed: 0", "Order", "PID", "SalePrice"]),
    "telco": ("telco_churn.csv.gz", ["customerID", "Churn"]),
    "colon": ("alon_colon.csv", ["class"]),
    "golub": ("golub_leukemia.csv.gz", ["class"]),
    "meats": ("meats.csv", ["fat", "water", "protein"]),
}


@dataclass
class Planted:
    X: pd.DataFrame
    y: np.ndarray
    causes: list
    settings: dict = field(default_factory=dict)
    fit: dict = field(default_factory=dict)


def read_public(folder, name):
    file, others = PUBLIC[name]
    table = pd.read_csv(folder / file, na_values=[" "]).drop(columns=others)
    return table.select_dtypes("number") if name == "bace" else table


def unit(values):
    values = np.asarray(values, dtype=float)
    return (values - values.mean()) / (values.std() or 1)


def places(column):
    return (rankdata(column.fillna(column.median())) - 0.5) / len(column)


def trimmed(column):
    column = column.fillna(column.median())
    return unit(column.clip(*column.quantile([0.02, 0.98])))


def odd_shape(rng, column):
    """A step anywhere, a window, a wave, a hinge, an S, a V, a cube or a line; or level effects."""
    if not pd.api.types.is_numeric_dtype(column):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        return unit(rng.normal(size=codes.max() + 1)[codes])
    u, x, at = places(column), trimmed(column), rng.uniform(0.15, 0.85)
    knot = np.quantile(x, at)
    shapes = [u > at, np.abs(u - at) < 0.15, np.sin(12 * u), np.maximum(x, knot)]
    shapes += [np.tanh(3 * (x - knot)), np.abs(x - knot), x**3, x]
    shape = np.asarray(shapes[rng.integers(len(shapes))], dtype=float)
    return unit(shape if shape.std() > 1e-9 else u) * rng.choice([-1, 1])


def draw(rng, table, n_rows, n_causes):
    X = table.iloc[rng.choice(len(table), n_rows, replace=False)].reset_index(drop=True)
    lively = [c for c in X if X[c].value_counts(normalize=True, dropna=False).iloc[0] <= 0.8]
    return X, [str(name) for name in rng.choice(lively, n_causes, replace=False)]


def summed(effects):
    return unit(np.linspace(0.6, 1.4, len(effects)) @ np.array(effects))


def plant(rng, table, n_rows, n_causes):
    X, causes = draw(rng, table, n_rows, n_causes)
    return X, summed([odd_shape(rng, X[c]) for c in causes]), causes


def chained(rng, n_rows, n_columns, correlation):
    noise = rng.normal(size=(n_rows, n_columns + 50))
    values = lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], noise)[:, 50:]
    return pd.DataFrame(values).add_prefix("x").iloc[:, rng.permutation(n_columns)]


def shapes(rng, load):
    """Eight odd shapes among 590 descriptors."""
    X, signal, causes = plant(rng, load("bace"), 1200, 8)
    return Planted(X, signal + 0.5 * rng.normal(size=1200), causes)


def precise(rng, load):
    """Five odd shapes with 1% of noise, so that every misfit shows."""
    X, signal, causes = plant(rng, load("logS"), 1000, 5)
    return Planted(X, signal + 0.1 * rng.normal(size=1000), causes)


def outliers(rng, load):
    """Noise with Student's tails, of 1.5 degrees of freedom."""
    X, signal, causes = plant(rng, load("logS"), 600, 5)
    return Planted(X, signal + 0.4 * rng.standard_t(1.5, 600), causes)


def uneven(rng, load):
    """The noise is twenty times as wide at one end of a cause as at the other."""
    X, signal, causes = plant(rng, load("logS"), 600, 4)
    spread = np.exp(3 * places(X[causes[-1]])) / 12
    return Planted(X, signal + spread * rng.normal(size=600), causes)


def counts(rng, load):
    """Overdispersed counts, many of them zero."""
    X, signal, causes = plant(rng, load("ames"), 1500, 6)
    y = rng.poisson(np.exp(np.clip(signal, -3, 3)) * rng.gamma(4, 0.25, 1500))
    return Planted(X, y, causes, {"task": "regression"})


def saturating(rng, load):
    """A percentage that levels off at both ends, with noise added afterwards."""
    X, signal, causes = plant(rng, load("logS"), 800, 5)
    return Planted(X, 100 * expit(2 * signal) + 8 * rng.normal(size=800), causes)


def gates(rng, load):
    """The larger of two columns, a ratio, and an effect that needs two columns to be high."""
    X, causes = draw(rng, load("logS"), 1000, 6)
    a, b, c, d, e, f = (places(X[name]) for name in causes)
    effects = [unit(np.maximum(a, b)), unit(c / (d + 0.3)), unit((e > 0.4) & (f > 0.4))]
    return Planted(X, summed(effects) + 0.55 * rng.normal(size=1000), causes)


def triple(rng, load):
    """Three columns act through their product as well as alone, which no term can express."""
    X = chained(rng, 1000, 60, 0.8)
    a, b, c = (X[f"x{j}"] for j in (10, 30, 50))
    return Planted(X, a + b + c + a * b * c + rng.normal(size=1000), ["x10", "x30", "x50"])


def long(rng, load):
    """20,000 rows, where the least misfit is significant, among columns correlated 0.95."""
    X, signal, causes = plant(rng, chained(rng, 20_000, 40, 0.95), 20_000, 5)
    return Planted(X, signal + 0.5 * rng.normal(size=20_000), causes)


def bits(rng, load):
    """A class of one in ten, from six of 500 related bits that are set in 0.3% to 30% of rows."""
    shares = np.geomspace(0.003, 0.3, 500)
    X = (chained(rng, 2000, 500, 0.8).rank(pct=True) < shares) * 1
    causes = list(rng.choice(X.columns[shares > 0.04], 6, replace=False))
    odds = X[causes].to_numpy() @ np.full(6, 1.7) - 4
    return Planted(X, rng.random(2000) < expit(odds), causes)


def churn(rng, load):
    """A class of one in twenty, from four of a customer table's tangled columns."""
    X, signal, causes = plant(rng, load("telco"), 5000, 4)
    return Planted(X, rng.random(5000) < expit(1.3 * signal - 3.7), causes)


def tumours(rng, load):
    """Two classes in 62 rows, which one of 2,000 genes all but separates."""
    X, causes = draw(rng, load("colon"), 62, 1)
    return Planted(X, unit(places(X[causes[0]])) + 0.25 * rng.normal(size=62) > 0, causes)


def classes(rng, load):
    """Five classes of unlike sizes, each but the first favoured by a column of its own."""
    X, causes = draw(rng, load("logS"), 1000, 4)
    odds = np.column_stack([np.zeros(1000), *(1.5 * odd_shape(rng, X[c]) for c in causes)])
    return Planted(X, np.argmax(odds - np.arange(5) / 2 + rng.gumbel(size=(1000, 5)), 1), causes)


def survival(rng, load):
    """Four odd shapes set the hazard. Times tie, and another column censors two rows in three."""
    X, causes = draw(rng, load("logS"), 800, 5)
    death = rng.exponential(size=800) * np.exp(-summed([odd_shape(rng, X[c]) for c in causes[1:]]))
    leaving = rng.exponential(size=800) * np.exp(trimmed(X[causes[0]])) / 3
    times = np.ceil(50 * np.minimum(death, leaving))
    y = np.rec.fromarrays([death <= leaving, times], names="event,time")
    return Planted(X, y, causes[1:])


def weighted(rng, load):
    """Sampling weights that span two orders of magnitude."""
    X, signal, causes = plant(rng, load("logS"), 1000, 4)
    fit = {"sample_weight": rng.lognormal(size=1000)}
    return Planted(X, signal + 0.6 * rng.normal(size=1000), causes, fit=fit)


def subjects(rng, load):
    """Two classes that are constant within 100 subjects, each measured 2 to 9 times."""
    who = np.repeat(np.arange(100), rng.integers(2, 10, 100))
    truth = chained(rng, 100, 50, 0.5)
    X = truth.iloc[who].reset_index(drop=True) + 0.5 * rng.normal(size=(len(who), 50))
    y = (truth["x10"] + truth["x30"] + 0.7 * rng.normal(size=100) > 0).to_numpy()[who]
    return Planted(X, y, ["x10", "x30"], fit={"groups": who})


def sites(rng, load):
    """Twelve sites shift every column and the target; two columns act within them."""
    where = rng.integers(12, size=400)
    X = chained(rng, 400, 50, 0.5) + 2 * rng.normal(size=(12, 50))[where]
    y = 0.4 * (X["x10"] + X["x30"]) + 2 * rng.normal(size=12)[where] + rng.normal(size=400)
    return Planted(X, y, ["x10", "x30"], fit={"groups": where})


def pathways(rng, load):
    """Twenty families of eight columns. In three, every member has a weak effect."""
    X = chained(rng, 400, 160, 0.3)
    families = {f"f{k}": [f"x{j}" for j in range(8 * k, 8 * k + 8)] for k in range(20)}
    causes = families["f2"] + families["f9"] + families["f15"]
    y = X[causes] @ rng.choice([-0.12, 0.12], 24) + rng.normal(size=400)
    return Planted(X, y, causes, {"families": families})


def bands(rng, load):
    """Two channels of near-infrared spectra, in their order, after a standard normal variate."""
    X, causes = draw(rng, load("meats"), 215, 2)
    X = X.sub(X.mean(axis=1), axis=0).div(X.std(axis=1), axis=0)
    signal = summed([unit(X[c]) * rng.choice([-1, 1]) for c in causes])
    return Planted(X, signal + 0.2 * rng.normal(size=215), causes)


def nothing(rng, load):
    """No driver: a rare class, or Cauchy noise, beside a house table's rare levels and outliers."""
    X, _ = draw(rng, load("ames"), 400, 0)
    return Planted(X, rng.standard_cauchy(400) if rng.random() < 0.5 else np.arange(400) < 16, [])


def lines(rng, load):
    """Fifteen straight lines among 200 normal columns correlated 0.8."""
    X, causes = draw(rng, chained(rng, 500, 200, 0.8), 500, 15)
    signal = summed([X[c] * rng.choice([-1, 1]) for c in causes])
    return Planted(X, signal + 0.65 * rng.normal(size=500), causes)


def curves(rng, load):
    """Eight odd shapes among 196 descriptors."""
    X, signal, causes = plant(rng, load("logS"), 1000, 8)
    return Planted(X, signal + 0.58 * rng.normal(size=1000), causes)


def genes(rng, load):
    """Two lines among 7,129 genes, in 72 rows."""
    X, causes = draw(rng, load("golub"), 72, 2)
    return Planted(X, summed([trimmed(X[c]) for c in causes]) + 0.5 * rng.normal(size=72), causes)


PEER_SCENARIOS = [lines, curves, genes]
SCENARIOS = [
    shapes, precise, outliers, uneven, counts, saturating, gates, triple, long, bits, churn,
    tumours, classes, survival, weighted, subjects, sites, pathways, bands, nothing,
]  # fmt: skip
