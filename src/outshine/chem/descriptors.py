"""Molecular descriptors for pipelines, and again for new tables."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outshine.chem.features import compute_features
from outshine.chem.recipe import FEATURES, Recipe, rdkit_version
from outshine.chem.structures import read_compounds, readable
from outshine.core.arrays import Floats
from outshine.core.errors import InputError, check_choice, listed
from outshine.core.findings import Finding
from outshine.core.progress import show_progress
from outshine.data.convert import as_series
from outshine.results.study import Molecules


class SmilesDescriptors(TransformerMixin, BaseEstimator):
    """Turn one column of SMILES into RDKit's descriptors, or a fingerprint.

    An empty or unreadable SMILES gives a row of NaN and a warning, never zeros.

    Parameters
    ----------
    features : {"descriptors", "morgan", "counts", "maccs"}, default="descriptors"
        RDKit's 2D descriptors, Morgan bits, Morgan counts, or the 166 MACCS keys.
    radius : int, default=2
        How many bonds a Morgan fragment reaches from its central atom. 2 resembles ECFP4.
    n_bits : int, default=2048
        The length of a Morgan fingerprint.
    salts : {"strip", "keep"}, default="strip"
        Describe the neutral form of the largest fragment, or the SMILES as written.
    prefix : str, default=""
        Goes before every column's name.
    n_jobs : int, optional
        Processes that compute descriptors. None is one, and -1 is one for each core.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    names_ : tuple of str
        The columns that `transform` returns.
    rdkit_version_ : str
        The version that was fitted. Descriptors change between versions.

    Examples
    --------
    >>> from outshine import SmilesDescriptors
    >>> describe = SmilesDescriptors().set_output(transform="pandas")
    >>> describe.fit_transform(["CCO", "CC(=O)[O-].[Na+]"])["MolWt"].round(1).tolist()
    [46.1, 60.1]
    """

    def __init__(
        self,
        features: str = "descriptors",
        *,
        radius: int = 2,
        n_bits: int = 2048,
        salts: str = "strip",
        prefix: str = "",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.radius = radius
        self.n_bits = n_bits
        self.salts = salts
        self.prefix = prefix
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle the columns. Nothing is learnt from the molecules."""
        as_series(X, "SMILES")
        check_choice("features", self.features, [kind for kind in FEATURES if kind != "none"])
        self.recipe_ = Recipe(self.features, self.radius, self.n_bits, self.salts, self.prefix)
        self.names_ = tuple(self.recipe_.names())
        self.rdkit_version_ = rdkit_version()
        self.n_features_in_ = 1
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        with show_progress(self.verbose):
            values, findings = _describe(
                X, self.recipe_, self.names_, self.rdkit_version_, None, self.n_jobs
            )
        for finding in findings:
            warnings.warn(finding.message, stacklevel=2)
        return values

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray[Any, Any]:
        check_is_fitted(self)
        return np.array(self.names_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def recompute(
    molecules: Molecules,
    smiles: Any,
    names: Sequence[str],
    *,
    lines: Sequence[int] | None = None,
    n_jobs: int | None = None,
) -> tuple[pd.DataFrame, tuple[Finding, ...]]:
    """Compute only the columns `names`, as a study did, for new SMILES.

    Every row is kept; an unreadable one is NaN. The findings name such rows, by their `lines` if
    those are given, and a change of RDKit's version.
    """
    recipe = Recipe.of(molecules)
    values, findings = _describe(smiles, recipe, names, molecules.rdkit_version, lines, n_jobs)
    return pd.DataFrame(values, columns=list(names)), findings


def _describe(
    smiles: Any,
    recipe: Recipe,
    names: Sequence[str],
    version: str,
    lines: Sequence[int] | None,
    n_jobs: int | None,
) -> tuple[Floats, tuple[Finding, ...]]:
    known, installed = set(recipe.names()), rdkit_version()
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"RDKit {installed} has no {listed(unknown)}. Install RDKit {version}.")
    findings = []
    if installed != version:
        message = (
            f"The columns were chosen with RDKit {version}, and this is RDKit {installed}. "
            "Some descriptors change between versions; install the former for the same values."
        )
        findings.append(Finding("rdkit-version", None, message))
    compounds = read_compounds(as_series(smiles, "SMILES").tolist(), recipe.salts)
    is_read = readable(compounds)
    if len(bad := np.flatnonzero(~is_read)):
        where = "positions" if lines is None else "lines"
        places = bad if lines is None else np.asarray(lines)[bad]
        message = (
            f"{len(bad):,} of {len(compounds):,} SMILES are empty or unreadable, so their "
            f"features are missing ({where} {listed(places.tolist(), 20)})."
        )
        findings.append(Finding("unreadable-smiles", None, message))
    values = np.full((len(compounds), len(names)), np.nan)
    values[is_read] = compute_features(list(filter(None, compounds)), recipe, names, n_jobs)
    return values, tuple(findings)
