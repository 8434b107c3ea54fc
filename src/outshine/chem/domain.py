"""The applicability domain: is a new molecule as near the training set as its members are?"""

import base64
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from outshine.chem.recipe import Recipe, rdkit
from outshine.chem.structures import Compound, read_compounds, readable
from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError
from outshine.results.molecules import ChemicalDomain, Molecules

# Similarity always uses this fingerprint, whichever columns the model uses, so that it means
# what chemists are used to.
FINGERPRINT = Recipe("morgan", radius=2, n_bits=2048)
N_BYTES = FINGERPRINT.n_bits // 8
# The share of molecules like the training set's that fall outside the domain.
OUTSIDE_SHARE = 0.05
# A larger training set is thinned, which bounds the stored result at about 1.5 MB.
MAX_STORED = 20_000
MAX_PROBES = 1_000


def learn_domain(compounds: Sequence[Compound]) -> ChemicalDomain:
    """Store each structure's fingerprint, and how near its nearest other structure usually is."""
    # Repeats and stereoisomers would be their own nearest neighbours.
    structures = sorted({compound.skeleton for compound in compounds})
    fingerprints = _fingerprints(_thinned(structures, MAX_STORED))
    data = rdkit("DataStructs")
    nearest = []
    for k in _thinned(range(len(fingerprints)), MAX_PROBES):
        similarities = data.BulkTanimotoSimilarity(fingerprints[k], fingerprints)
        similarities[k] = 0
        nearest.append(max(similarities))
    packed = b"".join(map(data.BitVectToBinaryText, fingerprints))
    threshold = float(np.quantile(nearest, OUTSIDE_SHARE, method="lower"))
    return ChemicalDomain(base64.b64encode(zlib.compress(packed)).decode(), threshold)


def in_domain(molecules: Molecules, smiles: Iterable[object]) -> tuple[Floats, Mask]:
    """Return each one's Tanimoto similarity to the nearest training molecule, and if that will do.

    An unreadable SMILES has a similarity of NaN, and is outside.
    """
    if molecules.domain is None:
        raise InputError("This result holds no fingerprints of its molecules. Select again.")
    known, bulk = _unpack(molecules.domain), rdkit("DataStructs").BulkTanimotoSimilarity
    compounds = read_compounds(list(smiles), Recipe.of(molecules).salts)
    skeletons = [compound.skeleton for compound in compounds if compound]
    nearest = {text: max(bulk(_fingerprints([text])[0], known)) for text in set(skeletons)}
    similarity = np.full(len(compounds), np.nan)
    similarity[readable(compounds)] = [nearest[text] for text in skeletons]
    # A molecule that shares no fragment is outside, however diverse the training set is.
    return similarity, (similarity >= molecules.domain.threshold) & (similarity > 0)


def _fingerprints(smiles: Iterable[str]) -> list[Any]:
    generator = FINGERPRINT.morgan_generator()
    with rdkit("rdBase").BlockLogs():
        return [generator.GetFingerprint(rdkit("Chem").MolFromSmiles(text)) for text in smiles]


def _thinned(items: Sequence[Any], limit: int) -> list[Any]:
    places = np.linspace(0, len(items) - 1, min(len(items), limit)).astype(int)
    return [items[place] for place in places]


def _unpack(domain: ChemicalDomain) -> list[Any]:
    try:
        compressed = base64.b64decode(domain.fingerprints)
        packed = zlib.decompressobj().decompress(compressed, MAX_STORED * N_BYTES)
    except (ValueError, zlib.error):
        packed = b""
    if not packed or len(packed) % N_BYTES:
        raise InputError("The stored fingerprints are damaged. Select again.")
    create = rdkit("DataStructs").CreateFromBinaryText
    return [create(packed[start : start + N_BYTES]) for start in range(0, len(packed), N_BYTES)]
