"""Random draws inside kernels. The state is an argument: a one-element uint64 array."""

import numpy as np
from numpy.typing import NDArray

from outshine.core.arrays import Indices
from outshine.core.kernel import kernel, step

State = NDArray[np.uint64]


@step
def draw_below(state: State, limit: int) -> int:
    """Return a whole number in [0, limit), for a limit under 2**32, from a SplitMix64 stream."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.intp(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@kernel
def draw_bag(state: State, n_draws: int, counts: Indices) -> None:
    """Overwrite `counts` with how often each unit is drawn. No draws means each unit once.

    A tree does this first, so its seed gives back its bag.
    """
    for unit in range(len(counts)):
        counts[unit] = n_draws == 0
    for _ in range(n_draws):
        counts[draw_below(state, len(counts))] += 1
