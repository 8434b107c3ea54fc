"""y-randomisation: the whole procedure again, on targets that no column can explain."""

from dataclasses import replace

import numpy as np

from outshine.core.errors import InputError
from outshine.core.parallel import run_tasks
from outshine.core.seeds import as_generator, draw_seeds
from outshine.data.problem import Problem
from outshine.nulls.shuffles import draw_shadow_rows
from outshine.results.study import Randomisation
from outshine.validation.folds import ScoringPlan, plan_scoring
from outshine.validation.procedure import Procedure


def randomise(
    procedure: Procedure, plan: ScoringPlan, score: float, n_permutations: int, n_jobs: int | None
) -> Randomisation:
    """Compare the honest `score` with those of shuffled targets."""
    seeds = draw_seeds(as_generator(procedure.seed + 1), n_permutations)
    scores = np.array(
        run_tasks(
            _shuffled_score,
            (replace(procedure, drivers_fdr=None), plan),
            seeds,
            n_jobs,
            "Shuffled targets",
        )
    )
    # A tie, even after rounding, counts against the real target; so does a failure to score.
    beaten = scores < score - 1e-9 * abs(score)
    pvalue = (1 + np.sum(~beaten)) / (1 + n_permutations)
    return Randomisation(tuple(scores[np.isfinite(scores)].tolist()), float(pvalue))


def shuffle_target(problem: Problem, rng: np.random.Generator) -> Problem:
    """Move the target as a shadow would move, so that groups and serial dependence survive."""
    values, groups = problem.target.values, problem.dependence.groups
    moves = draw_shadow_rows(problem.dependence, len(values), rng)
    rows = moves.within
    if groups is not None:
        first = np.unique(groups, return_index=True)[1]
        rows = moves.between if np.array_equal(values, values[first][groups]) else rows
    weights = None if problem.weights is None else problem.weights[rows]
    # The covariates go with the target: only the candidates are to lose their tie to it.
    covariates = problem.covariates and problem.covariates.take(rows)
    return replace(
        problem, target=problem.target.take(rows), weights=weights, covariates=covariates
    )


def _shuffled_score(shared: tuple[Procedure, ScoringPlan], seed: int) -> float:
    procedure, real = shared
    rng = as_generator(seed)
    problem = shuffle_target(real.problem, rng)
    try:
        plan = plan_scoring(problem, real.card.metric, real.cv, real.held_out, rng, real.split)
        pairs = (
            [(problem, plan.held_out)]
            if plan.held_out is not None
            else [(problem.take(train), problem.take(test)) for train, test in plan.folds]
        )
        forecasts = [
            procedure.forecast(train, test, procedure.select_in_fold(train)[0])
            for train, test in pairs
        ]
    except InputError:
        return np.nan  # the shuffle left a fold without a class that the method or metric needs
    return plan.card.score(forecasts)
