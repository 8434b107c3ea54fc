"""Selected fingerprint columns as chemistry: their fragments, how common they are, their effect."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from outshine.chem.domain import learn_domain
from outshine.chem.environments import Environment
from outshine.chem.recipe import Recipe, rdkit
from outshine.chem.structures import Compound
from outshine.core.arrays import Mask
from outshine.core.progress import track
from outshine.data.problem import Problem
from outshine.data.target import Classes, Survival
from outshine.results.molecules import Bit, Fragment, Molecules

MAX_FRAGMENTS = 5
# The three MACCS keys that RDKit computes without a pattern.
MACCS_WITHOUT_SMARTS = {1: "an isotope", 125: "several aromatic rings", 166: "several fragments"}

Outcome: TypeAlias = Callable[[Mask | list[int]], float]


def describe_molecules(
    molecules: Molecules | None,
    compounds: Sequence[Compound],
    problem: Problem,
    names: Iterable[str],
    *,
    domain: bool = True,
) -> Molecules | None:
    """Add the chemistry of the fingerprint columns among `names`, and what `in_domain` needs.

    `compounds` holds the structure in each row of `problem`.
    """
    if molecules is None or not molecules.columns:
        return molecules
    recipe, target = Recipe.of(molecules), problem.target
    if domain:
        molecules = replace(molecules, domain=learn_domain(compounds))
    place = {name: j for j, name in enumerate(molecules.columns) if name in problem.table.position}
    wanted = {name: place[name] for name in names if name in place}
    if recipe.features == "descriptors" or not wanted:
        return molecules
    smiles = [compound.smiles for compound in compounds]
    with rdkit("rdBase").BlockLogs():
        bits = _describe_bits(wanted, smiles, problem, recipe)
    positive = target.classes[target.positive] if isinstance(target, Classes) else None
    return replace(molecules, bits=bits, outcome_class=positive)


def _describe_bits(
    wanted: Mapping[str, int], smiles: Sequence[str], problem: Problem, recipe: Recipe
) -> tuple[Bit, ...]:
    outcome, bits = _outcome(problem), []
    holders = _holders(smiles, set(wanted.values()), recipe) if recipe.is_morgan else {}
    for name, j in wanted.items():
        has = problem.table.column(problem.table.position[name]) > 0
        if recipe.is_morgan:
            fragments, n_fragments = _collided(holders[j], smiles, recipe, outcome), len(holders[j])
        else:
            fragments = _maccs_fragment(j + 1, np.flatnonzero(has).tolist(), smiles, outcome)
            n_fragments = len(fragments)
        bits.append(Bit(name, int(has.sum()), outcome(has), outcome(~has), fragments, n_fragments))
    return tuple(bits)


def _outcome(problem: Problem) -> Outcome:
    target, expected = problem.target, np.ones(problem.table.n_rows)
    weights = expected if problem.weights is None else problem.weights
    match target:
        case Survival():
            seen, expected = 1.0 * target.events, target.cumulative_hazard(weights)
        case Classes():
            seen = 1.0 * (target.codes == target.positive % len(target.classes))
        case _:
            seen = target.values

    def outcome(rows: Mask | list[int]) -> float:
        total = weights[rows] @ expected[rows]
        return float(weights[rows] @ seen[rows] / total) if total else np.nan

    return outcome


def _holders(
    smiles: Sequence[str], bits: set[int], recipe: Recipe
) -> dict[int, dict[int, list[int]]]:
    """The rows that have each environment, by its bit and then by its hash before folding."""
    generator, read = recipe.morgan_generator(), rdkit("Chem").MolFromSmiles
    holders: dict[int, dict[int, list[int]]] = {bit: defaultdict(list) for bit in bits}
    for row, text in enumerate(track(smiles, len(smiles), "Finding fragments")):
        for identifier in generator.GetSparseCountFingerprint(read(text)).GetNonzeroElements():
            if (bit := identifier % recipe.n_bits) in bits:
                holders[bit][identifier].append(row)
    return holders


def _collided(
    holders: Mapping[int, list[int]], smiles: Sequence[str], recipe: Recipe, outcome: Outcome
) -> tuple[Fragment, ...]:
    fragments = []
    for identifier in sorted(holders, key=lambda key: (-len(holders[key]), key))[:MAX_FRAGMENTS]:
        rows = holders[identifier]
        example = _example(rows, smiles)
        found = Environment.find(example, identifier, recipe)
        fragments.append(Fragment(found.smarts(), found.label(), example, len(rows), outcome(rows)))
    return tuple(fragments)


def _maccs_fragment(
    key: int, rows: list[int], smiles: Sequence[str], outcome: Outcome
) -> tuple[Fragment, ...]:
    if not rows:
        return ()
    smarts, more_than = rdkit("Chem.MACCSkeys").smartsPatts[key]
    label = f"{more_than + 1} or more matches of {smarts}" if more_than else f"a match of {smarts}"
    if key in MACCS_WITHOUT_SMARTS:
        smarts, label = "", MACCS_WITHOUT_SMARTS[key]
    return (Fragment(smarts, label, _example(rows, smiles), len(rows), outcome(rows)),)


def _example(rows: list[int], smiles: Sequence[str]) -> str:
    """A small molecule shows a fragment best."""
    return min((smiles[row] for row in rows), key=lambda text: (len(text), text))
