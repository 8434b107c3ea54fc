from dataclasses import replace

import report_records as records
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from outshine.api.layout import Layout
from outshine.api.views import contest_view, study_view
from outshine.core.findings import Finding
from outshine.report.tables import Field, agreement_fields
from outshine.results.spectra import Spectra, Spectrum


def ranked_rows(layout):
    return [line.split() for line in str(layout).splitlines() if line[:6].strip()[:1].isdigit()]


def test_a_screen_gets_a_page_and_a_pipe_gets_many_more_columns():
    study = records.study(records.selection(n_columns=20_000, n_kept=200))
    screen = study_view(study, Layout(80))
    assert len(screen.lines) < 70
    assert "Not shown: 180 confirmed, 19,800 rejected." in str(screen)
    piped = ranked_rows(study_view(study, Layout(None)))
    assert [row[1] for row in piped if row[2] == "Confirmed"] == study.selection.selected


def test_the_answer_comes_first_and_housekeeping_last():
    text = str(study_view(records.driven(), Layout(None)))
    assert text.startswith("logS has 2 drivers")
    parts = ("c0, c1 and c2", "0.885", "\nDrivers", "\nShort list", "\nRanking", "\nFindings")
    assert sorted(parts, key=text.index) == list(parts)
    assert "ridge regression in 2 folds and the built-in random forest in 1 fold" in text


def test_a_comparison_names_the_ranges_that_the_same_methods_kept():
    channels = tuple(f"c{j}" for j in range(40))
    spectra = Spectra((Spectrum(channels, (0.0,) * 40, (1.0,) * 40),))
    names, votes, *_ = agreement_fields(replace(records.contest(), spectra=spectra))
    assert dict(zip(names.cells, votes.cells, strict=True)) == {
        "c0–c2": "3",
        "c3–c7": "2",
        "c8–c19": "1",
    }


def test_top_sets_the_number_of_rows():
    assert "Not shown: 6 confirmed" in str(study_view(records.study(), Layout(None), top=2))


@settings(max_examples=10)
@given(st.integers(60, 130))
def test_no_line_is_wider_than_the_screen(width):
    names = ("溶解度" * 30, "long" * 60, *records.HOSTILE[:8])
    study = records.study(records.selection(names=names), target="t" * 200)
    for view in (study_view(study, Layout(width)), contest_view(records.contest(), Layout(width))):
        tables_and_prose = [line.plain for line in view.lines]
        assert max(map(cell_len, tables_and_prose)) <= width


def test_a_narrow_screen_keeps_the_deciding_evidence():
    names = tuple(f"a rather long name {j}" for j in range(5))
    text = str(study_view(records.study(records.selection(names=names)), Layout(60)))
    assert "q-value" in text
    assert "Family-wise" not in text


@given(st.text(), st.none() | st.integers(20, 100))
def test_no_text_reaches_the_terminal_as_control_characters(text, width):
    layout = Layout(width).paragraph(text).table([Field(text, [text])])
    assert all(line.plain.isprintable() for line in layout.lines)


def test_markup_stays_text():
    text = str(study_view(records.hostile_study(), Layout(None)))
    for name in records.HOSTILE:
        assert name in text


def test_many_findings_of_one_kind_do_not_bury_another():
    findings = [Finding("identifier", None, f"Identifier {j}.") for j in range(50)]
    study = records.study(findings=(*findings, Finding("leak", None, "A leak.")))
    screen, piped = (str(study_view(study, Layout(width))) for width in (80, None))
    assert "A leak." in screen
    assert (screen.count("- Identifier"), piped.count("- Identifier")) == (3, 50)
    assert "47 more" in screen
