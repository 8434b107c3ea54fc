from typing import NamedTuple

import pytest
from shop import shop_table

from outshine.cli.main import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Work in an empty folder that holds shop.csv."""
    monkeypatch.chdir(tmp_path)
    shop_table().to_csv("shop.csv", index=False)
    return tmp_path


@pytest.fixture
def cli(shop, capsys):
    """Run a command line in this process: words split at spaces, then whole arguments."""

    def ran(words, *more):
        return Ran(run([*words.split(), *more]), *capsys.readouterr())

    return ran
