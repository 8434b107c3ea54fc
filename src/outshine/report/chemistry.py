"""Molecules and spectra in a result: sections of the page, lines for the terminal and the paper.

Everything here works from the stored record, without the data.
"""

import math
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from outshine.chem.drawing import draw_fragment
from outshine.chem.meanings import descriptor_meanings
from outshine.chem.recipe import Recipe
from outshine.core.errors import InputError
from outshine.report.labels import counted, number_text
from outshine.results.molecules import Bit, Molecules
from outshine.results.study import Study
from outshine.spectra.preprocessing import parse_steps
from outshine.spectra.ranges import find_bands, range_label

# A drawing costs about 8 kB and 2 ms. Further bits are listed with their SMARTS alone.
MAX_DRAWINGS = 600
BITS_IN_VIEW, ROWS_IN_VIEW, ITEMS_IN_A_LINE = 12, 15, 8
# A table with this many of RDKit's names holds its descriptors; a lone "SPS" may be anything.
MIN_KNOWN_NAMES = 5


class _Card(NamedTuple):
    """What the page shows of a bit. `outcomes` has one text for each of its fragments."""

    bit: Bit
    role: str
    drawing: str | None
    effect: str
    outcomes: list[str]


class Section(NamedTuple):
    """`plot` names a function of `outshine.plots` whose picture opens the section."""

    id: str
    title: str
    html: Markup
    plot: str | None = None


def sections(study: Study) -> list[Section]:
    """The page's sections on the spectrum, the fragments and the descriptors, where they apply."""
    found, listed = [], _shortlisted(study)
    if study.spectra:
        bands = find_bands(study.spectra, study.selection.selected)
        html = _render("bands.html", bands=bands, listed=listed, summary=_band_summary(study))
        found.append(Section("spectrum", "Spectrum", html, "spectrum"))
    if targets := [own for own in _each_target(study) if _bits(own)]:
        cards = [(own, _cards(own, MAX_DRAWINGS // len(targets))) for own in targets]
        html = _render("fragments.html", targets=cards, several=bool(study.by_target))
        found.append(Section("fragments", "Fragments", html))
    meanings = _descriptor_meanings(study)
    if names := [name for name in _strongest_first(study) if name in meanings]:
        html = _render("descriptors.html", names=names, meanings=meanings, roles=_roles(study))
        found.append(Section("descriptors", "Descriptors", html))
    return found


def column_meanings(study: Study) -> dict[str, str]:
    """One line for each descriptor and each selected bit, by the column's name."""
    fragments = {bit.name: _main_fragment(bit) for own in _each_target(study) for bit in _bits(own)}
    return _descriptor_meanings(study) | fragments


def terminal_lines(study: Study) -> list[str]:
    """The selected ranges of a spectrum, and the strongest fragments."""
    lines = [_band_summary(study)] if study.spectra else []
    targets = _each_target(study)
    shown = [
        (own, bit) for own in targets for bit in _bits(own)[: -(-ITEMS_IN_A_LINE // len(targets))]
    ]
    lines += [
        f"{bit.name} is {_main_fragment(bit)}, in {counted(bit.n_molecules, 'molecule')}: "
        f"{_effect_text(own, bit)}."
        for own, bit in shown
    ]
    if rest := sum(len(_bits(own)) for own in targets) - len(shown):
        lines.append(f"The report shows these and {counted(rest, 'more bit')} as fragments.")
    return lines


def paper_sentences(study: Study) -> list[str]:
    """What was done to the structures and the spectra, for the methods paragraph."""
    sentences = _chemistry_sentences(study.molecules) if study.molecules else []
    if study.spectra:
        runs = " and ".join(
            f"{range_label(run.channels[0], run.channels[-1])} ({len(run.channels):,} channels)"
            for run in study.spectra.runs
        )
        steps = ", then ".join(map(str, parse_steps(study.spectra.steps)))
        treatment = f"treated with {steps}" if steps else "not preprocessed"
        sentences.append(f"The spectra covered {runs}, and were {treatment}.")
    return sentences


def fragment_frame(study: Study) -> pd.DataFrame:
    """One row for each fragment of each selected bit; a bit's commonest fragment comes first."""
    rows = [
        (
            *(own.target, bit.name, bit.n_molecules, _effect(own, bit), bit.n_fragments),
            *(part.label, part.smarts, part.n_molecules, part.outcome, part.example),
        )
        for own in _each_target(study)
        for bit in _bits(own)
        for part in bit.fragments
    ]
    of_bit = ["target", "column", "molecules", "effect", "n_fragments"]
    of_fragment = ["fragment", "smarts", "fragment_molecules", "fragment_outcome", "example"]
    return pd.DataFrame(rows, columns=[*of_bit, *of_fragment])


def _chemistry_sentences(molecules: Molecules) -> list[str]:
    recipe = Recipe.of(molecules)
    salts = "and were used as written, with any salts and charges"
    if recipe.salts == "strip":
        salts = "reduced to their largest fragment to strip salts, and neutralised where possible"
    sentences = [
        f"Structures were read from the SMILES in {molecules.smiles_column} with RDKit "
        f"{molecules.rdkit_version}, {salts}."
    ]
    if molecules.columns:
        folded = " (a folded fingerprint, without chirality)" if recipe.is_morgan else ""
        sentences.append(f"Each was described by {len(molecules.columns):,} {recipe.noun}{folded}.")
    if molecules.scaffold_uses:
        where = "the folds of the score"
        if "group" in molecules.scaffold_uses:
            where = "every shuffle and fold"
        sentences.append(f"Molecules with one Bemis–Murcko scaffold stayed together in {where}.")
    return sentences


def _band_summary(study: Study) -> str:
    assert study.spectra is not None
    bands = find_bands(study.spectra, study.selection.selected)
    n_channels = sum(len(run.channels) for run in study.spectra.runs)
    if not bands:
        return f"None of the spectrum's {n_channels:,} channels was selected."
    widest = sorted(bands, key=lambda band: -len(band.channels))[:ITEMS_IN_A_LINE]
    labels = ", ".join(band.label for band in bands if band in widest)
    rest = f" and {len(bands) - len(widest):,} more" if len(bands) > len(widest) else ""
    n_selected = sum(len(band.channels) for band in bands)
    return f"Selected ranges, {n_selected:,} of {n_channels:,} channels: {labels}{rest}."


def _shortlisted(study: Study) -> dict[str, None]:
    return dict.fromkeys(
        entry.name for entry in (study.shortlist.entries if study.shortlist else ())
    )


def _strongest_first(study: Study) -> list[str]:
    """The short list, which starts with the drivers, and then the other selected columns."""
    return list(dict.fromkeys([*_shortlisted(study), *study.selection.selected]))


def _each_target(study: Study) -> list[Study]:
    return list(study.by_target.values()) or [study]


def _bits(study: Study) -> list[Bit]:
    return [bit for bit in (study.molecules.bits if study.molecules else ()) if bit.fragments]


def _main_fragment(bit: Bit) -> str:
    main = bit.fragments[0]
    if bit.n_fragments == 1:
        return main.label
    return f"{'mostly' if 2 * main.n_molecules > bit.n_molecules else 'partly'} {main.label}"


def _roles(study: Study) -> dict[str, str]:
    """A word or two for the columns that are more, or less, than selected."""
    drivers, selected = study.selection.drivers, set(study.selection.selected)
    roles = {bit.name: "not selected" for bit in _bits(study) if bit.name not in selected}
    for name in _shortlisted(study):
        roles[name] = "short list" if name in selected else "short list only"
    return roles | dict.fromkeys(drivers.leads if drivers else (), "driver")


def _descriptor_meanings(study: Study) -> dict[str, str]:
    meanings = descriptor_meanings(study.selection.names)
    if len(meanings) < MIN_KNOWN_NAMES:
        meanings = {}
    if study.molecules and (recipe := Recipe.of(study.molecules)).features == "descriptors":
        plain = (name.removeprefix(recipe.prefix) for name in study.molecules.columns)
        meanings |= {recipe.prefix + k: text for k, text in descriptor_meanings(plain).items()}
    return meanings


def _effect(study: Study, bit: Bit) -> float:
    """A difference in means or in shares, or for survival a ratio of hazards."""
    if study.task == "survival":
        return bit.outcome_with / bit.outcome_without if bit.outcome_without else math.nan
    return bit.outcome_with - bit.outcome_without


def _effect_text(study: Study, bit: Bit) -> str:
    if math.isnan(effect := _effect(study, bit)):
        return "nothing to compare with"
    if study.task == "survival":
        return f"hazard ratio {effect:.2f}"
    if study.task == "classification" and study.molecules:
        shares = f"{bit.outcome_with:.0%}, against {bit.outcome_without:.0%} of the rest"
        return f"{study.target} is {study.molecules.outcome_class} in {shares}"
    return f"{study.target} {'lower' if effect < 0 else 'higher'} by {number_text(abs(effect))}"


def _outcome_text(study: Study, value: float) -> str:
    if study.task == "classification":
        return f"share {value:.0%}"
    return f"{'events over expected' if study.task == 'survival' else 'mean'} {number_text(value)}"


def _cards(study: Study, n_drawn: int) -> list[_Card]:
    bits, roles = _bits(study), _roles(study)
    return [
        _Card(
            bit,
            roles.get(bit.name, ""),
            drawing,
            _effect_text(study, bit),
            [_outcome_text(study, fragment.outcome) for fragment in bit.fragments],
        )
        for bit, drawing in zip_longest(bits, _drawings(bits[:n_drawn]))
    ]


def _drawings(bits: Sequence[Bit]) -> list[str | None]:
    """Each bit's commonest fragment as a data URI, in which a browser runs nothing."""
    try:
        pictures = [draw_fragment(bit.fragments[0]) for bit in bits]
    except InputError:  # a stored result may be read where RDKit is not installed
        return []
    prefix = "data:image/svg+xml;base64,"
    return [svg and prefix + b64encode(svg.encode()).decode() for svg in pictures]


def _render(template: str, **context: Any) -> Markup:
    return Markup(_environment().get_template(template).render(context))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("outshine.report", "templates/chemistry"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(bits_in_view=BITS_IN_VIEW, rows_in_view=ROWS_IN_VIEW)
    environment.filters.update(counted=counted, thousands="{:,}".format)
    return environment
