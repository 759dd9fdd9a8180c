"""Reports on different rows."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.cli.main import run as command

SAMPLES = Path(__file__).parents[1] / "samples"


def week(positives, negatives, recall=0.8, fpr=0.1):
    tp, fp = round(positives * recall), round(negatives * fpr)
    rows = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [tp, positives - tp, fp, negatives - fp], axis=0)
    return pd.DataFrame(rows, columns=["label", "pred"])


def reports(last, this, **options):
    return {"last": fm.evaluate(data=last, **options), "this": fm.evaluate(data=this, **options)}


def mix_notes(result):
    return [note for note in result.notes if "class mix" in note]


def test_newcombes_published_interval():
    # Newcombe (1998), on the difference between independent proportions: 56/70 less 48/80.
    result = fm.compare(reports(week(80, 10, 48 / 80), week(70, 10, 56 / 70)), measure="recall")["this"]
    assert result.difference.to_dict() == pytest.approx(
        {"value": 0.2, "low": 0.0524, "high": 0.3339}, abs=1e-4
    )
    assert (result.verdict, result.fixed) == ("better", None)


def test_every_route_gives_the_same_difference(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tables = {"last": week(300, 700), "this": week(240, 560, 0.65)}
    live = reports(*tables.values())
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
        live[name].save(f"{name}.json")
    long = pd.concat(table.assign(week=name) for name, table in tables.items())
    long.to_csv("long.csv", index=False)
    expected = fm.compare(live)["this"].to_dict()
    assert expected["verdict"] == "worse"
    for result in (
        fm.compare({"last": fm.Report.load("last.json"), "this": live["this"]}),
        fm.compare({"last": "last.json", "this": "this.json"}),
        fm.compare(data=tables, unpaired=True),
        fm.compare("label", "pred", data=fm.Files("last.csv", "this.csv"), unpaired=True),
        fm.compare(data=long, model="week", unpaired=True),
    ):
        assert result["this"].to_dict() == expected
        assert "<figure" in result.to_html()
    for line in (
        "last.csv this.csv --unpaired",
        "last.json this.csv --pred pred",
        "long.csv --model week --unpaired",
    ):
        assert command(["compare", *line.split(), "--format", "json"]) == 0
        assert json.loads(capsys.readouterr().out)["comparisons"]["this"] == expected
    for baseline in ("last.json", "last.csv --unpaired"):
        assert (
            command(f"check this.csv --baseline {baseline} --require f1.gain.high>=0 --format json".split())
            == 1
        )
        assert json.loads(capsys.readouterr().out)["requirements"][0]["change"] == expected["difference"]
    assert not fm.check(live["this"], "f1.gain.high >= 0", baseline=fm.Report.load("last.json"))


def test_a_shift_in_the_mix_is_named_and_prevalence_removes_it():
    last, this = week(3000, 7000), week(1000, 9000)
    result = fm.compare(reports(last, this))
    assert result["this"].verdict == "worse"
    assert f"by about {result['this'].difference.value:+.3f}" in mix_notes(result)[0]
    assert mix_notes(fm.check(result, "f1.change >= 0").result)
    at_one_mix = fm.compare(reports(last, this, prevalence=0.3))
    assert at_one_mix["this"].difference.value == pytest.approx(0)
    assert not mix_notes(at_one_mix)


def test_a_friendlier_mix_that_hides_a_drop_is_named():
    result = fm.compare(reports(week(1000, 9000), week(2000, 8000, 0.58)))
    assert result["this"].verdict == "inconclusive"
    assert mix_notes(result)


@pytest.mark.parametrize(
    ("this", "measure"),
    [
        (week(3000, 7000, 0.5), "f1"),
        (week(1000, 9000), "recall"),
        (week(2800, 7200, 0.3), "f1"),
        (week(1000, 9000), "fpr"),
    ],
)
def test_a_mix_that_explains_nothing_is_not_named(this, measure):
    assert not mix_notes(fm.compare(reports(week(3000, 7000), this, measures=measure)))


def test_the_mix_of_entity_types_counts_too():
    def tagged(easy, hard):
        truth = [["B-PER"]] * easy + [["B-ORG"]] * hard
        return fm.evaluate(truth, [["B-PER"]] * easy + [["O"], ["B-ORG"]] * (hard // 2), task="entities")

    assert mix_notes(fm.compare({"last": tagged(800, 200), "this": tagged(200, 800)}))


def test_classes_and_groups_that_one_side_lacks_fail_a_check():
    last = fm.evaluate(list("aabb"), list("aabb"), by=list("xxxz"))
    this = fm.evaluate(list("aabbcc"), list("aabbcc"), by=list("xxxyyy"))
    result = fm.compare({"last": last, "this": this}, measure="micro_f1")
    assert any('"z"' in note for note in result.notes)
    failed = fm.check(result, "recall[*].change >= 0").failures
    assert [(one.requirement.measure.label, *one.by.values()) for one in failed] == [
        ("c",),
        ("b", "y"),
        ("c", "y"),
        ("*", "z"),
    ]
    with pytest.raises(fm.InputError, match='true rows of "c"'):
        fm.compare({"last": last, "this": this})
    shared = fm.evaluate(list("aabbcc"), list("aabbcc"), labels=["a", "b"])
    assert fm.compare({"last": last, "this": shared}, measure="macro_f1")["this"].difference.value == 0


@pytest.mark.parametrize(
    ("options", "measure", "message"),
    [
        ({"level": 0.9}, None, "level"),
        ({"pos_label": 0}, None, "positive"),
        ({"prevalence": 0.1}, None, "prevalence"),
        ({}, "fp", "total"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, measure, message):
    table = week(30, 70)
    with pytest.raises(fm.InputError, match=message):
        fm.compare({"a": fm.evaluate(data=table), "b": fm.evaluate(data=table, **options)}, measure=measure)


def test_a_saved_report_lacks_what_was_not_asked_for(tmp_path):
    report = fm.evaluate(data=week(30, 70))
    report.save(tmp_path / "last.json")
    with pytest.raises(fm.InputError, match='does not hold "f2"'):
        fm.compare({"last": tmp_path / "last.json", "this": report}, measure="f2")


def test_a_report_of_the_first_format_is_a_baseline():
    saved = fm.Report.load(SAMPLES / "report-format-1.json")
    assert fm.compare({"a": saved, "b": saved})["b"].difference.value == 0


def test_several_reports_are_ranked():
    weeks = {"one": week(300, 700, 0.5), "two": week(300, 700, 0.8), "three": week(300, 700, 0.81)}
    result = fm.compare(data=weeks, unpaired=True)
    assert (result.ranking, result.best) == (["three", "two", "one"], ["three", "two"])
    assert result.winner.value < result.reports["three"]["f1"].value


def test_a_saved_report_at_other_prices_is_no_baseline_for_cost(tmp_path):
    def priced(miss):
        return fm.evaluate([1, 1, 0], [1, 0, 0], count=[80, 20, 900], cost=fm.Cost(miss=miss, false_alarm=1))

    priced(10).save(tmp_path / "old.json")
    old = fm.Report.load(tmp_path / "old.json")
    assert fm.check(priced(10), "mean_cost.gain >= 0", baseline=old).passed
    with pytest.raises(fm.InputError, match="different prices"):
        fm.check(priced(5), "mean_cost.gain >= 0", baseline=old)


@pytest.mark.parametrize("requirement", ["f1.gain >= -0.01", "recall[*].gain >= -0.01", "f1 >= 0.5"])
def test_leaving_out_a_hard_group_fails_a_check(requirement):
    table = pd.concat([week(300, 700).assign(shop="easy"), week(300, 700, 0.6).assign(shop="hard")])
    both = reports(table, table[table.shop == "easy"], by="shop")
    failures = fm.check(both["this"], requirement, baseline=both["last"]).failures
    assert [one.by for one in failures] == [{"shop": "hard"}]
    assert fm.check(both["last"], requirement, baseline=both["last"])
    assert fm.check(fm.evaluate(data=table), requirement, baseline=both["last"])


def test_leaving_out_a_group_does_not_close_a_gap():
    table = pd.concat(week(100, 100, r).assign(shop=s) for s, r in {"a": 0.8, "b": 0.8, "c": 0.3}.items())
    both = reports(table, table[table.shop != "c"], by="shop")
    assert not fm.check(both["this"], "recall.gap <= 0.1", baseline=both["last"])


def test_leaving_out_a_hard_class_passes_no_check():
    true, pred = list("aabbcc"), list("aabbca")
    last, this = fm.evaluate(true, pred), fm.evaluate(true[:4], pred[:4])
    (failure,) = fm.check(
        fm.compare({"a": last, "b": this}, measure="micro_f1"), "recall[*].gain >= 0"
    ).failures
    assert str(failure.requirement.measure) == "recall[c]"
    without = fm.evaluate(true, pred, exclude="c")
    with pytest.raises(fm.InputError, match="same exclude"):
        fm.check(without, "micro_recall.gain > 0", baseline=last)
    assert fm.check(without, "micro_recall.change == 0", baseline=without)


def test_rows_that_were_misses_last_week_may_not_be_dropped():
    last, this = (fm.evaluate([1, 1, 0], [1, None, 0], missing=missing) for missing in ("miss", "drop"))
    with pytest.raises(fm.InputError, match='missing is "miss" and "drop"'):
        fm.check(this, "f1.gain > 0", baseline=last)


def test_a_group_of_dates_meets_itself_in_a_saved_report(tmp_path):
    report = fm.evaluate([1, 0, 1, 0], [1, 0, 1, 1], by=[date(2026, 1, 1)] * 2 + [date(2026, 1, 2)] * 2)
    report.save(tmp_path / "last.json")
    verdict = fm.check(report, "f1.change == 0", baseline=fm.Report.load(tmp_path / "last.json"))
    assert [one.passed for one in verdict.findings] == [True] * 3


def test_groups_are_paired_by_their_columns(tmp_path):
    """The model misses every row that is urgent but not paid, and no other."""
    table = pd.DataFrame({"label": 1, "urgent": [0, 0, 1, 1] * 5, "paid": [0, 1, 0, 1] * 5})
    table["pred"] = 1 * (table.urgent <= table.paid)

    def passes(old, new):
        fm.evaluate(data=table, by=old).save(tmp_path / "old.json")
        return fm.check(fm.evaluate(data=table, by=new), "recall.gain >= 0", baseline=tmp_path / "old.json")

    assert passes(["urgent", "paid"], ["paid", "urgent"]).passed
    table["pred"] = 1
    assert not (other := passes("urgent", "paid")).passed
    assert 'grouped by "urgent" and new by "paid"' in " ".join(str(other).split())
    unnamed = fm.evaluate(table.label, table.pred, by=table.paid.tolist())
    assert fm.check(fm.evaluate(data=table, by="paid"), "recall.gain >= 0", baseline=unnamed).passed


@pytest.mark.parametrize("requirement", ["recall[*] >= 0.5", "recall[*].gain >= 0"])
def test_a_class_that_is_gone_fails_a_requirement_on_every_class(requirement):
    old, new = (fm.evaluate(list(labels), list(labels)) for labels in ("abcd", "abc"))
    (failure,) = fm.check(new, requirement, baseline=old).failures
    assert failure.requirement.measure.label == "d"


@pytest.mark.parametrize("by", [None, "label"])
def test_a_floor_on_support_stops_a_shortened_file_beside_a_saved_baseline(tmp_path, by):
    whole, path = week(100, 100), tmp_path / "last.json"
    fm.evaluate(data=whole, by=by).save(path)
    wanted = ["accuracy.gain >= 0", f"micro_support >= {100 if by else 200}"]
    assert fm.check(fm.evaluate(data=whole, by=by), wanted, baseline=path)
    assert fm.check(fm.Report.load(path), wanted, baseline=path)
    verdict = fm.check(fm.evaluate(data=whole[whole.label == whole.pred], by=by), wanted, baseline=path)
    assert sorted(finding.value for finding in verdict.failures) == ([80, 90] if by else [170])
    assert "micro_support" in str(verdict)
    with pytest.raises(fm.InputError, match="is a total"):
        fm.check(fm.evaluate(data=whole), "fn[1].change <= 0", baseline=path)


def test_a_model_does_not_gain_by_merged_classes_or_weights_that_the_baseline_lacks():
    truth, pred = list("abc") * 20, list("bac") * 20
    last, merged = fm.evaluate(truth, pred), fm.evaluate(truth, pred, rename={"a": "b"})
    with pytest.raises(fm.InputError, match=r"(?s)only one has true rows of .a.*the same rename"):
        fm.check(merged, "accuracy.gain > 0", baseline=last)
    respelled = fm.evaluate(truth, list("xac") * 20, rename={"x": "b"})
    assert fm.check(respelled, "accuracy.change == 0", baseline=last)

    weights = [1, 1, 8] * 20
    with pytest.raises(fm.InputError, match="only one weighs them"):
        fm.check(fm.evaluate(truth, pred, sample_weight=weights), "accuracy.gain > 0", baseline=last)
    sampled = fm.evaluate(truth, pred, sample_weight=weights, sampled_by="truth")
    assert fm.compare({"last": last, "this": sampled})["this"].changes["accuracy"].value == pytest.approx(
        0.8 - 1 / 3
    )


def test_a_saved_report_is_not_read_as_rows_or_checked_without_the_groups_asked_for(tmp_path, capsys):
    path = str(tmp_path / "last.json")
    report = fm.evaluate(list("abc") * 9, list("abb") * 9)
    report.save(path)
    report.save(other := str(tmp_path / "this.json"))
    with pytest.raises(fm.InputError, match="is a saved result"):  # Its confusions look like rows.
        fm.evaluate(data=path, count="count")
    line = ["check", other, "--baseline", path, "--require", "accuracy.gain>=0"]
    assert (command(line), command([*line, "--by", "site"])) == (0, 2)
    assert "has no groups" in capsys.readouterr().err


def test_an_option_is_not_ignored_beside_two_saved_reports(tmp_path, capsys):
    old, new = str(tmp_path / "old.json"), str(tmp_path / "new.json")
    for path in (old, new):
        fm.evaluate([1, 1, 0, 0], y_score=[0.9, 0.4, 0.2, 0.1], threshold=0.3).save(path)
    line = ["check", new, "--baseline", old, "--require", "recall >= 0.9"]
    assert (command(line), command([*line, "--threshold", "0.3"])) == (0, 0)
    for other in (["--threshold", "0.5"], ["--weight", "w"], ["--prevalence", "0.1"]):
        assert command([*line, *other]) == 2
        assert f"not made with this {other[0]}" in " ".join(capsys.readouterr().err.split())
