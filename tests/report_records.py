"""Records built by hand, so that the report's tests fit nothing."""

from dataclasses import replace

import numpy as np

from outshine.core.findings import Finding
from outshine.results.columns import CONSTANT
from outshine.results.drivers import Driver, Drivers
from outshine.results.effects import Contrast, Effect, HazardRatio, Observed
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.results.study import (
    ComparedMethod,
    MethodComparison,
    PairedDifference,
    Predictions,
    Randomisation,
    Shortlist,
    ShortlistEntry,
    Stability,
    Step,
    Study,
    Substitute,
    Validation,
)

HOSTILE = (
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "</script><!--",
    "$x^$",
    "[bold]",
    "=cmd",
    "{{ 7 * 7 }}",
    "溶解度",
    "_hidden",
    "long" * 60,
)


def selection(method="shadow", n_columns=40, n_kept=8, names=None, **changes):
    """Column j has the j-th largest evidence, and the first `n_kept` are Confirmed."""
    names = names or tuple(f"c{j}" for j in range(n_columns))
    places = np.arange(len(names))
    kept = places < n_kept
    strength = 200 / (1 + places) ** 1.5
    qvalue = np.where(kept, 0.09 * (1 + places) / max(n_kept, 1), 0.2 + 0.7 * places / len(names))
    rounds = strength * np.linspace(0.8, 1.2, 9)[:, None]
    rounds[5:, ~kept] = np.nan
    evidence, details = {
        "shadow": (
            {"score": strength, "qvalue": qvalue, "fwer_pvalue": np.minimum(3 * qvalue, 1)},
            {
                "shadow_max": np.array([3.0, 4.0, 9.0]),
                "shadow_quantiles": np.array([-1.5, -0.6, 0.0, 0.6, 2.0]),
                "score_threshold": strength[kept].min() if kept.any() else None,
                "n_rounds": 3,
                "n_trees": 1000,
            },
        ),
        "boruta": (
            {"importance": strength, "hits": 9.0 * kept},
            {
                "history_by_column": rounds,
                "shadow_min": np.zeros(9),
                "shadow_mean": np.ones(9),
                "shadow_max": np.full(9, 7.0),
            },
        ),
        "adjusted": (
            {"importance": strength, "deviation": strength / 5, "negative_rate": 0.4 * ~kept},
            {"kept_per_pass": [n_kept], "threshold": 0.0},
        ),
        "vip": ({"vip": np.where(kept, 1.5, 0.5)}, {"threshold": 1.0, "n_components": 2}),
        "lasso": ({"magnitude": strength * kept, "coefficient": -strength * kept}, {}),
    }[method]
    built = Selection(
        method=method,
        names=names,
        decisions=decisions_from(kept),
        reasons=tuple("Beats the shadows." if k else "No better than a shadow." for k in kept),
        support=kept,
        evidence=evidence,
        guarantee=Guarantee("fdr", 0.1) if method == "shadow" else Guarantee(),
        details=details,
    )
    return replace(built, **changes)


def validation(**changes):
    built = Validation(
        metric="r2",
        model="random forest",
        scheme="5 shuffled folds",
        score=0.9,
        interval=(0.88, 0.92),
        fold_scores=(0.89, 0.91),
        shortlist_score=0.885,
        shortlist_interval=(0.86, 0.905),
        all_columns_score=0.91,
        random_columns_score=0.6,
        chance_score=-0.01,
        better_than_chance=True,
        stability=Stability(0.8, 0.05, 10, "10 half-samples", {"c0": 1.0, "c1": 0.7}),
        randomisation=Randomisation(tuple(np.linspace(-0.1, 0.05, 19)), 0.05),
    )
    return replace(built, **changes)


def study(chosen=None, **changes):
    chosen = chosen or selection()
    others = tuple(Substitute(name, -0.93) for name in chosen.names[-2:])
    entries = tuple(ShortlistEntry(name, "up", others) for name in chosen.selected[:3])
    built = Study(
        target="logS",
        task="regression",
        task_reason="as asked",
        classes=(),
        n_rows=1290,
        selection=chosen,
        set_aside={"id": "An identifier."},
        findings=(Finding("identifier", "id", "'id' is an identifier. Force it in with keep."),),
        steps=(Step(chosen.method, len(chosen.names), int(chosen.support.sum())),),
        shortlist=Shortlist(entries, "r2", (1, 3, 8), (0.6, 0.89, 0.9), (0.03, 0.02, 0.02)),
        validation=validation(),
        provenance={
            "versions": {"outshine": "9.8.7", "numpy": "2.1.0"},
            "seed": 0,
            "data_sha256": "ab" * 32,
            "source": "solubility.csv",
            "command": "outshine select solubility.csv --target logS",
        },
    )
    return replace(built, **changes)


def paired(difference, margin=0.01):
    return PairedDifference(difference, (difference - margin, difference + margin))


def effect(name, task="regression", kind="number"):
    """It falls from 0.55 at 1, through 0.2 at 30, to 0.06 at 72."""
    positions, fitted, is_survival = (1.0, 30.0, 72.0), (0.55, 0.2, 0.06), task == "survival"
    observed = tuple(
        Observed(f"{name} {x:g}", x, 100, y, (y / 2, y * 1.5), (1, 1 - y / 2, 1 - y) * is_survival)
        for x, y in zip(positions, fitted, strict=True)
    )
    direction = "down" if kind == "number" else "by level"
    built = Effect(name, direction, kind, direction, positions, fitted, None, observed)
    if is_survival:
        hazard = HazardRatio("per 10", 0.8, (0.71, 0.9))
        return replace(built, times=(0.0, 5.0, 10.0), hazard_ratio=hazard)
    return replace(built, contrast=Contrast("1", "72", 0.55, 0.06))


def driven(task="regression", n_columns=40, names=None, **changes):
    """Drivers 0 and 1, stand-in 5, listed 0 to 2, 3 and 4 accounted for, and the last constant."""
    chosen = selection(n_columns=n_columns, names=names)
    c = chosen.names
    sets = (Driver((c[0],), (1.0,), 1.0), Driver((c[1], c[5]), (0.6, 0.35), 0.93))
    drivers = Drivers(sets, Guarantee("fdr", 0.2), {c[3]: (c[0], c[1]), c[4]: (c[0],)})
    chosen = replace(chosen, drivers=drivers, reasons=(*chosen.reasons[:-1], CONSTANT))
    rows, risk = np.arange(60), np.linspace(0.1, 0.9, 60)
    had = (rows % 3 == 0) | (rows > 40)
    predictions = {
        "regression": Predictions(rows, rows % 5, risk + had, risk[:, None]),
        "classification": Predictions(rows, rows % 5, 1.0 * ~had, np.c_[risk, 1 - risk]),
        "survival": Predictions(rows, rows % 5, 10 - 9 * risk, risk[:, None], had),
    }[task]
    scores = validation(
        selection_loss=paired(0.01, 0.02),
        shortlist_loss=paired(0.025),
        shortlist_stability=Stability(0.6, 0.02, 5, "5 folds", {c[0]: 1.0, c[1]: 0.6}),
        measures={"rmse": 0.61, "mae": 0.44},
        fold_models=("linear", "forest", "linear"),
        predictions=predictions,
        randomisation=None,
    )
    own = {
        "classification": {"classes": ("cancer", "healthy"), "positive": "cancer"},
        "survival": {"event": "died"},
    }.get(task, {})
    effects = (effect(c[0], task), effect(c[1], task, "category"), effect(c[2], task))
    return study(
        chosen, **{"task": task, "validation": scores, "effects": effects, **own, **changes}
    )


def several():
    """`fat` has the drivers of `driven`, and nothing is found for `noise`."""
    fat = driven(target="fat")
    nothing = study(selection(n_kept=0), target="noise", validation=None, shortlist=None)
    by_target = {"fat": fat, "noise": nothing}
    return replace(fat, by_target=by_target, validation=None, shortlist=None, effects=())


def hostile_study():
    """Markup in every field that can hold a user's text."""
    text = " ".join(HOSTILE[:4])
    built = driven("classification", names=HOSTILE)
    return replace(
        built,
        selection=replace(built.selection, reasons=(text,) * len(HOSTILE)),
        target=text,
        classes=("no", text),
        positive=text,
        covariates=(text,),
        task_reason=text,
        set_aside={text: text},
        findings=(Finding("leak", text, text, in_verdict=True),),
        validation=validation(metric=text, model=text, scheme=text),
        provenance={"source": text, "command": text},
    )


def contest():
    entries = [("shadow", 8, 0.9), ("lasso", 20, 0.89), ("vip", 3, 0.7)]
    contenders = tuple(
        ComparedMethod(
            name,
            selection(name, n_kept=n_kept),
            validation(score=score, interval=(score - 0.02, score + 0.02)),
            1.5,
            None if score == 0.9 else paired(0.9 - score, 0.015),
        )
        for name, n_kept, score in entries
    )
    return MethodComparison("logS", "regression", 1290, contenders)
