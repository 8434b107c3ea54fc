"""Numbers from structures."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from outshine.chem.recipe import Recipe, rdkit
from outshine.chem.structures import Compound
from outshine.core.progress import track
from outshine.data.encoding import squeeze_huge

BATCH = 16
# RDKit holds the interpreter's lock, so only processes help, and they take a while to start.
MIN_FOR_PROCESSES = {"descriptors": 400, "maccs": 4_000}
DTYPES = {"descriptors": np.float64, "morgan": np.uint8, "counts": np.uint16, "maccs": np.uint8}


def compute_features(
    compounds: Sequence[Compound], recipe: Recipe, names: Sequence[str], n_jobs: int | None = None
) -> NDArray[Any]:
    """Return the named columns: floats for descriptors, small integers for fingerprints."""
    if not names:
        return np.empty((len(compounds), 0))
    place = {name: j for j, name in enumerate(recipe.names())}
    wanted = [place[name] for name in names]
    spellings = np.array([compound.smiles for compound in compounds], dtype=object)
    distinct, rows = np.unique(spellings, return_inverse=True)
    starts = range(0, len(distinct), BATCH)
    is_slow = not recipe.is_morgan and len(distinct) >= MIN_FOR_PROCESSES[recipe.features]
    batches = Parallel(n_jobs=n_jobs if is_slow else 1, return_as="generator")(
        delayed(_describe)(distinct[start : start + BATCH], recipe, wanted) for start in starts
    )
    values = np.empty((len(distinct), len(wanted)), dtype=DTYPES[recipe.features])
    for k, batch in enumerate(track(batches, len(starts), "Describing molecules")):
        values[k * BATCH : (k + 1) * BATCH] = batch
    return values[rows]


def _describe(smiles: Sequence[str], recipe: Recipe, wanted: list[int]) -> NDArray[Any]:
    with rdkit("rdBase").BlockLogs(), np.errstate(all="ignore"):
        molecules = map(rdkit("Chem").MolFromSmiles, smiles)
        if recipe.features == "descriptors":
            known = rdkit("Chem.Descriptors").descList
            values = np.array([[_value(known[j][1], m) for j in wanted] for m in molecules])
            squeeze_huge(values)  # a short peptide's Ipc overflows the float32 of tree models
            return values
        if recipe.features == "maccs":
            keys = map(rdkit("Chem.MACCSkeys").GenMACCSKeys, molecules)
            return np.array([key.ToList()[1:] for key in keys])[:, wanted]  # RDKit pads with a 0
        generator = recipe.morgan_generator()
        if recipe.features == "counts":
            return np.array([generator.GetCountFingerprintAsNumPy(m) for m in molecules])[:, wanted]
        return np.array([generator.GetFingerprintAsNumPy(m) for m in molecules])[:, wanted]


def _value(descriptor: Callable[[Any], float], molecule: Any) -> float:
    try:
        return float(descriptor(molecule))
    except (ArithmeticError, LookupError, RuntimeError, ValueError):
        return np.nan  # undefined for this molecule, as charge-based ones are for metals
