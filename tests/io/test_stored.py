import csv
import io
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

import outshine
from outshine.api.exports import columns_csv
from outshine.core.errors import InputError
from outshine.core.findings import Finding
from outshine.io.stored import read_study, to_json
from outshine.results import study as records
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection

FIXTURE = Path(__file__).with_name("selection-format-1.json")
FINDING = Finding("identifier", "id", "'id' is an identifier.")
STUDY = records.Study(
    target="y",
    task="classification",
    task_reason="the target has 2 labels",
    classes=("no", "yes"),
    n_rows=40,
    selection=Selection(
        method="shadow",
        names=("noise", "=cmd", "µ"),
        decisions=("Rejected", "Confirmed", "Forced"),
        reasons=("weak", "strong", "asked for"),
        support=np.array([False, True, True]),
        evidence={"score": np.array([-0.5, np.inf, np.nan]), "qvalue": np.array([1, 0.01, 0.3])},
        guarantee=Guarantee("fdr", 0.1),
        task="classification",
        findings=(FINDING,),
        details={
            "history_by_column": np.array([[0.1, np.nan, -np.inf]]),
            "shadow_max": np.zeros(1001),
            "threshold": np.inf,
            "n_rounds": np.int64(12),
            "forced": ["µ"],
        },
    ),
    set_aside={"id": "an identifier"},
    identifiers=("id",),
    findings=(FINDING,),
    steps=(records.Step("shadow", 3, 2),),
    shortlist=records.Shortlist(
        (records.ShortlistEntry("=cmd", "up", (records.Substitute("noise", -0.9),)),),
        "roc_auc",
        (1, 2),
        (0.8, 0.81),
        (0.02, np.nan),
    ),
    validation=records.Validation(
        metric="roc_auc",
        model="forest",
        scheme="5 folds",
        score=0.8,
        interval=(0.7, 0.9),
        fold_scores=(0.8, np.nan),
        shortlist_score=0.79,
        shortlist_interval=(-np.inf, 0.9),
        all_columns_score=0.78,
        random_columns_score=0.6,
        chance_score=0.5,
        better_than_chance=np.True_,
        stability=records.Stability(0.7, None, 10, "half-samples", {"=cmd": 1.0}),
        randomisation=records.Randomisation((0.5, 0.4), 1 / 3),
    ),
    molecules=records.Molecules("smiles", {"features": "descriptors"}, ("µ",), "2025.03.1"),
    provenance={"seed": 0, "versions": {"outshine": "0.1.0"}, "command": None},
)


def test_every_field_round_trips(saved):
    quick = replace(STUDY, shortlist=None, validation=None, molecules=None)
    for study in (STUDY, quick, replace(STUDY, shortlist=records.Shortlist((), "r2"))):
        path = saved(to_json(study), "selection.json")
        np.testing.assert_equal(asdict(read_study(path.parent)), asdict(study))


def test_the_stored_format_1_file_still_loads():
    np.testing.assert_equal(asdict(read_study(FIXTURE)), asdict(STUDY))


def test_the_json_is_strict_and_has_the_documented_keys():
    document = json.loads(to_json(STUDY), parse_constant=pytest.fail)
    assert (document["format"], document["method"], document["n_rows"]) == (1, "shadow", 40)
    assert (document["selected"], document["shortlist"]) == (["=cmd", "µ"], ["=cmd"])
    assert document["columns"][-1] == {
        "name": "id",
        "decision": "Set aside",
        "reason": "an identifier",
    }
    assert document["findings"] == [asdict(FINDING)]
    assert document["validation"]["interval"] == [0.7, 0.9]


def test_the_csv_is_safe_in_a_spreadsheet():
    rows = list(csv.reader(io.StringIO(columns_csv(STUDY))))
    assert [[*row[:7], row[-1]] for row in rows] == [
        ["column", "rank", "decision", "selected", "shortlist", "score", "qvalue", "reason"],
        ["'=cmd", "1", "Confirmed", "True", "True", "inf", "0.01", "strong"],
        ["µ", "2", "Forced", "True", "False", "", "0.3", "asked for"],
        ["noise", "3", "Rejected", "False", "False", "-0.5", "1.0", "weak"],
        ["id", "", "Set aside", "False", "False", "", "", "an identifier"],
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "newer outshine"),
        ('"format": 1', '"format": true', "damaged"),
        ('"n_rows": 40', '"n_rows": "40"', "n_rows"),
        ('"selected": ["=cmd"', '"selected": ["other"', "'other'"),
        ('"shortlist": ["=cmd"]', '"shortlist": []', "disagree"),
        ('{"name": "noise", "decision"', '{"name": "=cmd", "decision"', "twice"),
        ('"level": 0.1', '"level": null', "level"),
        ("[1001]", "[1000]", "damaged"),
        ("[1001]", "[1000000, 1000000]", "impossible shape"),
        ('"columns": [\n', "", "damaged"),
    ],
)
def test_newer_and_damaged_files_are_refused(saved, old, new, message):
    assert old in FIXTURE.read_text()
    with pytest.raises(InputError, match=message):
        read_study(saved(FIXTURE.read_text().replace(old, new)))


def damaged(value):
    """Yield copies of a JSON value, each with one part replaced or removed."""
    yield from (None, "x", -1, [[]], {})
    if isinstance(value, dict):
        for key, part in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from ({**value, key: changed} for changed in damaged(part))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in damaged(value[0]))


def test_no_damage_ends_in_a_traceback(saved):
    n_refused = 0
    for document in damaged(json.loads(FIXTURE.read_text())):
        try:
            study = read_study(saved(json.dumps(document)))
        except InputError:
            n_refused += 1
        else:
            assert str(study.selection.guarantee)
            assert columns_csv(study)
    assert n_refused > 400


def contains(whole, part):
    """Whether every key and value of one JSON value is in another, which may have more keys."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


# The first release wrote these files. They are never written again.
@pytest.mark.parametrize("name", ["quantity", "classes-boruta", "molecules"])
def test_a_released_result_opens_whole_and_shows_itself(name, tmp_path):
    path = FIXTURE.with_name("released") / f"{name}.json"
    stored, result = json.loads(path.read_text()), outshine.load(path)
    assert (result.selected, result.shortlist) == (stored["selected"], stored["shortlist"])
    result.save(tmp_path)
    assert contains(json.loads((tmp_path / "selection.json").read_text()), stored)
    assert result.selected[0] in str(result)
    assert result.selected[0] in result.why(result.selected[0])
    assert "outshine" in result.methods_paragraph
