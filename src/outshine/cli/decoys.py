"""The demo's table: real measurements beside decoys, which are known not to matter."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from outshine.report.labels import percent
from outshine.results.selection import Selection

TARGET = "diagnosis"
DECOYS_PER_COLUMN = 2


def table_with_decoys() -> tuple[pd.DataFrame, str, set[str]]:
    """Return the table, its target's name and the decoys' names."""
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer(as_frame=True)
    rng = np.random.default_rng(0)
    shuffled = rng.permuted(np.tile(cancer.data, DECOYS_PER_COLUMN), axis=0)
    decoys = pd.DataFrame(shuffled, columns=[f"decoy {j + 1}" for j in range(shuffled.shape[1])])
    table = cancer.data.join(decoys).assign(**{TARGET: cancer.target_names[cancer.target]})
    return table, TARGET, set(decoys.columns)


def count_decoys(selection: Selection, decoys: Collection[str]) -> tuple[str, str]:
    """A headline and its explanation."""
    selected = selection.selected
    through = sum(name in decoys for name in selected)
    n_real = len(selection.names) - len(decoys)
    return (
        f"{through} of {len(decoys)} decoys got through.",
        f"Each decoy is a real column with its rows shuffled, so none can matter. They are "
        f"{percent(through / max(1, len(selected)))} of the selection, which holds "
        f"{len(selected) - through} of the {n_real} real columns. The promise "
        f"({selection.guarantee}) is about that share, averaged over many such tables.",
    )
