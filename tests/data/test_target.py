import numpy as np
import pandas as pd
import pytest

from outshine import InputError
from outshine.data.problem import pose_problem

RNG = np.random.default_rng(0)


def target_of(y, task="auto"):
    return pose_problem(np.arange(len(y))[:, None], y, task=task, time=False).target


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", "c"] * 9, "classification"),
        ([True, False] * 9, "classification"),
        ([0.0, 1.0] * 9, "classification"),
        ([0, 1, 2] * 9, "classification"),
        (pd.Categorical([10, 200, 3000] * 9), "classification"),
        (np.arange(260) % 26, "classification"),
        (RNG.integers(90, 900, 200) * 1000, "regression"),
        ([99, 149, 199, 249, 299, 499, 999] * 9, "regression"),
        (RNG.poisson(6, 500), "regression"),
        ([0.5, 1.5, 2.5] * 9, "regression"),
        ([3, 1, 4, 2], "regression"),
    ],
)
def test_the_task_is_inferred(y, task):
    assert target_of(y).task == task


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        ([1, np.inf, 2], "auto", "infinity"),
        ([1, 1, 1], "auto", "one class or value"),
        (["a", "b"], "regression", "needs numbers"),
        (RNG.normal(size=50), "classification", "50 classes"),
        ([0, 1], "ranking", "task must be one of"),
    ],
)
def test_an_unusable_target_is_refused(y, task, message):
    with pytest.raises(InputError, match=message):
        target_of(y, task)
