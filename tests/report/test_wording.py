import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import report_records as records
from hypothesis import given
from hypothesis import strategies as st

from outshine.report.labels import score_text, shortened
from outshine.report.wording import contest_verdict, methods_paragraph, verdict
from outshine.results.guarantee import Guarantee
from outshine.results.study import Molecules, Step


def said(chosen=None, **changes):
    return " ".join(verdict(records.study(chosen, **changes)))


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
    text = " ".join(verdict(study))
    assert phrase in text
    assert "false discovery" not in text + methods_paragraph(study)


def test_a_heuristic_does_not_claim_that_columns_matter():
    text = said(records.selection("lasso"))
    assert "heuristic" in text
    assert "matter" not in text


def test_selecting_nothing_is_an_ordinary_result():
    hopeless = records.validation(better_than_chance=False, shortlist_score=None)
    text = said(records.selection(n_kept=0), validation=hopeless)
    assert text.startswith("Nothing was found")
    assert "ordinary result" in text
    assert "short list" not in text


@pytest.mark.parametrize("better", [True, False])
def test_no_better_than_chance_is_said_exactly_when_so(better):
    study = records.study(validation=records.validation(better_than_chance=better))
    for text in (" ".join(verdict(study)), methods_paragraph(study)):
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
    assert len(verdict(records.study(validation=None, shortlist=None))) == 2


def test_methods_paragraph_holds_what_a_reader_needs_to_repeat_the_work():
    study = records.study(molecules=Molecules("smiles", {}, ("a", "b"), "2025.03.1"))
    text = methods_paragraph(study)
    for fact in ("outshine 9.8.7", "numpy 2.1.0", "RDKit 2025.03.1", "seed was 0", "ab" * 32):
        assert fact in text
    assert "3 rounds; 1,000 trees" in text
    assert text.endswith("outshine select solubility.csv --target logS")


@pytest.mark.parametrize("extra", [{}, {"qvalue": np.zeros(40)}])
def test_calibration_is_described_only_if_it_ran(extra):
    chosen = records.selection("boruta")
    study = records.study(replace(chosen, evidence={**chosen.evidence, **extra}))
    assert ("separate permutation test" in methods_paragraph(study)) is bool(extra)


def test_settings_stand_in_for_a_missing_command():
    provenance = {"command": None, "parameters": {"correlation.threshold": 0.9}}
    text = methods_paragraph(records.study(provenance=provenance))
    assert "correlation.threshold=0.9" in text
    assert "None" not in text


def test_a_chain_that_ran_out_of_columns_describes_only_what_ran():
    chosen = replace(records.selection("lasso", n_kept=0), method="variance,lasso,boruta")
    steps = (Step("variance", 40, 30), Step("lasso", 30, 0))
    text = methods_paragraph(records.study(chosen, steps=steps))
    assert "the variance filter (40 to 30 columns), then the lasso (30 to 0 columns)" in text
    assert "binomial" not in text


def test_a_comparison_names_the_best_and_its_near_ties():
    text = " ".join(contest_verdict(records.contest()))
    assert "shadow has the highest R²: 0.900" in text
    assert "Also inside that interval: lasso." in text
    assert "Of 20 columns kept by any method, 3 were kept by all." in text


def test_a_comparison_at_chance_has_no_winner():
    contest = records.contest()
    hopeless = records.validation(better_than_chance=False)
    contenders = tuple(replace(entry, validation=hopeless) for entry in contest.contenders)
    text = " ".join(contest_verdict(replace(contest, contenders=contenders)))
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
