import errno
import importlib.util
import io
import sys

import pytest
from numba.core.caching import IndexDataCacheFile
from rich.console import Console

from outshine.core import progress

SOURCE = "from outshine.core.kernel import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel anew, as a new process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("outshine.core.kernel.announce_compiling", progress.announce_compiling)
    (tmp_path / "doubling.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        return module.double

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_emptied_cache_file_is_written_anew(load, tmp_path, suffix):
    assert load()(2) == 4
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert load()(3) == 6
    double = load()
    assert (double(4), sum(double.stats.cache_hits.values())) == (8, 1)


def test_a_full_disk_costs_only_the_cache(load, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", no_room)
    assert load()(2) == 4


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_line_says_once_that_it_is_compiling(load, monkeypatch, is_terminal):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=is_terminal)
    monkeypatch.setattr(progress, "Console", lambda **_: console)
    for _ in range(2):
        with progress.show_progress():
            double = load()
            assert (double(1), double(1.5)) == (2, 3)
    assert screen.getvalue().count("Compiling") == 1


def test_a_notebook_without_widgets_gets_no_bars_and_no_warnings(monkeypatch, recwarn):
    monkeypatch.setattr(progress, "Console", lambda **_: Console(force_jupyter=True))
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with progress.show_progress():
        assert list(progress.track(range(3), 3, "Rounds")) == [0, 1, 2]
    assert not recwarn.list
