"""`help()` on any export is complete, and its example runs."""

import doctest
import inspect

import pytest
from numpydoc.docscrape import NumpyDocString

import outshine

EXPORTS = {name: getattr(outshine, name) for name in outshine.__all__}
EXPORTS |= {f"plots.{name}": getattr(outshine.plots, name) for name in outshine.plots.__all__}

pytestmark = pytest.mark.parametrize("name", [name for name in EXPORTS if callable(EXPORTS[name])])


def test_every_parameter_is_described(name):
    export = EXPORTS[name]
    sections = NumpyDocString(inspect.getdoc(export))
    entries = sections["Parameters"] + sections["Attributes"]
    described = {each for entry in entries if entry.desc for each in entry.name.split(", ")}
    if export is not outshine.InputError:
        assert set(inspect.signature(export).parameters) <= described
    assert inspect.isclass(export) or sections["Returns"]


def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(EXPORTS[name]), {}, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(example)
    assert attempted
    assert not failed
