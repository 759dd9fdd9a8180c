import io
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics

import fmeasure as fm
from fmeasure.render.blocks import Paragraph
from fmeasure.render.plots import CurvePlot, Line
from fmeasure.results.result import PlotKind, Result

RNG = np.random.default_rng(0)
TRUTH = RNG.random(300) < 0.3
SCORES = np.clip(RNG.normal(0.3 + 0.3 * TRUTH, 0.2), 0, 1)


def drawn(result, kind, **settings):
    ax = Figure().add_subplot()
    assert result.plot(kind, ax, **settings) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def points(line):
    return set(map(tuple, line.get_xydata().round(12)))


def test_the_curves_are_scikit_learns_and_mark_the_operating_point():
    report = fm.evaluate(TRUTH, y_score=SCORES)
    fpr, recall, _ = metrics.roc_curve(TRUTH, SCORES, drop_intermediate=False)
    assert points(drawn(report, "roc").lines[0]) == set(zip(fpr.round(12), recall.round(12), strict=True))
    curve, mark = drawn(report, "pr").lines[:2]
    assert -np.diff(curve.get_xdata()) @ curve.get_ydata()[:-1] == pytest.approx(
        metrics.average_precision_score(TRUTH, SCORES)
    )
    expected = [metrics.recall_score(TRUTH, SCORES >= 0.5), metrics.precision_score(TRUTH, SCORES >= 0.5)]
    assert mark.get_xydata()[0] == pytest.approx(expected)


def test_classes_stand_weakest_first_and_their_names_stay_text():
    report = fm.evaluate(["$a^$", "$a^$", "b", "c", "c"], ["$a^$", "b", "c", "c", "c"])
    ax = drawn(report, "classes")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "$a^$", "c"]
    assert ax.lines[0].get_xdata() == pytest.approx([0, 2 / 3, 0.8])


def test_of_many_classes_the_matrix_shows_the_most_confused():
    truth = np.arange(2000) % 200
    ax = drawn(fm.evaluate(truth, np.where(truth == 150, 199, truth)), "confusion")
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert len(names) == 25
    assert {"150", "199"} <= set(names)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fm.evaluate([0, 0], y_score=[0.5, 0.5], by=["a", "b"], cost=fm.Cost(miss=1)),
        lambda: fm.evaluate([1, 0, 1], y_score=[np.inf, -np.inf, 3]),
        lambda: fm.evaluate([[1, 0], [0, 0]], y_score=[[0.9, 0.1], [0.2, 0.3]]),
        lambda: fm.compare(TRUTH, y_score={"a": SCORES * 9, "b": SCORES * 5}, by=np.arange(300) % 40),
    ],
)
def test_odd_results_still_draw(make):
    result = make()
    assert all(drawn(result, kind).get_title("left") for kind, plot in result.plots().items() if plot.suits)


@pytest.mark.parametrize(("kind", "words"), [("roc", "y_score"), ("groups", "by="), ("pie", "confusion")])
def test_a_plot_that_lacks_its_data_says_so(kind, words):
    with pytest.raises(fm.InputError, match=words):
        drawn(fm.evaluate([0, 1], [0, 1]), kind)


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    report = fm.evaluate(["<b>", "a"], ["<b>", "a"])
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        report.plot()
    assert "&lt;b&gt;" in report._repr_html_()
    assert "&lt;b&gt;" in report.to_html()


class Doubling(Result):
    """A result that the renderers have never heard of."""

    def to_dict(self):
        return {"x": [1, 2]}

    def records(self):
        return [{"x": 1}, {"x": 2}]

    def blocks(self):
        return [Paragraph("y is twice x.", "answer")]

    def plots(self):
        x = np.array([1, 2])
        return {"line": PlotKind(lambda: CurvePlot("Twice", "x", "y", [Line(x, 2 * x)], "data", "data"))}


def test_a_new_result_needs_no_rendering_code():
    assert points(drawn(Doubling(), None).lines[0]) == {(1, 2), (2, 4)}
    assert "<figcaption>Twice<" in Doubling().to_html()
    assert Doubling().to_csv().split() == ["x", "1", "2"]


def test_an_operating_point_leads_with_its_cost_and_has_no_plots_once_saved(tmp_path):
    point = fm.choose_threshold(TRUTH, SCORES, cost=fm.Cost(miss=5, false_alarm=1))
    thresholds, costs = drawn(point, None).lines[0].get_data()
    assert costs.tolist() == [
        5 * sum(TRUTH & (at > SCORES)) + sum(~TRUTH & (at <= SCORES)) for at in thresholds
    ]
    point.save(tmp_path / "point.json")
    with pytest.raises(fm.InputError, match="nothing to plot"):
        fm.OperatingPoint.load(tmp_path / "point.json").plot()


def test_groups_stand_worst_first_where_less_is_better():
    report = fm.evaluate([0, 0, 0, 0, 1], [0, 0, 1, 0, 1], by=["a", "a", "b", "b", "c"])
    plot = report.plots()["groups"].describe(measure="fpr")
    assert (plot.names, plot.value[:2].tolist(), plot.reference) == (["b", "a", "c"], [0.5, 0], 0.25)
