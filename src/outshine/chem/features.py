"""Numbers from structures."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from outshine.chem.recipe import Recipe, rdkit
from outshine.chem.structures import Compound
from outshine.core.progress import track

BATCH = 16
# RDKit holds the interpreter's lock, so only processes help, and they take a while to start.
MIN_FOR_PROCESSES = 400


def compute_features(
    compounds: Sequence[Compound], recipe: Recipe, names: Sequence[str], n_jobs: int | None = None
) -> NDArray[Any]:
    """Return the named columns: floats for descriptors, bytes for bits."""
    place = {name: j for j, name in enumerate(recipe.names())}
    wanted = [place[name] for name in names]
    spellings = np.array([compound.smiles for compound in compounds], dtype=object)
    distinct, rows = np.unique(spellings, return_inverse=True)
    is_bits = recipe.features == "morgan"
    work = _bits if is_bits else _descriptors
    starts = range(0, len(distinct), BATCH)
    workers = 1 if is_bits or len(distinct) < MIN_FOR_PROCESSES else n_jobs
    batches = Parallel(n_jobs=workers, return_as="generator")(
        delayed(work)(distinct[start : start + BATCH], recipe, wanted) for start in starts
    )
    values = np.empty((len(distinct), len(wanted)), dtype=np.uint8 if is_bits else np.float64)
    for k, batch in enumerate(track(batches, len(starts), "Describing molecules")):
        values[k * BATCH : (k + 1) * BATCH] = batch
    return values[rows]


def _bits(smiles: Sequence[str], recipe: Recipe, wanted: list[int]) -> NDArray[Any]:
    generator = rdkit("Chem.rdFingerprintGenerator").GetMorganGenerator(
        radius=int(recipe.radius), fpSize=int(recipe.n_bits)
    )
    with rdkit("rdBase").BlockLogs():
        molecules = map(rdkit("Chem").MolFromSmiles, smiles)
        return np.array([generator.GetFingerprintAsNumPy(m) for m in molecules])[:, wanted]


def _descriptors(smiles: Sequence[str], recipe: Recipe, wanted: list[int]) -> NDArray[Any]:
    known = rdkit("Chem.Descriptors").descList
    with rdkit("rdBase").BlockLogs(), np.errstate(all="ignore"):
        molecules = map(rdkit("Chem").MolFromSmiles, smiles)
        return np.array([[_value(known[j][1], m) for j in wanted] for m in molecules])


def _value(descriptor: Callable[[Any], float], molecule: Any) -> float:
    try:
        return float(descriptor(molecule))
    except (ArithmeticError, LookupError, RuntimeError, ValueError):
        return np.nan  # undefined for this molecule, as charge-based ones are for metals
