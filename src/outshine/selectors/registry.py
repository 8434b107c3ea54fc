"""Every method that can be run by name. The command line, the report and the plots read this.

It imports neither NumPy nor scikit-learn, so that `outshine --help` answers at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Method:
    """One row of the registry.

    Attributes
    ----------
    name : str
        What `--method` takes, and what `Selection.method` holds.
    home : str
        The module under `outshine.selectors`, a colon, and the class.
    label : str
        The method's name inside a sentence.
    sentence : str
        What it does, for a paper's methods, without a full stop.
    reference : str
        What a paper should cite.
    evidence : str
        The axis label of its leading evidence, where the evidence's own key says too little.
    plots : tuple of str
        The functions of `outshine.plots` that the report tries for it.
    fdr, importance : str
        The parameters that `--fdr` and `--importance` set.
    settings : mapping
        The parameters that it gets when it is run by name.
    """

    name: str
    home: str
    label: str
    sentence: str = ""
    reference: str = ""
    evidence: str = ""
    plots: tuple[str, ...] = ("importances", "ranking", "kept_by_level")
    fdr: str | None = None
    importance: str = "importance"
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def class_name(self) -> str:
        return self.home.partition(":")[2]

    def build(self) -> Any:
        """An unfitted selector, set up as it is when run by name."""
        module = import_module(f"outshine.selectors.{self.home.partition(':')[0]}")
        return getattr(module, self.class_name)(**self.settings)


_BORUTA = (
    "Each column's importance was compared, round by round, with that of shuffled copies of the "
    "columns, and its wins were put to a binomial test"
)
_KURSA = "Kursa and Rudnicki (2010), J. Stat. Softw. 36(11)"

_ROWS = (
    Method(
        "shadow",
        "shadow:ShadowSelector",
        "the shadow test",
        "Each column's importance was compared with that of shadows, which are shuffled copies of "
        "the columns, and the shadows served as the null distribution for permutation p-values",
        evidence="Score against the shadows",
        fdr="fdr",
    ),
    Method(
        "drivers",
        "drivers:DriverSelector",
        "the search for drivers",
        "Drivers, which are sets of look-alike columns of which at least one belongs to the "
        "simplest model of the target, were found by sampling a Bayesian model of a few lines, "
        "curves, steps and pairwise interactions, and choosing disjoint sets by their posterior "
        "chance of being false",
        "Wang et al. (2020), J. R. Stat. Soc. B 82, 1273; Spector and Janson (2022), "
        "arXiv:2203.17208",
        evidence="Share of the variation",
        plots=("importances", "ranking"),
        fdr="fdr",
    ),
    Method(
        "variance",
        "variance:VarianceFilter",
        "the variance filter",
        "Columns whose variance did not exceed a threshold were dropped",
    ),
    Method(
        "correlation",
        "correlation:CorrelationFilter",
        "the correlation filter",
        "Of columns correlated beyond a threshold, one was kept to stand for the others",
    ),
    Method(
        "mutual-information",
        "mutual_information:MutualInformationSelector",
        "mutual information",
        "Columns were ranked by their mutual information with the target",
    ),
    Method(
        "mrmr",
        "mrmr:MRMRSelector",
        "mRMR",
        "Columns were chosen one at a time, for their relevance to the target and against their "
        "redundancy with those already chosen",
        "Ding and Peng (2005), J. Bioinform. Comput. Biol. 3, 185",
        evidence="Relevance × (1 − redundancy)",
    ),
    Method(
        "univariate",
        "univariate:UnivariateFDRSelector",
        "univariate tests",
        "Each column was tested on its own against the target",
        fdr="alpha",
    ),
    Method(
        "rfe",
        "rfe:RFESelector",
        "recursive feature elimination",
        "A model was refitted repeatedly, and its least important columns removed each time",
        "Guyon et al. (2002), Mach. Learn. 46, 389",
        # One column at a time would grow a thousand forests on a table of 2,000.
        settings={"step": 0.1},
    ),
    Method(
        "lasso",
        "penalized:LassoSelector",
        "the lasso",
        "A linear model with an L1 penalty, chosen by cross-validation, was fitted to "
        "standardised data",
        "Tibshirani (1996), J. R. Stat. Soc. B 58, 267",
        evidence="Size of standardised coefficient",
    ),
    Method(
        "elastic-net",
        "penalized:ElasticNetSelector",
        "the elastic net",
        "A linear model with L1 and L2 penalties, their strength chosen by cross-validation, was "
        "fitted to standardised data",
        "Zou and Hastie (2005), J. R. Stat. Soc. B 67, 301",
        evidence="Size of standardised coefficient",
    ),
    Method(
        "vip",
        "vip:VIPSelector",
        "VIP",
        "Variable importance in projection (VIP) was computed from partial least squares on "
        "standardised data",
        "Wold et al. (2001), Chemom. Intell. Lab. Syst. 58, 109",
        plots=("importances", "ranking", "vip_spectrum"),
    ),
    Method(
        "intervals",
        "intervals:IntervalSelector",
        "interval PLS",
        "The spectrum was cut into equal intervals, and those that most lowered the "
        "cross-validated error of partial least squares were added one at a time, with the number "
        "of components chosen for each trial",
        "Nørgaard et al. (2000), Appl. Spectrosc. 54, 413",
        evidence="R² of the column's interval alone",
        plots=(),
    ),
    Method(
        "stability",
        "stability:StabilitySelector",
        "stability selection",
        "Selection was repeated on complementary half-samples, and columns were judged by how "
        "often they were chosen",
        "Shah and Samworth (2013), J. R. Stat. Soc. B 75, 55",
        evidence="Share of half-samples chosen in",
    ),
    Method(
        "boruta",
        "boruta:BorutaSelector",
        "Boruta",
        _BORUTA,
        _KURSA,
        evidence="Median importance",
        plots=("importances", "ranking", "history", "kept_by_level"),
        fdr="alpha",
    ),
    Method(
        "boruta-shap",
        "boruta_shap.selector:BorutaSHAP",
        "BorutaSHAP",
        _BORUTA,
        _KURSA,
        evidence="Median importance",
        plots=("importances", "ranking", "history", "kept_by_level"),
        fdr="pvalue",
        importance="importance_measure",
    ),
    Method(
        "adjusted",
        "adjusted:AdjustedImportanceSelector",
        "adjusted importance",
        "Each column's importance in each tree was reduced by that of its shuffled copy, and the "
        "mean difference was bootstrapped",
        evidence="Adjusted importance",
        plots=("importances", "ranking", "negative_rates", "kept_by_level"),
        fdr="alpha",
    ),
)

METHODS = {method.name: method for method in _ROWS}


def described(name: str) -> Method:
    """The row of that name, or a bare one for a user's own selector."""
    return METHODS.get(name) or Method(name, "", name)
