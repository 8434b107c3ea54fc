"""Results as HTML: whole pages that need no network, and fragments for a notebook."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from outshine.core.spreadsheet import neutralised
from outshine.core.version import __version__
from outshine.models.named import describe_model
from outshine.report import chemistry, labels, paper, score_wording, tables, wording
from outshine.report.column_wording import FATES
from outshine.report.promises import promise
from outshine.results.columns import LISTED, SELECTED, column_frame, listed_names
from outshine.results.study import MethodComparison, Study

PAGE_ROWS = 25
# Some forty sheets of paper.
PRINTED_ROWS = 2_000
# Each takes about a twentieth of a second to draw.
MAX_EFFECT_PICTURES = 30


def render_page(study: Study) -> str:
    """The whole of report.html."""
    frame = column_frame(study)
    listing = tables.column_fields(study, frame)
    return _render_document("study.html", study=study, listing=listing, filters=_filters(frame))


def render_contest(contest: MethodComparison) -> str:
    """A whole page on a comparison of methods."""
    return _render_document("contest.html", contest=contest)


def render_summary(study: Study) -> str:
    """A fragment for a notebook, with no script and no styles that reach outside it."""
    return _environment().get_template("study_summary.html").render(study=study)


def render_contest_summary(contest: MethodComparison) -> str:
    """The same for a comparison."""
    return _environment().get_template("contest_summary.html").render(contest=contest)


def _render_document(template: str, **context: Any) -> str:
    # matplotlib takes a while to load, and the fragments do without it.
    gallery = import_module("outshine.report.gallery")
    return _environment().get_template(template).render(context, gallery=gallery)


def _filters(frame: pd.DataFrame) -> dict[str, list[int]]:
    """The rows that each button shows. A driver is among the selected and the listed as well."""
    masks = {fate: frame["fate"] == fate for fate in FATES} | {SELECTED: frame["selected"]}
    if "shortlist" in frame:
        masks[LISTED] = frame["shortlist"]
    rows = {fate: mask.to_numpy().nonzero()[0].tolist() for fate, mask in masks.items()}
    return {fate: found for fate, found in rows.items() if found}


def _sort_keys(fields: Sequence[tables.Field]) -> list[list[int]]:
    """The place of each exact value within its field, so that no sort goes by rounded text."""
    places = (pd.Series(field.values, dtype=float).rank(method="dense") for field in fields)
    return [each.fillna(0).astype(int).tolist() for each in places]


def _as_text(fields: Sequence[tables.Field]) -> str:
    """Tab-separated lines, which paste into a spreadsheet as cells and never as formulas."""
    rows = [[field.heading for field in fields], *tables.rows_of(fields)]
    return "\n".join("\t".join(map(_cell_text, row)) for row in rows)


def _cell_text(cell: str) -> str:
    return neutralised(" ".join(cell.split()))


def _asset(name: str) -> Markup:
    return Markup((files("outshine.report") / "assets" / name).read_text(encoding="utf-8"))


def _options_as_code(text: str) -> Markup:
    """Escape the text, and mark options such as --keep so that no line breaks inside one."""
    pieces = re.split(r"(?<![^\s(])(--[a-z][a-z-]{0,20})", text)
    code = Markup("<code>{}</code>").format
    return Markup().join(code(piece) if at % 2 else piece for at, piece in enumerate(pieces))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("outshine.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals.update(
        FATES=FATES,
        MAX_EFFECT_PICTURES=MAX_EFFECT_PICTURES,
        PAGE_ROWS=PAGE_ROWS,
        PRINTED_ROWS=PRINTED_ROWS,
        asset=_asset,
        chemistry=chemistry,
        describe_model=describe_model,
        labels=labels,
        listed_names=listed_names,
        paper=paper,
        promise=promise,
        score_wording=score_wording,
        script_hash=b64encode(sha256(_asset("report.js").encode()).digest()).decode(),
        tables=tables,
        verdict=wording.verdict,
        version=__version__,
    )
    environment.filters.update(
        as_text=_as_text,
        capitalised=labels.capitalised,
        cell_text=_cell_text,
        counted=labels.counted,
        fold_repeats=labels.fold_repeats,
        interval=labels.interval_text,
        metric=labels.metric_name,
        options_as_code=_options_as_code,
        score=labels.score_text,
        sort_keys=_sort_keys,
        thousands="{:,}".format,
    )
    return environment
