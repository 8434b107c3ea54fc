"""Records built by hand, so that the report's tests fit nothing."""

from dataclasses import replace

import numpy as np

from outshine.core.findings import Finding
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.results.study import (
    ComparedMethod,
    MethodComparison,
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


def hostile_study():
    """Markup in every field that can hold a user's text."""
    text = " ".join(HOSTILE[:4])
    return study(
        selection(names=HOSTILE, reasons=(text,) * len(HOSTILE)),
        target=text,
        classes=("no", text),
        task_reason=text,
        set_aside={text: text},
        findings=(Finding("leak", text, text),),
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
        )
        for name, n_kept, score in entries
    )
    return MethodComparison("logS", "regression", 1290, contenders)
