"""The documentation runs, its links lead somewhere, and its command lines parse."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote

import click
import pytest

from outshine.cli.main import outshine

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

BLOCK = re.compile(r"(<!-- not run -->\s*)?^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|\b(?:src|href)=\"([^\"]+)\"")
COMMAND = re.compile(r"^(?:\$ )?(?:[\w./]*/)?(outshine (?:[a-z]+|--\w+)(?: .*)?)$")


def each_page(wanted=lambda text: True):
    pages = [page for page in PAGES if wanted(read(page))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def read(page):
    return page.read_text(encoding="utf-8")


def python_blocks(text):
    """Each block to run, padded so that a traceback gives its line in the page."""
    return [
        "\n" * text.count("\n", 0, found.start(3)) + found[3]
        for found in BLOCK.finditer(text)
        if found[2] == "python" and not found[1]
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", read(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def command_lines(text):
    """Yield the arguments of each command line, and whether it stands in a block of code."""
    for found in BLOCK.finditer(text):
        if found[2] not in ("python", "json", "text"):
            for line in found[3].replace("\\\n", " ").splitlines():
                if command := COMMAND.match(line.strip()):
                    yield arguments(command[1]), True
    for span in re.findall(r"`([^`]+)`", BLOCK.sub("", text)):
        if command := COMMAND.match(" ".join(span.split())):
            yield arguments(command[1]), False


def arguments(line):
    words = shlex.split(line, comments=True)[1:]
    ends = [at for at, word in enumerate(words) if word in ("|", ">", "2>", "&", "&&")]
    return words[: min(ends, default=None)]


def parse(words, whole):
    """A whole line must be valid. One named in a sentence may leave parts out or unfilled."""
    if words[0] in ("--help", "--version"):
        return
    command = outshine.commands[words[0]]
    known = {"--help"} | {
        name for each in command.params for name in each.opts + each.secondary_opts
    }
    assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known
    if whole and "--help" not in words:
        command.make_context(words[0], words[1:])


@each_page(python_blocks)
def test_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    module = ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for block in python_blocks(read(page)):
        exec(compile(block, str(page), "exec"), vars(module))


@each_page()
def test_relative_links_resolve(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", read(page)))
    broken = []
    for link in map("".join, LINK.findall(prose)):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not re.match(r"[a-z]+:", link) and not (
            target.exists() and (not anchor or anchor in anchors(target))
        ):
            broken.append(link)
    assert not broken


@each_page(lambda text: any(command_lines(text)))
def test_command_lines_parse(page):
    for words, whole in command_lines(read(page)):
        parse(words, whole)


@pytest.mark.parametrize(
    "text",
    [
        "```sh\noutshine select a.csv \\\n  --target y --fdr ten\n```",
        "```\n$ outshine apply result new.csv  # no --out\n```",
        "Run `outshine select --fast`.",
        "Run `outshine choose`.",
    ],
)
def test_a_wrong_command_line_is_caught(text):
    (line,) = command_lines(text)
    with pytest.raises((click.UsageError, AssertionError, KeyError)):
        parse(*line)


def test_only_marked_blocks_are_skipped():
    text = "```python\nfirst\n```\n\n<!-- not run -->\n```python\nsecond\n```\n"
    assert python_blocks(text) == ["\nfirst\n"]


@pytest.mark.parametrize("name", outshine.commands)
def test_the_manual_names_every_option(name):
    named = set(re.findall(r"--[a-z-]+", read(ROOT / "docs" / "cli.md")))
    options = [each for each in outshine.commands[name].params if isinstance(each, click.Option)]
    assert {flag for each in options for flag in each.opts + each.secondary_opts} <= named
