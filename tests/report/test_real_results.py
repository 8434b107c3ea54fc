"""The plots and words against what the selectors really record."""

import numpy as np
import pandas as pd
import pytest

import outshine
from outshine import plots
from outshine.core.errors import InputError
from outshine.report.gallery import evidence_pictures
from outshine.report.page import render_page
from outshine.report.paper import methods_paragraph
from outshine.results.columns import column_frame


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 5)), columns=["signal", *"abcd"]).assign(flat=1.0)
    return frame.assign(y=3 * frame["signal"] + rng.normal(size=80))


@pytest.mark.parametrize(
    ("method", "own_plots"),
    [
        ("shadow", [plots.kept_by_level]),
        ("variance,boruta", [plots.history, plots.kept_by_level]),
        ("boruta-shap", [plots.history]),
        ("adjusted", [plots.negative_rates]),
        ("univariate", [plots.kept_by_level]),
        ("vip", [plots.vip_spectrum]),
        ("mutual-information", []),
        ("mrmr", []),
        ("rfe", []),
        ("lasso", []),
        ("stability", []),
    ],
)
def test_every_method_has_its_plots_and_words(table, method, own_plots):
    study = outshine.select(table, "y", method=method, quick=True, n_jobs=1).study
    for plot in (plots.ranking, plots.funnel, *own_plots):
        assert plot(study).has_data()
    assert "signal" in [label.get_text() for label in plots.importances(study).get_yticklabels()]
    assert f"{len(study.selection.selected)} of " in methods_paragraph(study)
    assert set(column_frame(study).index) == set(table) - {"y"}


def test_a_filter_that_measured_nothing_has_no_empty_pictures(table):
    result = outshine.select(table, "y", method="correlation", quick=True, n_jobs=1)
    assert [picture.title for picture in evidence_pictures(result.study)] == ["Step by step"]


def test_a_stored_result_gives_the_same_page(table, tmp_path):
    result = outshine.select(table, "y", keep=["a"], cv=2, n_jobs=1)
    result.save(tmp_path)
    same = render_page(outshine.load(tmp_path).study) == (tmp_path / "report.html").read_text(
        "utf-8"
    )
    assert same  # a diff of two pages would take minutes


def test_a_linear_model_s_equation_and_measures_are_on_the_page(table):
    result = outshine.select(table, "y", method="univariate", model="linear", n_jobs=1)
    page = render_page(result.study)
    assert f'<p class="equation">{result.study.model.equation}</p>' in page
    assert f">{result.validation.measures['rmse']:.3f}</td>" in page
    assert "is ridge regression" in page


def test_fitted_selectors_are_plotted_as_they_are(table):
    X, y = table.drop(columns="y"), table["y"]
    with pytest.raises(InputError, match="Fit it first"):
        plots.importances(outshine.VIPSelector())
    adjusted = outshine.AdjustedImportanceSelector(n_bootstraps=50, random_state=0).fit(X, y)
    assert sum(bar.get_height() for bar in plots.bootstrap(adjusted, "signal").patches) == 50
    shortlist = outshine.ShortlistSelector(random_state=0).fit(X, y)
    np.testing.assert_array_equal(
        plots.list_size(shortlist).lines[0].get_ydata(), shortlist.scores_
    )
