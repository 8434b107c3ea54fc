"""Made-up spectra: mixtures of overlapping peaks, at 900, 902, ... nm."""

import numpy as np
import pandas as pd


def mixtures(seed=0, n_rows=80, n_channels=120, width=6.0, noise=0.005):
    """Return spectra, a target that is one component's amount, and that component's channel."""
    rng = np.random.default_rng(seed)
    centres = np.linspace(0.15, 0.85, 8) * n_channels + rng.uniform(-2, 2, 8)
    peaks = np.exp(-0.5 * ((np.arange(n_channels) - centres[:, None]) / width) ** 2)
    amounts, planted = rng.uniform(0.2, 1, (n_rows, 8)), rng.integers(8)
    values = amounts @ peaks + rng.normal(0, noise, (n_rows, n_channels))
    X = pd.DataFrame(values, columns=[f"{900 + 2 * j} nm" for j in range(n_channels)])
    return X, amounts[:, planted] + rng.normal(0, 0.03, n_rows), round(centres[planted])
