"""A table's column of SMILES: the rows it rules out, the groups it forms, the columns it adds."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace

import numpy as np

from outshine.chem.features import compute_features
from outshine.chem.recipe import Recipe, rdkit_version
from outshine.chem.structures import Compound, read_compounds, readable, structure_groups
from outshine.core.arrays import Indices
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.data.table import Column, Table
from outshine.data.target import Quantity, Survival, Target
from outshine.prepare.rows import Rows
from outshine.results.study import Molecules

# Repeated measurements conflict if they differ by this many of the target's deviations.
CONFLICT = 0.5


def read_structures(rows: Rows, name: str, salts: str) -> tuple[Rows, list[Compound]]:
    """Return the rows whose SMILES can be read, and their structures."""
    j = rows.table.position[name]
    levels, codes = rows.table.columns[j].levels, rows.table.column(j)
    if not levels:
        raise InputError(f"{name!r} holds no text, so no SMILES. Give --smiles another column.")
    compounds = read_compounds([None if np.isnan(c) else levels[int(c)] for c in codes], salts)
    why = f"the SMILES in {name!r} is empty or unreadable"
    rows = rows.without(~readable(compounds), "unreadable-smiles", name, why)
    return rows, [compound for compound in compounds if compound]


def plan_features(
    name: str, recipe: Recipe, taken: Collection[str], scaffold_uses: Sequence[str] = ()
) -> Molecules:
    """Settle the new columns' names, with a prefix if the table has such columns already.

    `scaffold_uses` is only recorded: "group" and "split", where those go by scaffold.
    """
    folded = {other.casefold() for other in taken}
    while any(new.casefold() in folded for new in recipe.names()):
        recipe = replace(recipe, prefix=recipe.prefix + "rdkit_")
    parameters = asdict(recipe) | {"radius": int(recipe.radius), "n_bits": int(recipe.n_bits)}
    return Molecules(name, parameters, tuple(recipe.names()), rdkit_version(), tuple(scaffold_uses))


def feature_table(molecules: Molecules, compounds: Sequence[Compound], n_jobs: int | None) -> Table:
    values = compute_features(compounds, Recipe.of(molecules), molecules.columns, n_jobs)
    return Table.of(values, [Column(name) for name in molecules.columns])


def report_molecules(
    molecules: Molecules, compounds: Sequence[Compound], rows: Rows, target: Target
) -> list[Finding]:
    name, recipe = molecules.smiles_column, Recipe.of(molecules)
    gives = f"gives {len(molecules.columns):,} {recipe.noun}"
    if not molecules.columns:
        gives = "gives no columns, and serves only for groups and splits"
    message = f"{name!r} {gives} (RDKit {molecules.rdkit_version})."
    if recipe.prefix:
        message += f" Their names start with {recipe.prefix!r}, as some were taken."
    findings = [Finding("molecules", name, message)]
    n_salts = sum(compound.n_fragments > 1 for compound in compounds)
    if n_salts and recipe.salts == "strip":
        message = (
            f"{n_salts:,} of the SMILES in {name!r} are salts or mixtures, and only the largest "
            "fragment of each is described. --salts keep describes them whole."
        )
        if len(metals := np.flatnonzero([compound.lost_metal for compound in compounds])):
            message += (
                f" In {len(metals):,} of them that leaves out a metal which may be more than a "
                f"counter-ion ({rows.places(metals, 5)})."
            )
        findings.append(Finding("salts", name, message))
    if conflicts := _conflicts(compounds, target):
        shown = "; ".join(rows.places(members, 4) for members in conflicts[:10])
        message = (
            f"Repeated structures in {name!r} have conflicting labels in {len(conflicts):,} "
            f"case{'s' * (len(conflicts) > 1)} ({shown}{'; ...' * (len(conflicts) > 10)}). "
            "All are kept. Unless another column explains the difference, correct or remove them."
        )
        findings.append(Finding("conflicting-labels", name, message))
    return findings


def repeated_structures(name: str, compounds: Sequence[Compound]) -> tuple[Indices, Finding] | None:
    labels = structure_groups(compounds)
    n_structures = int(labels.max()) + 1
    if not 1 < n_structures < len(labels):
        return None
    message = (
        f"{len(labels) - n_structures:,} of {len(labels):,} rows repeat a structure in {name!r} "
        "(or a stereoisomer of it), so the repeats stay together in shadows and folds. "
        "--group none turns this off."
    )
    return labels, Finding("repeated-structures", name, message)


def _conflicts(compounds: Sequence[Compound], target: Target) -> list[Indices]:
    if isinstance(target, Survival):
        return []  # one structure's follow-up times differ by chance and by censoring
    members: dict[str, list[int]] = {}
    for row, compound in enumerate(compounds):
        members.setdefault(compound.smiles, []).append(row)
    allowed = CONFLICT * target.values.std() if isinstance(target, Quantity) else 0
    repeated = (np.array(rows) for rows in members.values() if len(rows) > 1)
    return [rows for rows in repeated if np.ptp(target.values[rows]) > allowed]
