"""Results as HTML: whole pages that need no network, and fragments for a notebook."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from outshine.core.version import __version__
from outshine.report import labels, paper, tables, wording
from outshine.report.promises import promise
from outshine.results.columns import column_frame
from outshine.results.study import MethodComparison, Study


def render_page(study: Study) -> str:
    """The whole of report.html."""
    return _render(
        "study.html",
        study=study,
        verdict=wording.verdict(study),
        listing=tables.column_fields(study, column_frame(study)),
    )


def render_contest(contest: MethodComparison) -> str:
    """A whole page on a comparison of methods."""
    return _render("contest.html", contest=contest, verdict=wording.contest_verdict(contest))


def render_summary(study: Study) -> str:
    """A fragment for a notebook, with no script and no styles that reach outside it."""
    return _render("study_summary.html", study=study, verdict=wording.verdict(study))


def render_contest_summary(contest: MethodComparison) -> str:
    """The same for a comparison."""
    verdict = wording.contest_verdict(contest)
    return _render("contest_summary.html", contest=contest, verdict=verdict)


def _render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def _pictures(source: Study | MethodComparison) -> Any:
    # matplotlib takes a while to load, and the fragments do without it.
    from outshine.report.gallery import pictures_of

    return pictures_of(source)


def _asset(name: str) -> Markup:
    return Markup((files("outshine.report") / "assets" / name).read_text(encoding="utf-8"))


def _options_as_code(text: str) -> Markup:
    """Escape the text, and mark options such as --keep so that no line breaks inside one."""
    pieces = re.split(r"(?<!\S)(--[a-z][a-z-]{0,20})", text)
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
    script_hash = b64encode(sha256(_asset("report.js").encode()).digest()).decode()
    environment.globals.update(script_hash=script_hash, pictures=_pictures, paper=paper)
    environment.globals.update(asset=_asset, promise=promise, tables=tables, version=__version__)
    environment.filters.update(
        capitalised=labels.capitalised,
        counted=labels.counted,
        fold_repeats=labels.fold_repeats,
        interval=labels.interval_text,
        metric=labels.metric_name,
        options_as_code=_options_as_code,
        score=labels.score_text,
        thousands="{:,}".format,
    )
    return environment
