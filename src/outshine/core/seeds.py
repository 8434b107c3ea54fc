"""Random streams that never touch NumPy's global state."""

from numbers import Integral
from typing import TypeAlias

import numpy as np

from outshine.core.errors import InputError

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def as_generator(random_state: RandomState) -> np.random.Generator:
    """Return a generator of our own. As in scikit-learn, one that is passed in moves on."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return np.random.default_rng(int.from_bytes(random_state.bytes(16)))
    if random_state is None or (isinstance(random_state, Integral) and random_state >= 0):
        # Hashed once more, so that data simulated from the same seed shares no draws with us.
        return np.random.default_rng(np.random.SeedSequence(random_state).generate_state(4))
    raise InputError(
        "random_state must be None, a whole number of at least 0 or a NumPy generator; "
        f"got {random_state!r}."
    )


def draw_seed(rng: np.random.Generator) -> int:
    """Draw a seed that every library accepts."""
    return int(rng.integers(2**31 - 1))


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    """Draw one seed per task up front, so that results do not depend on scheduling."""
    return rng.integers(2**31 - 1, size=count).tolist()
