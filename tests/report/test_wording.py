import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import report_records as records
from hypothesis import given
from hypothesis import strategies as st

from outshine.api.explain import explain
from outshine.core.findings import Finding
from outshine.report.column_wording import effect_text
from outshine.report.labels import evidence_text, score_text, shortened
from outshine.report.paper import command_text, methods_paragraph
from outshine.report.score_wording import comparison
from outshine.report.wording import verdict
from outshine.results.columns import column_frame
from outshine.results.guarantee import Guarantee
from outshine.results.study import Molecules, Step


def said(chosen=None, **changes):
    return str(verdict(records.study(chosen, **changes)))


def test_a_false_discovery_rate_is_an_expectation():
    text = said(records.selection(n_columns=196, n_kept=143))
    assert text.startswith("143 of 196 columns matter for logS.")
    assert "held to 10%" in text
    assert "about 14 of the 143" in text
    assert "expected share" in text
    assert "may have more" in text


def test_a_fraction_of_a_column_is_not_rounded_to_none():
    assert "less than one column" in said(records.selection(n_kept=3))


@pytest.mark.parametrize(
    ("guarantee", "phrase"),
    [
        (Guarantee("fwer", 0.05), "family-wise error rate is held to 5%"),
        (Guarantee("pfer", 1.5), "expected number of false columns is held to 1.5"),
        (Guarantee(note="lasso saw the target"), "Why: lasso saw the target."),
    ],
)
def test_each_promise_is_stated_as_itself(guarantee, phrase):
    study = records.study(records.selection(guarantee=guarantee))
    text = str(verdict(study))
    assert phrase in text
    assert "false discovery" not in text + methods_paragraph(study)


def test_a_heuristic_does_not_claim_that_columns_matter():
    text = said(records.selection("lasso"))
    assert "heuristic" in text
    assert "matter" not in text


def test_selecting_nothing_is_an_ordinary_result():
    hopeless = records.validation(better_than_chance=False)
    text = said(records.selection(n_kept=0), validation=hopeless)
    assert text.startswith("Nothing was found")
    assert "ordinary result" in text
    assert " list" not in text + methods_paragraph(records.study(records.selection(n_kept=0)))


@pytest.mark.parametrize("better", [True, False])
def test_no_better_than_chance_is_said_exactly_when_so(better):
    study = records.study(validation=records.validation(better_than_chance=better))
    for text in (str(verdict(study)), methods_paragraph(study)):
        assert ("no better than chance" in text) is not better
        assert "0.900 (95% interval 0.880 to 0.920)" in text


def test_forced_columns_are_not_discoveries():
    forced = records.selection(
        n_columns=3, n_kept=0, decisions=("Forced", "Rejected", "Rejected"), support=[1, 0, 0]
    )
    assert said(forced).startswith("Nothing was found")
    assert "1 column was forced in, outside any error rate" in said(forced)
    assert "0 of 3 columns were selected, and 1 more" in methods_paragraph(records.study(forced))


@pytest.mark.parametrize(("kept", "fate"), [(0, "not selected"), (1, "kept, outside")])
def test_tentative_columns_are_told_apart(kept, fate):
    chosen = records.selection(
        "boruta", n_columns=2, decisions=("Confirmed", "Tentative"), support=[1, kept]
    )
    assert f"1 column stayed tentative and was {fate}" in said(chosen)


def test_a_quick_study_speaks_of_no_score():
    assert "score" not in said(validation=None, shortlist=None)


def test_methods_paragraph_holds_what_a_reader_needs_to_repeat_the_work():
    study = records.study(molecules=Molecules("smiles", {}, ("a", "b"), "2025.03.1"))
    text = methods_paragraph(study)
    for fact in ("outshine 9.8.7", "numpy 2.1.0", "RDKit 2025.03.1", "seed was 0", "ab" * 32):
        assert fact in text
    assert "3 rounds; 1,000 trees" in text
    assert "c0, c1 and c2" in text
    assert "[1] Benjamini and Hochberg (1995)" in text
    assert "outshine select" not in text


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("select /home/me/a.csv --out /tmp/x/", "select a.csv --out x/"),
        ("select '/my data/a b.csv' --target 'mg/l'", "select 'a b.csv' --target 'mg/l'"),
        (r"select 'C:\me\a.csv' --held-out=/x/b.csv", "select 'a.csv' --held-out=b.csv"),
    ],
)
def test_a_command_is_shown_without_its_folders(typed, shown):
    assert command_text({"command": typed}) == shown


@pytest.mark.parametrize("extra", [{}, {"qvalue": np.zeros(40)}])
def test_calibration_is_described_only_if_it_ran(extra):
    chosen = records.selection("boruta")
    study = records.study(replace(chosen, evidence={**chosen.evidence, **extra}))
    assert ("separate permutation test" in methods_paragraph(study)) is bool(extra)


def test_settings_stand_in_for_a_missing_command():
    provenance = {"command": None, "parameters": {"correlation.threshold": 0.9}}
    text = command_text(provenance)
    assert "correlation.threshold=0.9" in text
    assert "None" not in text


def test_a_chain_that_ran_out_of_columns_describes_only_what_ran():
    chosen = replace(records.selection("lasso", n_kept=0), method="variance,lasso,boruta")
    steps = (Step("variance", 40, 30), Step("lasso", 30, 0))
    text = methods_paragraph(records.study(chosen, steps=steps))
    assert "the variance filter (40 to 30 columns), then the lasso [1] (30 to 0 columns)" in text
    assert "binomial" not in text


def test_a_comparison_names_the_best_and_its_near_ties():
    text = " ".join(comparison(records.contest()))
    assert "shadow has the highest R²: 0.900" in text
    assert text.startswith("The data cannot tell which of shadow and lasso predicts logS best.")
    assert "vip is worse by 0.200 (95% interval 0.185 to 0.215)" in text
    assert "shadow needs the fewest columns: 8" in text
    assert "Of 20 columns kept by any method, 3 were kept by all." in text


def test_a_comparison_names_a_clear_winner():
    contest = records.contest()
    two = replace(contest, contenders=contest.contenders[::2])
    assert comparison(two)[0] == "shadow predicts logS best."


def test_drivers_come_first_and_then_the_short_list_by_name():
    found = verdict(records.driven())
    assert found.headline == "logS has 2 drivers: c0 and c1."
    assert "held to 20%" in found.answer[0]
    assert found.answer[1].startswith("The short list holds 3 columns: c0, c1 and c2.")
    assert "a loss of 0.025 (0.015 to 0.035)" in found.answer[1]
    assert "Each fold made its own list" in found.answer[1]
    assert "8 of 40 columns matter, of which 2 only echo the drivers" in found.background[0]
    assert "0.60 for the short list" in str(found)
    assert found.cautions == []


@pytest.mark.parametrize(
    ("of_list", "of_selection", "advice"),
    [
        ((0.3, 0.1), (0, 0.1), ["use the whole selection"]),
        ((0, 0.1), (0.3, 0.1), ["use the short list"]),
        ((0.3, 0.1), (0.3, 0.1), ["use all columns", "use all columns"]),
        ((0.3, 0.4), (0.002, 0.001), []),
    ],
)
def test_only_a_clear_and_notable_loss_is_said_first(of_list, of_selection, advice):
    scores = records.validation(
        shortlist_loss=records.paired(*of_list), selection_loss=records.paired(*of_selection)
    )
    cautions = verdict(records.driven(validation=scores)).cautions
    for caution, words in zip(cautions, advice, strict=True):
        assert "clearly worse" in caution
        assert words in caution


def test_only_findings_that_change_the_answer_are_in_the_verdict():
    findings = (Finding("leak", "a", "A leak.", in_verdict=True), Finding("gaps", "b", "Gaps."))
    assert verdict(records.driven(findings=findings)).cautions == ["A leak."]


@pytest.mark.parametrize(("gain", "is_shown"), [(0.05, True), (0.005, False)])
def test_unproven_columns_and_covariates_are_counted_apart(gain, is_shown):
    decisions = ("Confirmed", "Unproven", "Covariate", "Rejected")
    chosen = records.selection(n_columns=4, n_kept=3, decisions=decisions)
    scores = records.validation(covariates_score=0.7, gain_over_covariates=records.paired(gain))
    study = records.study(chosen, covariates=("c2",), validation=scores, weight="w")
    text, paper = str(verdict(study)), methods_paragraph(study)
    assert text.startswith("1 of 3 columns matters for logS beyond c2.")
    assert "1 column was kept unproven, outside any error rate: c1." in text
    assert "The covariates alone (c2) score R² 0.700" in text
    assert ("no gain is shown" not in text) is is_shown
    for fact in ("1 of 3 columns was selected, and 1 more was kept unproven", "weighted by w"):
        assert fact in paper
    assert "adjusted for c2" in paper


@pytest.mark.parametrize(
    ("task", "size", "target"),
    [
        ("regression", "-0.49 as it goes from 1 to 72", "logS (regression)"),
        ("classification", "55% at 1, 6% at 72", "positive class: cancer"),
        ("survival", "hazard ratio 0.80 (0.71 to 0.90) per 10", "event given by died"),
    ],
)
def test_each_kind_of_target_has_its_own_words(task, size, target):
    study = records.driven(task)
    assert effect_text(study, study.effects[0]) == size
    assert size in explain(study, "c0")
    assert target in methods_paragraph(study)
    assert "2 drivers were found: c0 and c1 (or c5)" in methods_paragraph(study)


def test_each_column_has_a_fate_and_the_drivers_behind_it():
    study = records.driven(n_columns=10)
    frame = column_frame(study)
    assert list(frame["fate"]) == [
        *("Driver", "Driver", "Short list", "Accounted for", "Accounted for", "Stand-in"),
        *("Selected", "Selected", "Not selected", "Constant", "Set aside"),
    ]
    assert list(frame["driver"][:7]) == ["c0", "c1", "", "c0; c1", "c0", "c1", ""]
    assert "accounted for by 'c0' and 'c1'" in explain(study, "c3")
    assert "a stand-in for the driver 'c1' (its own probability is 35%)" in explain(study, "c5")


def test_several_targets_are_named_with_their_own_scores():
    study = records.several()
    assert str(verdict(study)).startswith("fat and noise have 2 drivers")
    assert "Nothing was found for noise." in str(verdict(study))
    assert "R² 0.900 (95% interval 0.880 to 0.920) for fat" in methods_paragraph(study)
    assert "fat: Driver; noise: Not selected" in explain(study, "c0")


@pytest.mark.parametrize(
    ("value", "text"), [(0.0476, "≤ 0.0476"), (0.05, "0.05"), (0.100004, "0.100004"), (0.1, "0.1")]
)
def test_a_floor_is_a_bound_and_no_q_value_rounds_to_the_level(value, text):
    chosen = records.selection(details={"qvalue_floor": 0.0476})
    assert evidence_text(chosen, "qvalue", value) == text


def test_a_comparison_at_chance_has_no_winner():
    contest = records.contest()
    hopeless = records.validation(better_than_chance=False)
    contenders = tuple(replace(entry, validation=hopeless) for entry in contest.contenders)
    text = " ".join(comparison(replace(contest, contenders=contenders)))
    assert "no better than chance" in text
    assert "highest" not in text


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_scores_are_short_and_read_back(score):
    text = score_text(score)
    assert len(text) <= 16
    assert np.isclose(float(text.replace(",", "")), score, rtol=1e-3, atol=5.1e-4)


@given(st.lists(st.sampled_from("ab $溶\n\t\0\u202e"), max_size=30).map("".join))
def test_shortened_names_fit_on_one_line(name):
    text = shortened(name, 12)
    assert len(text) <= 12
    assert text.isprintable()


def test_words_and_fragments_do_not_wait_for_matplotlib():
    code = "import sys, outshine.report.page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_driver_that_was_not_selected_is_named():
    study = records.driven()
    assert "only beside" not in str(verdict(study))
    decisions = (study.selection.decisions[0], "Rejected", *study.selection.decisions[2:])
    support = study.selection.support & (np.arange(len(decisions)) != 1)
    study = replace(study, selection=replace(study.selection, decisions=decisions, support=support))
    assert "c1 showed only beside the other drivers" in str(verdict(study))
