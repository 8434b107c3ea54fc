"""Every public selector, with settings cheap enough to fit hundreds of times."""

from sklearn.feature_selection import SelectorMixin

import outshine

NAMES = [name for name in outshine.__all__ if name.endswith(("Selector", "Filter", "SHAP"))]

CHEAP = {
    "AdjustedImportanceSelector": {"n_permutations": 2, "n_bootstraps": 50, "max_iter": 2},
    "BorutaSelector": {"n_iterations": 12, "n_estimators": 30},
    "BorutaSHAP": {"classification": False},
    "ElasticNetSelector": {"cv": 2, "n_alphas": 4},
    "LassoSelector": {"cv": 2, "n_alphas": 4},
    "RFESelector": {"step": 0.3},
    "ShadowSelector": {"n_trees": 30},
    "ShortlistSelector": {"cv": 2, "n_trees": 10},
    "StabilitySelector": {"n_pairs": 3},
}


def cheap(name, **settings):
    selector = getattr(outshine, name)(**{**CHEAP.get(name, {}), **settings})
    assert isinstance(selector, SelectorMixin)
    if "random_state" in selector.get_params():
        selector.set_params(random_state=0)
    return selector


def cheapest(name):
    """For tests of plumbing, to which the shadow test behind a published method adds only time."""
    lighter = {"calibrate": False, "importance_measure": "gini"}
    return cheap(name, **{key: lighter[key] for key in lighter.keys() & cheap(name).get_params()})
