import os
import signal
from pathlib import Path

import pytest

from outshine.core.errors import InputError
from outshine.io.writing import write_files


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_writes_text_and_bytes_into_new_folders(tmp_path):
    write_files({tmp_path / "out/a": "é\r\n", tmp_path / "out/b": b"\0"})
    assert contents(tmp_path / "out") == {"a": "é\r\n".encode(), "b": b"\0"}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_never_writes_over_an_input(saved, tmp_path, link):
    source = saved("data")
    link(source, tmp_path / "alias")
    with pytest.raises(InputError, match="is an input"):
        write_files({tmp_path / "new": "x", tmp_path / "alias": "x"}, inputs=[source])
    assert contents(tmp_path) == {"table.csv": b"data", "alias": b"data"}


def test_impossible_places_are_refused(saved, tmp_path):
    for path in (tmp_path, saved("") / "below", tmp_path / ("long" * 99)):
        with pytest.raises(InputError):
            write_files({path: "x"})


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "Full"), InputError)],
)
def test_a_failure_leaves_earlier_outputs_whole(tmp_path, monkeypatch, error, raised):
    write_files({tmp_path / "a": "old", tmp_path / "b": "old"})
    calls = []

    def fail_on_second(_):
        calls.append(True)
        if len(calls) == 2:
            raise error

    monkeypatch.setattr(os, "fsync", fail_on_second)
    with pytest.raises(raised):
        write_files({tmp_path / "a": "new", tmp_path / "b": "new"})
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


def test_ctrl_c_between_renames_never_mixes_old_and_new(tmp_path, monkeypatch):
    write_files({tmp_path / "a": "old", tmp_path / "b": "old"})
    rename = Path.replace

    def interrupted(draft, path):
        rename(draft, path)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write_files({tmp_path / "a": "new", tmp_path / "b": "new"})
    finally:
        signal.signal(signal.SIGINT, before)
    assert contents(tmp_path) == {"a": b"new", "b": b"new"}


@pytest.mark.parametrize("locked", "abc")
def test_a_locked_output_leaves_all_as_they_were(tmp_path, monkeypatch, locked):
    before = dict.fromkeys({"b", "stale", locked}, b"old")
    write_files({tmp_path / name: content for name, content in before.items()})
    rename = Path.replace

    def refusing(draft, path):
        if path.name == locked:
            raise PermissionError(13, "Access is denied")
        rename(draft, path)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(InputError, match=f"{locked}: Access is denied. Close any program"):
        write_files({tmp_path / "stale": None, **{tmp_path / name: "new" for name in "abc"}})
    assert contents(tmp_path) == before


def test_none_removes_a_file(tmp_path):
    write_files({tmp_path / "a": "old"})
    write_files({tmp_path / "a": None, tmp_path / "absent": None, tmp_path / "b": "new"})
    assert contents(tmp_path) == {"b": b"new"}
