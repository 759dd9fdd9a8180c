import json

import numpy as np
import pytest
from scipy import stats

import fmeasure as fm
from fmeasure.cli.main import run

RNG = np.random.default_rng(0)
OLD = RNG.normal(-3, 2, 400)
NEW = OLD + RNG.normal(0.3, 1, 400)


def mean(values, **options):
    return fm.evaluate(y_score=values, task="values", **options)["mean"]


def compared(old=OLD, new=NEW, **options):
    return fm.compare(y_score={"old": old, "new": new}, task="values", **options)


def test_the_mean_is_weighted_and_grouped():
    weight, by = RNG.uniform(0, 3, 400), np.arange(400) % 2
    report = fm.evaluate(y_score=OLD, task="values", sample_weight=weight, by=by)
    assert report["mean"].value == pytest.approx(np.average(OLD, weights=weight))
    assert report.groups[1]["mean"].value == pytest.approx(np.average(OLD[1::2], weights=weight[1::2]))
    assert not report.notes


def test_the_interval_of_normal_values_is_a_little_wider_than_students():
    found, (low, high) = mean(OLD), stats.ttest_1samp(OLD, 0).confidence_interval()
    assert found.low < low < high < found.high
    assert found.high - found.low < 1.15 * (high - low)


@pytest.mark.parametrize(("scale", "shift"), [(1e-15, 0), (1e12, 0), (-1, 0), (1, 1e6)])
def test_intervals_and_tests_follow_the_unit_of_the_values(scale, shift):
    plain, moved = compared(OLD[:60], NEW[:60]), compared(OLD[:60] * scale + shift, NEW[:60] * scale + shift)
    for pick, added in ((lambda r: r.reports["old"]["mean"], shift), (lambda r: r["new"].difference, 0)):
        expected = sorted(bound * scale for bound in pick(plain).interval[:2])
        assert [bound - added for bound in pick(moved).interval[:2]] == pytest.approx(
            expected, rel=1e-6, abs=0
        )
    assert moved["new"].p_value == pytest.approx(plain["new"].p_value, rel=1e-3)


def test_the_test_is_the_paired_permutation_test():
    exact = stats.permutation_test((NEW[:10] - OLD[:10],), np.mean, permutation_type="samples")
    assert compared(OLD[:10], NEW[:10])["new"].p_value == pytest.approx(exact.pvalue)


def test_values_that_never_vary_have_no_interval():
    assert np.isnan(mean([5.0] * 50).low)
    assert not fm.check(fm.evaluate(y_score=[5.0] * 50, task="values"), "mean.low >= 0.5").passed


@pytest.mark.parametrize("ones", [0, 25, 50])
def test_zeros_and_ones_get_wilsons_interval(ones):
    expected = stats.binomtest(ones, 50).proportion_ci(method="wilson")
    assert mean(np.arange(50) < ones).interval[:2] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    "design", [{}, {"sample_weight": np.arange(60) % 3 + 1}, {"cluster": np.arange(60) // 3}]
)
def test_perfect_outcomes_have_the_highest_lower_bound(design):
    found = [mean(np.arange(60) < ones, **design) for ones in range(50, 61)]
    assert found[-1].low == pytest.approx(max(each.low for each in found))
    assert max(each.high for each in found) == 1


def test_each_group_is_a_share_or_not_by_its_own_values():
    parts = [np.ones(30), OLD[:30], np.arange(30) % 2]
    groups = fm.evaluate(y_score=np.concatenate(parts), task="values", by=np.arange(90) // 30).groups
    for group, values in enumerate(parts):
        assert groups[group]["mean"].interval[:2] == pytest.approx(mean(values).interval[:2])


def test_two_perfect_models_pass_the_bound_that_a_worse_one_passes():
    perfect, worse = np.ones(100), np.arange(100) > 0
    assert compared(perfect, perfect)["new"].difference.low > compared(perfect, worse)["new"].difference.low


def test_only_a_named_direction_gives_a_judgement():
    verdicts = [compared(measure=name)["new"].verdict for name in ("mean", "mean_score", "mean_loss")]
    assert verdicts == ["higher", "better", "worse"]
    with pytest.raises(fm.InputError, match=r"mean_score if it is, and mean_loss"):
        fm.check(compared(), "mean.gain.low >= 0")
    assert fm.check(compared(), ["mean_score.gain.low >= 0", "mean.change.high <= 1", "mean <= -2"]).passed
    assert not fm.check(compared(), "mean_loss.gain.high >= 0").passed


def test_files_of_two_models_are_joined_by_id(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("id,seconds\n1,2\n2,4\n3,9\n")
    (tmp_path / "b.csv").write_text("id,seconds\n3,8\n1,1\n2,3\n")
    files = [str(tmp_path / "a.csv"), str(tmp_path / "b.csv")]
    assert run(["compare", *files, "--task", "values", "--format", "json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["comparisons"]["b"]["difference"]["value"] == pytest.approx(-1)
    assert "truth" not in result["columns"]


def test_the_command_checks_a_column(tmp_path):
    (tmp_path / "r.csv").write_text("prompt,value\n" + "".join(f"x,{value}\n" for value in OLD))
    command = ["check", str(tmp_path / "r.csv"), "--task", "values", "--require"]
    assert (run([*command, "mean.high <= -2"]), run([*command, "mean.high <= -3"])) == (0, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mean([1, None]), "is missing or NaN"),
        (lambda: mean([1, np.inf]), "finite numbers"),
        (lambda: mean([[1, 2], [3, 4]]), "one number for each example"),
        (lambda: mean([1, None], missing="miss"), "needs a worst value"),
        (lambda: mean([1, 2], logits=True), "no meaning for the task values"),
        (lambda: fm.evaluate([1, 2], task="values"), "Pass its numbers as y_score"),
        (lambda: fm.evaluate(y_score=[1, 0], task="values")["roc_auc"], "needs a truth"),
        (lambda: fm.evaluate([1, 0], y_score=[1, 0])["mean"], 'task="values"'),
        (lambda: fm.errors(y_score=[1, 0], task="values"), "no mistakes"),
        (lambda: fm.choose_threshold(y_score=[1, 0], task="values"), "task values"),
        (lambda: fm.Accumulator(task="values", keep_scores=False).update(y_score=[1, 0]), "keep_scores"),
    ],
)
def test_what_has_no_meaning_is_refused(call, message):
    with pytest.raises(fm.InputError, match=message):
        call()


def test_a_slightly_worse_share_has_no_higher_bound():
    perfect, worse = (fm.evaluate(None, y_score=[1.0] * 29 + [last], task="values") for last in (1.0, 0.99))
    assert worse["mean"].low <= perfect["mean"].low


@pytest.mark.parametrize("gap", [0.1, 0.3])
def test_rows_needed_are_near_those_of_the_normal_formula(gap):
    report = fm.evaluate(y_score=OLD, task="values")
    expected = ((stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) * OLD.std(ddof=1) / gap) ** 2
    # The interval is up to 1.15 times as wide as Student's, and rows go with the square of the width.
    for bound in (f"mean.low >= {OLD.mean() - gap}", f"mean.high <= {OLD.mean() + gap}"):
        assert expected < report.rows_needed(bound) < 1.15**2 * expected
