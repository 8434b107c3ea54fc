import csv
import inspect
import json
import re
import socket
import sys
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from shop import SIGNAL, shop_table

import outshine
from outshine.api import jobs
from outshine.api.jobs import select
from outshine.chem.recipe import FEATURES, SALTS
from outshine.cli import main
from outshine.data.target import TASKS
from outshine.importance.rounds import IMPORTANCES
from outshine.models.named import MODELS
from outshine.study.methods import DEFAULT_METHODS

SELECT = "select shop.csv --target spend"
FAST = f"{SELECT} --quick --method univariate"


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_select_prints_the_answer_first_and_housekeeping_last(cli):
    status, out, err = cli(f"{SELECT} --folds 3")
    assert (status, err) == (0, "")
    parts = ["3 drivers", "R²", "Short list", "Ranking", "task is regression", "'order_id'"]
    places = [out.index(part) for part in parts]
    assert places == sorted(places)
    assert set(re.findall(r"^ +[123]  (\w+) +Confirmed", out, re.M)) == SIGNAL


def test_json_is_what_the_folder_holds_and_what_python_gives(cli, shop):
    status, out, err = cli(f"{SELECT} --quick --json --out result")
    assert status == 0
    assert out == (shop / "result" / "selection.json").read_text()
    assert "report.html" in err
    document, expected = (
        strict(out),
        strict(outshine.select("shop.csv", "spend", quick=True).to_json()),
    )
    assert document.pop("provenance")["command"] == f"outshine {SELECT} --quick --json --out result"
    del expected["provenance"]
    assert document == expected
    assert document["shortlist"] is document["validation"] is None


def test_options_reach_the_job(cli):
    shop_table(seed=1).to_csv("later.csv", index=False)
    words = (
        "--method univariate --fdr 0.2 --size 2 --model linear --metric neg_mean_absolute_error "
        "--held-out later.csv --folds 2 --permutations 2 --seed 7 --jobs 1 --drop noise0 "
        "--keep noise1 --categorical visits --na -999 --keep-sentinels --month-first --json"
    )
    document = strict(cli(f"{SELECT} {words}").out)
    decisions = {column["name"]: column["decision"] for column in document["columns"]}
    validation = document["validation"]
    assert (decisions["noise0"], decisions["noise1"]) == ("Set aside", "Forced")
    assert len(document["shortlist"]) == 2
    assert document["selection"]["guarantee"]["level"] == 0.2
    assert document["provenance"]["seed"] == 7
    assert validation["metric"] == "neg_mean_absolute_error"
    assert "held-out" in validation["scheme"]
    assert len(validation["randomisation"]["scores"]) == 2


@pytest.mark.parametrize("name", ["select", "compare", "check"])
def test_commands_mirror_the_functions(name):
    renamed = {"settings": "parameters", "keep_sentinels": "sentinels"}
    given = {renamed.get(each.name, each.name) for each in main.outshine.commands[name].params}
    keywords = set(inspect.signature(getattr(outshine, name)).parameters)
    assert given - {"out", "as_json", "top"} == keywords - {"verbose"}


def test_choices_are_the_librarys():
    parameters = {each.name: each for each in main.select.params}
    choices = {
        name: tuple(each.type.choices)
        for name, each in parameters.items()
        if isinstance(each.type, click.Choice) and name != "decimal"
    }
    expected = {"task": TASKS, "importance": IMPORTANCES, "model": tuple(MODELS)}
    assert choices == {**expected, "features": FEATURES, "salts": SALTS}
    methods = next(each for each in main.compare.params if each.name == "methods")
    assert re.split(", | and ", methods.help.split("Default: ")[1][:-1]) == list(DEFAULT_METHODS)


@pytest.mark.parametrize("chain", ["variance,correlation", "variance --method correlation"])
def test_a_chain_counts_the_columns_after_each_step(cli, chain):
    table = shop_table()
    table.assign(flat=1, twin=table["price"] + table["noise0"] / 3).to_csv("shop.csv", index=False)
    out = cli(f"{SELECT} --quick --method {chain} --set correlation.threshold=0.9").out
    assert "10 -> 9 (variance) -> 8 (correlation)" in out


def test_selecting_nothing_is_success(cli):
    nothing = f"{FAST} --fdr 0.001 --drop price --drop visits --drop region --out result"
    status, out, _ = cli(nothing)
    assert status == 0
    assert "Nothing was found" in out
    assert cli("apply result shop.csv --out cut.csv").status == 0
    assert rows_of("cut.csv") == [row[:1] for row in rows_of("shop.csv")]
    shop_table()[["price", "visits"]].to_csv("bare.csv", index=False)
    assert "nothing to write" in cli("apply result bare.csv --out cut.csv").err


def test_customers_are_grouped_with_no_option(cli):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(rng.normal(size=(120, 15))).add_prefix("c")
    customers["y"] = 2 * customers["c0"] + rng.normal(size=120)
    rows = customers.loc[customers.index.repeat(rng.integers(1, 10, 120))]
    rows.assign(visit=rng.normal(size=len(rows))).to_csv("visits.csv", index_label="customer_id")
    document = strict(cli("select visits.csv --target y --quick --json").out)
    assert document["provenance"]["parameters"]["group"] == "customer_id"
    assert document["selected"][0] == "c0"
    assert len(document["selected"]) <= 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("select missing.csv --target y", "no file missing.csv"),
        ("select shop.csv --target spent", "Did you mean 'spend'"),
        ("select shop.csv", "Missing option '--target'"),
        ("selcet shop.csv", "No such command"),
        (f"{SELECT} --quik", "--quick"),
        (f"{SELECT} --fdr ten", "'--fdr'"),
        (f"{SELECT} --fdr 0.1 --fwer 0.1", "not both"),
        (f"{SELECT} --method borutta", "Did you mean 'boruta'"),
        (f"{SELECT} --set rounds", "looks like"),
        (f"{SELECT} --set n_rounds=many", "n_rounds must be"),
        (f"{SELECT} --metric r3", "r2"),
        (f"{SELECT} --quick --permutations 9", "no effect"),
        (f"{SELECT} --seed -1", "'--seed'"),
        (f"{SELECT} --group=", "empty"),
        (f"{SELECT} --drop noise0,noise1", "repeat the option"),
        ("select shop.csv --target unread --held-out missing.csv", "held-out table"),
        ("compare shop.csv --target spend --method lassso", "Did you mean 'lasso'"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(cli, shop, words, message):
    status, out, err = cli(f"{words} --out result")
    assert (status, out) == (2, "")
    assert err.startswith("Error: ")
    assert message in err
    assert err.count("\n") == 1
    assert not (shop / "result").exists()


@pytest.mark.parametrize("job", ["select", "compare"])
def test_a_bad_folder_is_refused_before_the_job(cli, monkeypatch, job):
    monkeypatch.setattr(jobs, job, lambda **_: pytest.fail("the job began"))
    status, _, err = cli(f"{job} shop.csv --target spend --out shop.csv")
    assert status == 2
    assert "not a folder" in err


@pytest.mark.filterwarnings("default")
def test_warnings_are_plain_lines_and_said_once(cli, monkeypatch):
    def noisy(**keywords):
        for _ in range(3):
            np.log(np.zeros(1))
        return select(**keywords)

    monkeypatch.setattr(jobs, "select", noisy)
    status, out, err = cli(f"{SELECT} --quick --set n_rounds=2 --fwer 0.05")
    assert (status, err) == (0, "Warning: divide by zero encountered in log\n")
    assert "rounds" in out


def test_user_text_stays_text(cli):
    names = {"price": "[bold]\x1b[2J", "visits": "two\nlines", "spend": "[/x]"}
    shop_table().rename(columns=names).to_csv("odd.csv", index=False)
    out = cli("select odd.csv --target [/x] --quick --method univariate").out
    assert r"[bold]\x1b[2J" in out
    assert r"two\nlines" in out
    assert "for [/x]." in out
    assert "\x1b" not in out + cli("check --target y", "\x1b[2J.csv").err


def test_a_terminal_gets_colour_and_its_own_width_but_no_markup(cli, monkeypatch):
    shop_table().rename(columns={"price": "[red]:smile:"}).to_csv("shop.csv", index=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    out = cli(FAST).out
    assert "\x1b[32mConfirmed" in out
    assert "[red]:smile:" in out
    assert max(map(len, click.unstyle(out).splitlines())) <= 60


def test_an_unreachable_scheduler_is_bad_input(cli):
    pytest.importorskip("distributed")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, _, err = cli(f"{FAST} --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert status == 2
    assert err.startswith("Error: No Dask scheduler")


def test_check_prints_text_and_json(cli):
    assert "'order_id'" in cli("check shop.csv --target spend").out
    document = strict(cli("check shop.csv --target spend --json").out)
    assert (document["task"], document["n_rows"]) == ("regression", 160)
    assert "identifier" in [finding["kind"] for finding in document["findings"]]


def test_compare_prints_each_method_and_their_agreement(cli, shop):
    words = "--method univariate --method variance,vip --folds 2 --out contest"
    status, out, _ = cli(f"compare shop.csv --target spend {words}")
    assert status == 0
    assert re.search(r"^variance,vip +\d+ +0\.\d+ +0\.\d+ to 0\.\d+", out, re.M)
    assert re.search(r"^price +2 +kept +kept$", out, re.M)
    assert (shop / "contest" / "comparison.html").exists()


def test_demo_counts_the_decoys_that_it_selected(cli):
    status, out, _ = cli("demo")
    selected = re.findall(r"^ +\d+  (.+?) +Confirmed", out, re.M)
    decoys = [name for name in selected if name.startswith("decoy")]
    assert status == 0
    assert f"{len(decoys)} of 60 decoys got through." in out
    assert len(selected) - len(decoys) >= 20
    assert len(decoys) <= 8


def test_select_then_apply_gives_the_right_values(cli):
    assert cli(f"{SELECT} --method univariate --size 1 --folds 2 --out result").status == 0
    stored = outshine.load("result")
    new = {
        "extra": ["x", "y", "z", "z"],
        "region": ["=cmd", "unheard of", "", ""],
        "VISITS": ["007", "NA", "3", "3"],
        "order_id": ["0001", "0002", "12345678901234567890", "12345678901234567890"],
        "price": ["-1.50", "1e-3", "-999", "-999"],
    }
    pd.DataFrame(new).to_csv("new.csv", index=False)
    cells = {name.lower(): values for name, values in new.items()}
    cells["region"] = ["'=cmd", *cells["region"][1:]]
    assert set(stored.selected) == SIGNAL
    for words, names in [
        ("", ["order_id", *stored.selected]),
        ("--shortlist --keep extra", ["order_id", *stored.shortlist, "extra"]),
    ]:
        status, out, err = cli(f"apply result new.csv --out cut.csv {words}")
        assert (status, out, err) == (0, "", f"Wrote cut.csv: 4 rows, {len(names)} columns.\n")
        assert rows_of("cut.csv") == [names, *map(list, zip(*map(cells.get, names), strict=True))]


def test_apply_refuses_and_changes_nothing(cli, shop):
    cli(f"{FAST} --out result")
    shop_table().drop(columns=["price", "region"]).to_csv("lacking.csv", index=False)
    Path("newer.json").write_text('{"format": 3}')
    Path("damaged.json").write_text(Path("result/selection.json").read_text()[:200])
    before = {path: path.read_bytes() for path in shop.rglob("*.*")}
    for words, messages in [
        ("result lacking.csv --out cut.csv", ["'price'", "'region'"]),
        ("result shop.csv --out ./shop.csv", ["is an input"]),
        ("result shop.csv --out result/columns.csv", ["is an input"]),
        ("result shop.csv --out cut.pdf", [".parquet"]),
        ("result shop.csv --out cut.csv --shortlist", ["no short list"]),
        ("result shop.csv --out cut.csv --smiles region", ["not made from SMILES"]),
        ("newer.json shop.csv --out cut.csv", ["newer outshine"]),
        ("damaged.json shop.csv --out cut.csv", ["damaged"]),
        ("nowhere shop.csv --out cut.csv", ["nowhere"]),
    ]:
        status, _, err = cli(f"apply {words}")
        assert status == 2
        assert all(message in err for message in messages), err
    assert {path: path.read_bytes() for path in shop.rglob("*.*")} == before


def test_predict_writes_a_row_for_each_with_its_interval(cli):
    assert cli(f"{SELECT} --method univariate --folds 2 --out result").status == 0
    new = shop_table(seed=1)
    new.drop(columns="spend").to_csv("new.csv", index=False)
    status, _, err = cli("predict result new.csv --out predicted.csv")
    found = pd.read_csv("predicted.csv")
    assert status == 0
    assert f"for {len(new)} of {len(new)} rows" in err
    assert found["order_id"].tolist() == new["order_id"].tolist()
    assert 0.85 < new["spend"].between(found["lower"], found["upper"]).mean() < 1


def test_targets_and_families_repeat_and_other_options_do_not(cli):
    words = "--target price --quick --json --family noise=noise0 --family noise=noise1"
    document = strict(cli(f"{SELECT} {words}").out)
    assert list(document["by_target"]) == ["spend", "price"]
    status, _, err = cli(f"{FAST} --fdr 0.1 --fdr 0.2")
    assert status == 2
    assert "--fdr is given 2 times" in err
