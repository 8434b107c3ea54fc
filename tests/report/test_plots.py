import sys
from dataclasses import replace
from io import BytesIO
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
import report_records as records
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure

from outshine import plots
from outshine.core.errors import InputError
from outshine.report.gallery import named_pictures
from outshine.results.study import Step

pytestmark = pytest.mark.filterwarnings("error", "ignore:Glyph")

SUITED = [
    ("shadow", plots.importances),
    ("shadow", plots.ranking),
    ("shadow", plots.kept_by_level),
    ("boruta", plots.importances),
    ("boruta", plots.history),
    ("adjusted", plots.importances),
    ("adjusted", plots.negative_rates),
    ("vip", plots.vip_spectrum),
]


def drawn(ax):
    ax.figure.savefig(BytesIO(), format="png", dpi=40)
    return ax


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def labelled(ax, label):
    handles, labels = ax.get_legend_handles_labels()
    return handles[labels.index(label)]


def points(ax, decision):
    return np.asarray(labelled(ax, decision).get_offsets())


def test_importances_show_each_column_at_its_score_with_its_decision():
    chosen = records.selection(n_columns=5, n_kept=2)
    ax, score = plots.importances(chosen), chosen.evidence["score"]
    assert row_names(ax) == list(chosen.names)
    np.testing.assert_allclose(points(ax, "Confirmed"), [[score[0], 0], [score[1], 1]])
    np.testing.assert_allclose(points(ax, "Rejected")[:, 0], score[2:])
    assert labelled(ax, "Threshold").get_xdata()[0] == score[1]
    assert labelled(ax, "Typical best shadow").get_xdata()[0] == 4


@settings(max_examples=15)
@given(st.integers(1, 60), st.integers(0, 60), st.integers(1, 30))
def test_every_column_is_named_or_counted(n_columns, n_kept, top):
    chosen = records.selection(n_columns=n_columns, n_kept=n_kept)
    place = 0
    for name in row_names(plots.importances(chosen, top=top)):
        assert name.startswith("…") or name == f"c{place}"
        place += int(name.split()[1]) if name.startswith("…") else 1
    assert place == n_columns


def test_the_best_rejected_columns_are_shown_beside_a_long_selection():
    names = row_names(plots.importances(records.selection(n_columns=200, n_kept=100), top=10))
    assert names[-4:] == ["… 92 more kept", "c100", "c101", "… 98 more"]


@pytest.mark.parametrize(("method", "plot"), SUITED)
@pytest.mark.parametrize(("n_columns", "n_kept"), [(1, 0), (20_000, 3_000)])
def test_plots_stay_small_at_any_width(method, plot, n_columns, n_kept):
    ax = drawn(plot(records.selection(method, n_columns, n_kept)))
    assert ax.has_data()
    assert ax.figure.get_figheight() < 7
    assert len(ax.findobj()) < 600


@pytest.mark.parametrize(("method", "plot"), SUITED)
def test_columns_that_a_chain_dropped_earlier_are_left_out(method, plot):
    chosen = records.selection(method, n_columns=6, n_kept=2)
    gaps = np.array([0, 0, 0, np.nan, 0, np.nan])
    evidence = {key: values + gaps for key, values in chosen.evidence.items()}
    details = {
        key: value + gaps if key.endswith("_by_column") else value
        for key, value in chosen.details.items()
    }
    ax = drawn(plot(replace(chosen, evidence=evidence, details=details)))
    assert not {"c3", "c5"} & set(row_names(ax))
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


@pytest.mark.parametrize("plot", [plots.importances, plots.ranking])
@pytest.mark.parametrize("values", [[np.inf, 2, 1], [1e300, 1, 1e-300], [0, 0, 0], [np.nan] * 3])
def test_extreme_evidence_is_drawn(plot, values):
    chosen = records.selection("lasso", n_columns=3, n_kept=3, evidence={"variance": values})
    ax = drawn(plot(chosen))
    shown = points(ax, "Confirmed") if ax.get_legend() else []
    assert np.isfinite(shown).all()
    assert len(shown) == np.sum(~np.isnan(values))


def test_names_are_never_mathtext():
    names = records.HOSTILE[:-1]
    assert "$x^$" in row_names(drawn(plots.importances(records.selection(names=names))))
    for plot in (plots.scores, plots.randomisation):
        assert "$x^$" in drawn(plot(records.hostile_study())).get_xlabel()


def test_kept_by_level_counts_the_q_values():
    chosen = records.selection()
    ax = plots.kept_by_level(chosen)
    for level, count in ax.lines[0].get_xydata():
        assert count == np.sum(chosen.evidence["qvalue"] <= level)
    assert labelled(ax, "8 at the chosen 10%").get_xydata().tolist() == [[0.1, 8]]


def test_a_void_error_rate_is_not_plotted_as_one():
    chosen = records.selection(guarantee=records.Guarantee())
    assert "no error rate" in plots.kept_by_level(chosen).get_xlabel()


def test_history_ends_a_line_at_rejection():
    ax = plots.history(records.selection("boruta", n_columns=3, n_kept=1))
    assert [len(line) for line in labelled(ax, "Confirmed").get_segments()] == [9]
    assert [len(line) for line in labelled(ax, "Rejected").get_segments()] == [5, 5]


@pytest.mark.parametrize(
    ("names", "x"),
    [(("900 nm", "902.5 nm", "910 nm"), [900, 902.5, 910]), (("a7", "b2", "c9"), [1, 2, 3])],
)
def test_wavelengths_are_read_from_names_that_run_in_order(names, x):
    ax = plots.vip_spectrum(records.selection("vip", names=names))
    assert ax.lines[0].get_xdata().tolist() == x


@pytest.mark.parametrize("column", ["$x^$", 1])
def test_bootstrap_shows_one_columns_means(column):
    means = np.column_stack([np.ones(100), np.arange(-24.0, 76)])
    chosen = records.selection("adjusted", names=("a", "$x^$"))
    selector = SimpleNamespace(selection_=chosen, bootstrap_distribution_=means)
    ax = drawn(plots.bootstrap(selector, column))
    assert sum(bar.get_height() for bar in ax.patches) == 100
    assert labelled(ax, "25% at or below zero")


def test_funnel_follows_a_chain():
    study = records.study(steps=(Step("variance", 40, 31), Step("shadow", 31, 8)))
    assert [bar.get_width() for bar in plots.funnel(study).patches] == [41, 40, 31, 8, 3]


def test_list_size_marks_the_chosen_size():
    ax = plots.list_size(records.study())
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.6], [3, 0.89], [8, 0.9]]
    assert labelled(ax, "Short list: 3").get_xdata()[0] == 3


def test_agreement_counts_shared_columns():
    ax = plots.agreement(SimpleNamespace(contest=records.contest()))
    assert [int(text.get_text()) for text in ax.texts] == [8, 8, 3, 8, 20, 3, 3, 3, 3]


def test_an_effect_shows_the_observed_means_and_its_curve():
    ax = drawn(plots.effect(records.driven("classification"), "C0"))
    for label in ("Observed", "Others held fixed"):
        assert labelled(ax, label).get_xydata().tolist() == [[1, 0.55], [30, 0.2], [72, 0.06]]
    assert ax.get_ylabel() == "P(logS = cancer)"
    assert row_names(plots.effect(records.driven(), "c1"))[0] == "c1 1 (100)"


def test_survival_curves_keep_any_name_as_text():
    ax = drawn(plots.effect(records.driven("survival", names=records.HOSTILE[3:]), "$x^$"))
    assert [line.get_ydata()[-1] for line in ax.lines] == pytest.approx([0.45, 0.8, 0.94])
    assert ax.get_legend().get_texts()[0].get_text() == " $x^$ 1 (100)"


def test_the_roc_curve_is_that_of_the_positive_class():
    study = records.driven("classification")
    found, (x, y) = study.validation.predictions, plots.predictions(study).lines[0].get_data()
    risks = found.predicted[:, 0]
    area = np.mean(risks[found.observed == 0][:, None] > risks[found.observed == 1])
    assert np.trapezoid(y, x) == pytest.approx(area)
    assert plots.calibration(study).lines[0].get_ydata()[[0, -1]] == pytest.approx([0.35, 0.95])


def test_predictions_of_a_quantity_and_of_survival():
    found = records.driven().validation.predictions
    points = plots.predictions(records.driven()).lines[0].get_xydata()
    np.testing.assert_array_equal(points, np.c_[found.predicted, found.observed])
    ax = plots.predictions(records.driven("survival"))
    assert labelled(ax, "High risk").get_ydata()[-1] < labelled(ax, "Low risk").get_ydata()[100]


def test_a_kernel_gets_pyplot_s_figures_but_none_from_the_page(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel.zmqshell", SimpleNamespace())
    pyplot.close("all")
    assert named_pictures(records.study(), "scores")
    assert pyplot.get_fignums() == []
    assert [plots.scores(records.study()).figure.number] == pyplot.get_fignums()
    pyplot.close("all")


def test_scores_stand_beside_their_baselines():
    ax = plots.scores(SimpleNamespace(study=records.study()))
    assert dict(zip(row_names(ax), (text.get_text() for text in ax.texts), strict=True)) == {
        "Selection": "0.900",
        "Short list": "0.885",
        "All columns": "0.910",
        "Random columns": "0.600",
    }


@pytest.mark.parametrize(
    ("plot", "source", "message"),
    [
        (plots.history, records.selection(), "needs Boruta's rounds.*made by the shadow test"),
        (plots.vip_spectrum, records.selection(), "needs VIP"),
        (plots.negative_rates, records.selection(), "needs adjusted importance"),
        (plots.kept_by_level, records.selection("lasso"), "needs q-values"),
        (plots.list_size, records.study(shortlist=None), "needs a short list"),
        (plots.scores, records.study(validation=None), "without quick"),
        (plots.randomisation, records.study(validation=None), "permutations"),
        (plots.effect, records.study(), "no effects"),
        (plots.effect, records.several(), r"by_target\['fat'\]"),
        (plots.predictions, records.study(), "no predictions"),
        (plots.calibration, records.driven(), "needs classes"),
        (plots.targets, records.driven(), "needs several targets"),
        (plots.funnel, records.selection(), "result of select"),
        (plots.agreement, records.study(), "result of compare"),
        (plots.importances, SimpleNamespace(fit=None), "Fit it first"),
        (lambda source: plots.bootstrap(source, 0), records.study(), "AdjustedImportanceSelector"),
    ],
)
def test_an_unsuited_plot_says_what_it_needs(plot, source, message):
    with pytest.raises(InputError, match=message):
        plot(source)


def test_plots_use_the_given_axes_and_leave_global_state_alone():
    before, ax = dict(matplotlib.rcParams.copy()), Figure().subplots()
    assert plots.importances(records.study(), ax=ax) is ax
    assert plots.importances(records.study()).figure.canvas.manager is None
    assert dict(matplotlib.rcParams.copy()) == before


def test_axes_and_figures_show_themselves_in_a_notebook():
    ax = plots.funnel(records.study())
    assert ax._repr_png_().startswith(b"\x89PNG")
    assert ax.figure._repr_png_().startswith(b"\x89PNG")
