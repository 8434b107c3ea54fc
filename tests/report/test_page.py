"""The page as people get it: in a browser."""

import shutil
from base64 import b64decode
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import report_records as records
from headless import Browser
from matplotlib.image import imread

from outshine.core.findings import Finding
from outshine.report.page import (
    render_contest,
    render_contest_summary,
    render_page,
    render_summary,
)
from outshine.report.paper import methods_paragraph
from outshine.report.wording import verdict

NAMES = "#listing td.name"


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    folder = tmp_path_factory.mktemp("pages")
    browser = Browser(program, folder / "profile")

    def show(html, **size):
        path = folder / f"{abs(hash(html))}.html"
        path.write_text(html, encoding="utf-8")
        browser.open(path, **size)
        return browser

    yield show
    browser.close()


@pytest.fixture(scope="module")
def ordinary():
    return render_page(records.driven(n_columns=120))


@pytest.fixture(scope="module")
def hostile():
    return render_page(records.hostile_study())


def sort_by(browser, heading):
    browser.click(f"#listing th:nth-child({browser.texts('#listing th').index(heading) + 1})")


def assert_clean(browser):
    """Nothing was fetched, nothing failed, and every picture could be decoded."""
    urls = [event["request"]["url"] for event in browser.reported("Network.requestWillBeSent")]
    assert sum(not url.startswith("data:") for url in urls) == 1
    assert browser.reported("Log.entryAdded") == []
    assert browser.reported("Runtime.exceptionThrown") == []
    assert browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_sections_come_in_order_and_need_no_network(visit, ordinary):
    browser, study = visit(ordinary), records.driven(n_columns=120)
    sections = browser.evaluate("[...document.querySelectorAll('section')].map(s => s.id)")
    assert (
        " ".join(sections) == "verdict drivers shortlist prediction plots columns methods findings"
    )
    assert " ".join(browser.texts("h1, .verdict p")) == str(verdict(study))
    assert "Each fold made its own list" in browser.texts("#verdict")[0]
    assert browser.texts(".drivers td.name") == browser.texts(".effects strong") == ["c0", "c1"]
    assert browser.texts(".measures th, .measures td") == ["RMSE", "MAE", "0.610", "0.440"]
    assert browser.texts("#prediction strong")[0] == "Observed against predicted"
    assert browser.texts(".paper") == [methods_paragraph(study)]
    assert browser.texts(".shortlist tbody tr:first-child td")[-1] == "c118 (-0.93), c119 (-0.93)"
    assert_clean(browser)


def test_search_filter_and_paging(visit, ordinary):
    browser = visit(ordinary)
    browser.click("#next")
    assert browser.texts(NAMES)[0] == "c25"
    browser.type_into("#search", "C11")
    assert browser.texts(NAMES) == ["c11", *(f"c{j}" for j in range(110, 120))]
    browser.click("[value=Constant]")
    assert browser.texts(NAMES) == ["c119"]
    browser.type_into("#search", "an identifier")
    assert browser.texts("#status") == ["No columns to show."]
    browser.click(".filters [value='']")
    assert browser.texts(NAMES) == ["id"]


def test_each_fate_has_plain_words_a_filter_and_a_line_in_the_key(visit, ordinary):
    browser = visit(ordinary)
    for fate, names, why in [
        ("Driver", ["c0", "c1"], "Tells what no other column does. It is on the short list."),
        ("Stand-in", ["c5"], "So like c1 that it may be the driver in its place."),
        ("Accounted for", ["c3", "c4"], "Related to the target, but accounted for by c0 and c1."),
        (
            "Short list",
            ["c0", "c1", "c2"],
            "Tells what no other column does. It is on the short list.",
        ),
        ("Constant", ["c119"], "Has the same value in every row."),
    ]:
        browser.click(f"[value='{fate}']")
        assert browser.texts(NAMES) == names
        assert browser.texts("#listing td.prose")[0] == why
        assert fate in browser.texts("#columns .key dt")
    assert {"Score", "q-value", "Stability"} <= set(browser.texts("#columns .key dt"))


def test_a_report_on_noise_has_no_list_and_says_that_chance_did_this(visit):
    hopeless = records.validation(better_than_chance=False, randomisation=None)
    browser = visit(render_page(records.study(records.selection(n_kept=0), validation=hopeless)))
    text = browser.evaluate("document.body.innerText")
    assert "short list" not in text.lower()
    assert "0.885" not in text
    assert all("chance" in caption.lower() for caption in browser.texts("figcaption"))
    pictures = browser.evaluate("[...document.images].map(image => image.src.split(',')[1])")
    assert len(pictures) == 4
    assert not any(b"Short list" in b64decode(picture) for picture in pictures)


def test_the_list_a_plot_and_the_methods_can_be_taken_away(visit, ordinary, tmp_path):
    browser, methods = visit(ordinary), methods_paragraph(records.driven(n_columns=120))
    for section, text in (("#shortlist", "c0\nc1\nc2"), ("#methods", methods)):
        assert browser.copy(f"{section} [value=copy]") == text
        assert browser.download(f"{section} [value=text]", tmp_path).read_text() == text + "\n"
    drivers = pd.read_csv(browser.download("#drivers [value=text]", tmp_path), sep="\t")
    assert list(drivers["Driver"]) == ["c0", "c1"]
    assert ">c0<" in browser.download(".effects [value=svg]", tmp_path).read_text()
    pixels = imread(browser.download(".effects [value=png]", tmp_path))
    assert pixels.shape[1] > 1_000
    assert pixels[..., 0].min() < 0.2


def test_several_targets_have_a_table_a_picture_and_their_own_answers(visit):
    browser = visit(render_page(records.several()))
    assert browser.texts(".targets td.name") == ["fat", "noise"]
    assert browser.texts(".by-target tbody tr:first-child td") == ["c0", "Driver", ""]
    assert browser.texts("#targets > .gallery strong") == ["Columns by target"]
    assert browser.texts(".target summary")[0] == "fat has 2 drivers: c0 and c1."
    assert_clean(browser)


def test_numbers_sort_as_numbers_with_blanks_last(visit):
    values = [1.0001, 1e-12, np.nan, -3, 1.0002, np.inf, 2.5e7]
    chosen = records.selection("lasso", len(values), evidence={"coefficient": values})
    browser = visit(render_page(records.study(chosen, validation=None, shortlist=None)))
    falling = ["c5", "c6", "c4", "c0", "c1", "c3"]
    sort_by(browser, "Coefficient")
    assert browser.texts(NAMES) == [*falling, "c2", "id"]
    sort_by(browser, "Coefficient")
    assert browser.texts(NAMES) == [*falling[::-1], "c2", "id"]


def test_twenty_thousand_columns_make_a_small_document(visit):
    html = render_page(records.study(records.selection(n_columns=20_000, n_kept=300)))
    assert len(html) < 3_500_000
    browser = visit(html)
    assert browser.evaluate("document.querySelectorAll('*').length") < 1_000
    browser.click("#last")
    assert browser.texts(NAMES) == ["id"]
    browser.type_into("#page", "80")
    browser.evaluate("document.activeElement.blur()")
    assert browser.texts(NAMES)[0] == "c1975"
    browser.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert browser.texts("#unprinted")[0].startswith("Only 2,000 of 20,001 rows are printed.")
    browser.evaluate("dispatchEvent(new Event('afterprint'))")
    sort_by(browser, "Column")
    sort_by(browser, "Column")
    assert browser.texts(NAMES)[:3] == ["id", "c19999", "c19998"]
    browser.type_into("#search", "c12345")
    assert browser.texts(NAMES) == ["c12345"]
    assert_clean(browser)


def test_users_text_stays_text(visit, hostile):
    # With the content policy out of the way, escaping must be enough by itself.
    browser = visit(hostile.replace("Content-Security-Policy", ""))
    assert browser.evaluate("window.ran") is None
    assert browser.evaluate("document.scripts.length") == 2
    assert browser.texts(NAMES)[:-1] == list(records.HOSTILE)
    assert records.HOSTILE[0] in browser.texts("h1")[0]
    browser.type_into("#search", "[bold]")
    assert browser.texts(NAMES) == ["[bold]"]
    assert_clean(browser)


def test_a_copied_name_cannot_run_in_a_spreadsheet(visit):
    names = ("=cmd", "a\tb", *"cdefghi")
    browser = visit(render_page(records.driven(names=names, validation=None, effects=())))
    assert browser.copy("#shortlist [value=copy]") == "'=cmd\na b\nc"


def test_the_first_rows_are_there_without_scripts(visit, hostile):
    browser = visit(hostile.replace("<script>", "<script type='text/plain'>"))
    assert browser.evaluate("document.querySelector('.controls').hidden")
    assert browser.texts(NAMES)[:-1] == list(records.HOSTILE)


def test_a_phone_needs_no_sideways_scrolling(visit, ordinary, hostile):
    for html in (ordinary, hostile):
        browser = visit(html, width=360)
        assert browser.evaluate("document.documentElement.scrollWidth") <= 360
        cells = "[...document.querySelectorAll('#listing td.name, #listing td.prose')]"
        boxes = browser.evaluate(f"{cells}.map(cell => cell.getBoundingClientRect().toJSON())")
        assert all(0 <= box["left"] < box["right"] <= 360 for box in boxes)


def test_paper_gets_every_column(visit, ordinary):
    browser = visit(ordinary)
    count = f"document.querySelectorAll('{NAMES}').length"
    browser.evaluate(f"addEventListener('beforeprint', () => window.printed = {count})")
    assert b64decode(browser.send("Page.printToPDF")["data"]).startswith(b"%PDF")
    assert browser.evaluate("window.printed") == 121
    assert browser.evaluate(count) == 25


def test_many_findings_of_one_kind_do_not_bury_another(visit):
    findings = [Finding("identifier", f"id{j}", "Name it with --keep.") for j in range(50)]
    findings.append(Finding("leak", "Class", "It gives the target away."))
    browser = visit(render_contest(replace(records.contest(), findings=tuple(findings))))
    assert browser.texts("#findings > dl bdi") == ["id0", "id1", "id2", "Class"]
    assert browser.texts("#findings details code") == ["--keep"] * 47


def test_a_comparison_has_its_own_page(visit):
    browser = visit(render_contest(records.contest()))
    assert browser.texts(".contenders td.name") == ["shadow", "lasso", "vip"]
    assert browser.texts("#listing tbody tr:nth-child(4) td") == ["c3", "2", "kept", "kept", ""]
    assert "0.80" in browser.texts(".contenders td")
    assert browser.texts("h1")[0].startswith("The data cannot tell which of shadow and lasso")
    assert len(browser.texts("figure")) == 2
    assert_clean(browser)


def test_fragments_keep_to_themselves(visit):
    contest = replace(records.contest(), target=records.HOSTILE[0])
    fragments = render_summary(records.hostile_study()) + render_contest_summary(contest)
    browser = visit(f"<!doctype html><meta charset=utf-8>{fragments}")
    rules = browser.evaluate("[...document.styleSheets[0].cssRules].map(r => r.selectorText)")
    assert all(rule.startswith(".outshine-summary") for rule in rules)
    assert browser.evaluate("document.scripts.length + document.images.length") == 0
    assert browser.texts(".shortlist td.name") == list(records.HOSTILE[:3])


def test_a_fragment_stays_compact():
    chosen = records.selection(n_columns=20_000, n_kept=5_000)
    html = render_summary(records.study(chosen, shortlist=None, validation=None))
    assert "and 4,975 more" in html
    assert len(html) < 6_000


def test_the_page_is_the_same_whatever_the_users_matplotlib_settings():
    study = records.study(records.selection(n_kept=0), validation=None, shortlist=None)
    with matplotlib.rc_context({"axes.facecolor": "black", "text.usetex": True}):
        styled = render_page(study)
        assert matplotlib.rcParams["axes.facecolor"] == "black"
    assert styled == render_page(study)
    assert "Nothing was found" in styled
