"""Many small effects, too diffuse to name, as noise that is shared by rows that look alike.

Real targets have them. Left out of the model, they are patched with whichever columns a chain
meets first, and those come out as sure drivers. This is the polygenic term of genetics, with a
Gaussian kernel so that it holds curves and interactions too.
"""

from dataclasses import replace

import numpy as np

from outshine.core.arrays import Floats
from outshine.drivers.columns import Columns, Singles
from outshine.drivers.terms import polynomials
from outshine.drivers.working import NOISE_FLOOR, Design, Working

N_LANDMARKS, N_STRAIGHT, N_CURVED, MOST_COLUMNS = 200, 100, 70, 1500
STRAIGHT_SHARE = 1 / (np.e - 1)  # of a Gaussian kernel as wide as the mean distance
TINY = 1e-30
# The background's variance over the noise's, and the log Bayes factor that it needs to be used.
# That was 30 to 130 for solubility and house prices, and below 0 for a few planted effects.
STRENGTHS, LEAST_EVIDENCE = 2.0 ** np.arange(-4, 4), 15.0
# With fewer columns, every effect can be named. A background would only hide the weaker ones.
FEWEST_COLUMNS = 20
# No shape of the background has more than this share of the fit's variance. In a narrow table it
# could otherwise stand in for every column.
LARGEST_SHAPE = 0.005
NEGLIGIBLE = 0.05
# Terms that were chosen for their fit have taken some of the background. So the strongest is used
# that has this share of the best one's evidence.
NEARLY = 0.8


def background_shapes(columns: Columns) -> Singles:
    """`[shape, row]`: the kernel's main components, with variances that sum to about 1.

    Its curved part comes from a few landmark rows (Nystrom's method). Its straight part must come
    from all rows: a rough one would mix in unrelated columns, which then seem needed to undo that.
    """
    n_rows, varying = columns.n_rows, np.flatnonzero(columns.n_values > 1)
    ranks = polynomials(columns, varying[:: 1 + len(varying) // MOST_COLUMNS], 1)[:, 0]
    landmarks = np.linspace(0, n_rows - 1, min(n_rows, N_LANDMARKS)).astype(np.intp)
    products, lengths = ranks[:, landmarks].T @ ranks, np.einsum("ij,ij->j", ranks, ranks)
    if len(ranks) > N_LANDMARKS:  # one step of subspace iteration
        ranks = np.linalg.qr(ranks @ products.T)[0].T @ ranks
    variances, directions = _leading(ranks @ ranks.T, N_LANDMARKS)
    straight = directions.T @ ranks

    kernel = products  # in place, as on a long table it is among the search's largest arrays
    kernel *= 2
    kernel -= lengths[landmarks, None]
    kernel -= lengths
    np.exp(kernel / (2 * lengths.mean() + TINY), out=kernel)
    kernel -= kernel.mean(axis=1, keepdims=True)
    kernel -= kernel.mean(axis=0)
    among = kernel[:, landmarks]
    sizes, directions = _leading(among - among.mean(axis=1, keepdims=True), N_LANDMARKS)
    curved = (directions / np.sqrt(sizes)).T @ kernel
    curved -= (curved @ straight.T / variances) @ straight
    curved = _leading(curved @ curved.T, N_CURVED)[1].T @ curved
    straight = straight[-N_STRAIGHT:] * np.sqrt(STRAIGHT_SHARE * n_rows / (lengths.sum() + TINY))
    return np.vstack([straight, curved / np.sqrt(1 - np.exp(-1))], dtype=np.float32)


def _leading(gram: Singles, most: int) -> tuple[Singles, Singles]:
    """The largest eigenvalues, in rising order, and their vectors."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > 1e-4 * values.max(initial=0) + 1e-4)[-most:]
    return values[kept], vectors[:, kept]


def with_background(
    working: Working, shapes: Singles, design: Design, variances: Floats
) -> Working:
    """Add the background that is left by terms with these prior `variances`, if there is any."""
    white = working.whiten(shapes).astype(float)
    spectrum, directions = np.linalg.eigh(white @ white.T)
    kept = spectrum > NEGLIGIBLE / STRENGTHS[-1]
    rotation, spectrum = (directions[:, kept] / np.sqrt(spectrum[kept])).T, spectrum[kept]

    n_outputs, n_features = len(working.response), len(design.features)
    rows = np.vstack([working.whiten(design.features), working.response])
    gram, along = rows @ rows.T, rows @ white.T @ rotation.T
    total = np.trace(gram[n_features:, n_features:])
    lengths = np.sqrt(design.by_term(np.diag(gram)[:n_features] ** 2)) + 1e-12
    precisions = np.repeat(lengths / variances, design.sizes)
    gram += np.diag(np.append(precisions, np.full(n_outputs, NOISE_FLOOR * total + 1e-100)))

    def evidence(spreads: Floats) -> tuple[float, float]:
        factor = np.linalg.cholesky(gram - (along * (spreads / (1 + spreads))) @ along.T)
        left = float(np.sum(factor[n_features:, n_features:] ** 2))
        volume = 2 * np.log(np.diag(factor)[:n_features]).sum() + np.log1p(spreads).sum()
        misfit = left if working.information else working.n_free * np.log(left)
        return float(-(misfit / working.dispersion + n_outputs * volume) / 2), left

    without, left = evidence(np.zeros_like(spectrum))
    noise = working.variance if working.information else left / max(working.n_free, 1)
    largest = LARGEST_SHAPE * max(total - left, 0) / noise / n_outputs
    options = np.minimum(STRENGTHS[:, None] * spectrum, largest)
    gains = np.array([evidence(spreads)[0] for spreads in options]) - without
    if gains.max() < LEAST_EVIDENCE:
        return working
    spreads = options[np.flatnonzero(gains >= NEARLY * gains.max())[-1]]
    felt = spreads > NEGLIGIBLE
    return replace(working, background=(rotation[felt] @ white, 1 - (1 + spreads[felt]) ** -0.5))
