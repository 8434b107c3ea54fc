"""The command as a process of its own: imports, signals, pipes and terminals."""

import os
import select
import signal
import subprocess
import sys
import time

import pytest

import outshine

OUTSHINE = [sys.executable, "-m", "outshine"]
QUICK = ["select", "shop.csv", "--target", "spend", "--quick", "--method", "univariate"]
# These only keep a broken test from hanging.
START_SECONDS, STOP_SECONDS = 300, 20

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


@pytest.fixture(autouse=True)
def ctrl_c_is_heeded():
    """A shell's background job ignores the signal, and so would the processes that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def imported_by(arguments, **settings):
    """Return the packages that a run imports, and the run."""
    command = [sys.executable, "-X", "importtime", *OUTSHINE[1:], *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, check=True, **settings)
    return {line.split("|")[-1].strip().split(".")[0] for line in ran.stderr.splitlines()}, ran


@pytest.mark.parametrize("arguments", [["--help"], ["select", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    packages, ran = imported_by(arguments)
    assert "click" in packages
    assert not packages & {"numpy", "pandas", "sklearn", "rich", "numba"}
    assert ("Usage:" if "--help" in arguments else outshine.__version__) in ran.stdout


def test_a_piped_run_draws_nothing_and_survives_a_narrow_encoding(shop):
    table = shop / "shop.csv"
    table.write_text(table.read_text().replace("price", "价格"), encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "FORCE_COLOR": "1"}
    packages, ran = imported_by(QUICK, env=environment)
    assert "sklearn" in packages
    assert not packages & {"matplotlib", "rdkit", "dask"}
    assert r"\u4ef7\u683c" in ran.stdout
    assert "\x1b" not in ran.stdout + ran.stderr


@posix
def test_a_closed_pipe_is_quiet_and_the_files_are_still_written(shop):
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([*OUTSHINE, *QUICK, "--out", "out"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    said = [line for line in ran.stderr.splitlines() if not line.startswith(b"Compiling")]
    assert (ran.returncode, said) == (141, [])
    assert outshine.load(shop / "out").selected


def read_until(descriptor, wanted):
    seen, deadline = b"", time.monotonic() + START_SECONDS
    while wanted not in seen:
        assert time.monotonic() < deadline, seen
        if select.select([descriptor], [], [], 1)[0]:
            more = os.read(descriptor, 1 << 16)
            assert more, seen
            seen += more
    return seen


@posix
def test_ctrl_c_ends_a_job_and_leaves_earlier_outputs_whole(shop, cli):
    cli(" ".join(QUICK), "--out", "out")
    before = {path: path.read_bytes() for path in (shop / "out").iterdir()}
    screen, terminal = os.openpty()
    endless = [*OUTSHINE, *QUICK[:5], "--set", "n_rounds=100000", "--jobs", "2", "--out", "out"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    job = subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=terminal, env=environment)
    os.close(terminal)
    try:
        read_until(screen, b"/100000")
        job.send_signal(signal.SIGINT)
        last_words = read_until(screen, b"Interrupted.")
        assert job.communicate(timeout=STOP_SECONDS) == (b"", None)
    finally:
        job.kill()
        os.close(screen)
    assert job.returncode == 130
    assert b"Traceback" not in last_words
    assert b"\x1b[?25h" in last_words, "the cursor stays hidden"
    assert {path: path.read_bytes() for path in (shop / "out").iterdir()} == before


STUCK = """
import hashlib, sys, types
import outshine.cli
from outshine.cli.main import main

def demo(command):
    print("started", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2_000_000_000)

outshine.cli.commands = types.SimpleNamespace(demo=demo)
sys.argv[1:] = ["demo"]
main()
"""


@posix
def test_ctrl_c_does_not_wait_for_a_long_library_call():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    job = subprocess.Popen([sys.executable, "-c", STUCK], **pipes)
    try:
        assert job.stdout.readline() == "started\n"
        job.send_signal(signal.SIGINT)
        assert job.communicate(timeout=STOP_SECONDS) == ("", "\nInterrupted.\n")
    finally:
        job.kill()
    assert job.returncode == 130
