"""Every rule saves, loads, applies and is scored alike on every route."""

import csv
import io
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import fmeasure as fm
from fmeasure.cli.main import run

SAMPLES = Path(__file__).parents[1] / "samples"
INTENTS = ["billing", "routine", "urgent"]
COLUMNS = [f"p_{name}" for name in INTENTS]


def table(seed=0, rows=900):
    random = np.random.default_rng(seed)
    odds, country = random.normal(-1, 2, rows), random.choice(["de", "fr", "is"], rows, p=[0.49, 0.49, 0.02])
    chances = softmax(random.normal(0, 2, (rows, 3)) + np.array([0, 1, -1]), axis=1)
    return pl.DataFrame(
        {
            "fraud": (random.random(rows) < expit(odds)).astype(int),
            "score": expit(odds + np.where(country == "de", 2, -2)).round(3),
            "margin": odds.round(2),
            "country": country,
            "day": random.integers(0, 15, rows),
            "amount": random.lognormal(3, 1, rows).round(2),
            "intent": np.array(INTENTS)[
                (chances * random.exponential(size=chances.shape) ** -1).argmax(axis=1)
            ],
            **dict(zip(COLUMNS, chances.T, strict=True)),
        }
    )


LOSS = fm.Cost(miss="amount", alert=5)
# The truth, the scores, the keywords that evaluate needs too, and those of the search alone.
RULES = {
    "segments": ("fraud", "score", {"per": "country"}, {}),
    "capacity": ("fraud", "score", {"period": "day"}, {"capacity": 12}),
    "expected_loss": ("fraud", "margin", {"cost": LOSS}, {"rank": "expected_loss"}),
    "capacity_by_loss": (
        "fraud",
        "margin",
        {"cost": LOSS, "period": "day", "logits": True},
        {"rank": "expected_loss", "capacity": 12},
    ),
    "band": ("fraud", "score", {"cost": fm.Cost(miss=30, false_alarm=10, defer=3)}, {}),
    "floor": ("intent", COLUMNS, {}, {"require": "decided_accuracy.low >= 0.85"}),
    "offsets": ("intent", COLUMNS, {}, {}),
    "least_cost": ("intent", COLUMNS, {"cost": fm.Cost(matrix={("urgent", "routine"): 9})}, {}),
}
OLD, NEW = table(), table(1)


def chosen(name, data=OLD, **more):
    truth, scores, shared, own = RULES[name]
    return fm.choose_threshold(truth, scores, data=data, **{"folds": 4} | shared | own | more)


def applied(point, name, data=NEW):
    _, scores, shared, own = RULES[name]
    columns = {keyword: data[shared[keyword]] for keyword in ("per", "period") if keyword in shared}
    return point.apply(data[scores], **columns, **({"miss": data["amount"]} if "rank" in own else {}))


def scored(point, name, data=NEW, **more):
    truth, scores, shared, _ = RULES[name]
    return fm.evaluate(truth, y_score=scores, data=data, threshold=point, **shared, **more)


@pytest.fixture(scope="module", params=RULES)
def rule(request):
    return request.param, chosen(request.param)


def test_a_saved_rule_decides_as_the_chosen_one(rule, tmp_path):
    name, point = rule
    point.save(tmp_path / "rule.json")
    for other in (fm.OperatingPoint.load(tmp_path / "rule.json"), pickle.loads(pickle.dumps(point))):
        assert applied(other, name).tolist() == applied(point, name).tolist()
        assert str(other) == str(point)
        if name in ("expected_loss", "least_cost"):
            scores = NEW[RULES[name][1]]
            assert other.calibrated(scores).tolist() == point.calibrated(scores).tolist()
    assert all((point.to_markdown(), point.to_csv(), point.to_metrics()))


@pytest.mark.parametrize(("next_score", "cut"), [(0.1, 3.283), (0.36399, 3.2839)])
def test_a_cut_on_savings_has_few_digits_and_parts_the_same_rows(next_score, cut):
    scores = [0.364, next_score] * 20  # The first saves 0.364 * 31 - 8, which floats put just under 3.284.
    point = fm.choose_threshold(
        [1, 0] * 20, scores, cost=fm.Cost(miss=[31] * 39 + [30], alert=8), rank="expected_loss", folds=0
    )
    assert point.threshold == cut
    assert point.apply(scores, miss=[31] * 40).tolist() == [True, False] * 20


def test_kept_samples_decide_as_they_did(rule):
    """These were saved from `chosen`, with their decisions on the first new rows. Never write them again."""
    name, _ = rule
    path = SAMPLES / f"operating-point-format-2-{name}.json"
    expected = json.loads((SAMPLES / "operating-point-format-2-decisions.json").read_text())[name]
    assert applied(fm.OperatingPoint.load(path), name, NEW[:300]).tolist()[:40] == expected


def test_a_report_counts_what_apply_decides_on_every_route(rule, tmp_path):
    name, point = rule
    truth, scores, shared, _ = RULES[name]
    decided, true = applied(point, name), NEW[truth].to_numpy()
    deferred = np.array([one is None for one in decided])
    right = ~deferred & (decided == true)
    NEW.write_csv(tmp_path / "new.csv")
    by_row = {"cost": LOSS} if shared.get("cost") is LOSS else {}
    keys = {keyword: shared[keyword] for keyword in ("per", "period") if keyword in shared} | by_row
    total = fm.Accumulator(threshold=point, **{k: v for k, v in shared.items() if k not in keys})
    for batch in (NEW[:400], NEW[400:]):
        total.update(truth, y_score=scores, data=batch, **keys)
    total.save(tmp_path / "total.npz")
    routes = (NEW, NEW.lazy(), NEW.reverse(), tmp_path / "new.csv")
    reports = [scored(point, name, data) for data in routes] + [
        fm.Accumulator.load(tmp_path / "total.npz").report()
    ]
    for report in reports:
        assert report["defer_rate"].value == pytest.approx(deferred.mean())
        assert report["decided_accuracy"].value == pytest.approx(right[~deferred].mean())
        assert report["accuracy"].value == pytest.approx((right | deferred).mean())
        assert report[point.measure].low == pytest.approx(reports[0][point.measure].low)
    for country, group in scored(point, name, by="country").groups.items():
        assert group["defer_rate"].value == pytest.approx(
            deferred[NEW["country"].to_numpy() == country].mean()
        )
    mistakes = fm.errors(truth, y_score=scores, data=NEW, threshold=point, **shared)
    assert len(mistakes) == (~deferred & ~right).sum()


def test_the_command_writes_the_decisions(rule, tmp_path, capsys):
    name, point = rule
    point.save(tmp_path / "rule.json")
    NEW.drop("fraud", "intent").write_csv(tmp_path / "new.csv")
    assert run(["apply", str(tmp_path / "rule.json"), str(tmp_path / "new.csv")]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    spelled = {None: "", True: "1", False: "0"}
    assert [row["decision"] for row in rows] == [
        spelled.get(one, one) for one in applied(point, name).tolist()
    ]
    assert [row["country"] for row in rows] == NEW["country"].to_list()


def test_the_order_of_the_rows_changes_nothing(rule):
    name, point = rule
    other = chosen(name, OLD.sample(fraction=1, shuffle=True, seed=1))
    assert applied(other, name).tolist() == applied(point, name).tolist()
    assert other.held_out[point.measure].value == pytest.approx(point.held_out[point.measure].value)


def test_counts_are_repeated_rows(rule):
    name, _ = rule
    counted = OLD[:500].with_columns(n=1 + pl.int_range(500) % 3)
    repeated = counted[np.repeat(np.arange(500), counted["n"])]
    one, other = chosen(name, counted, count="n"), chosen(name, repeated)
    assert one.tuned[one.measure].value == pytest.approx(other.tuned[one.measure].value)


def test_rules_are_compared_and_checked(rule):
    name, point = rule
    truth, scores, shared, _ = RULES[name]
    other = chosen(name, NEW[:450])
    models = {"old": scores, "new": scores}
    result = fm.compare(
        truth,
        y_score=models,
        data=NEW,
        threshold={"old": point, "new": other},
        measure=point.measure,
        **shared,
    )
    old, new = (scored(own, name)[point.measure].value for own in (point, other))
    change = result["new"].difference
    assert change.low <= change.value == pytest.approx(new - old)
    assert fm.check(scored(point, name), ["accuracy >= 0.4", "defer_rate <= 0.9"]).passed


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("segments", "--score score --per country"),
        ("capacity", "--score score --capacity 12 --period day"),
        ("expected_loss", "--score margin --miss-cost amount --alert-cost 5 --rank expected_loss"),
        ("band", "--score score --miss-cost 30 --false-alarm-cost 10 --defer-cost 3"),
        ("floor", "--score p_* --defer --require decided_accuracy.low>=0.85"),
        ("least_cost", "--score p_* --cost-matrix urgent:routine=9"),
    ],
)
def test_the_options_choose_the_same_rule(name, options, tmp_path):
    OLD.write_csv(tmp_path / "old.csv")
    arguments = [
        "--true",
        RULES[name][0],
        "--folds",
        "4",
        "--save",
        str(tmp_path / "rule.json"),
        *options.split(),
    ]
    assert run(["threshold", str(tmp_path / "old.csv"), *arguments]) == 0
    assert fm.OperatingPoint.load(tmp_path / "rule.json").rule == chosen(name).rule


def test_small_and_new_segments_take_the_shared_threshold():
    point, shared = chosen("segments"), fm.choose_threshold(OLD["fraud"], OLD["score"]).threshold
    assert set(point.threshold) == {"de", "fr"}
    scores = [shared, shared - 1e-6] * 2
    assert point.apply(scores, per=["is", "is", "new", "new"]).tolist() == [True, False] * 2


def test_segments_that_do_not_differ_share_a_threshold():
    point = fm.choose_threshold("fraud", "margin", data=OLD, per="country")
    assert point.threshold == fm.choose_threshold("fraud", "margin", data=OLD).threshold
    assert point.apply(point.threshold, per="de") is True


def test_the_capacity_holds_in_every_period_and_fold():
    point = chosen("capacity")
    days, reaching = OLD["day"].to_numpy(), OLD["score"].to_numpy() >= point.threshold
    assert np.bincount(days[applied(point, "capacity", OLD)]).max() == 12
    assert f"binds in {(np.bincount(days[reaching]) > 12).sum()} of 15 periods" in str(point)
    by_day = chosen("capacity", by="day").held_out.groups.values()
    assert max(day["alerts"].value for day in by_day) == 12


def test_the_answer_names_expected_loss_when_it_is_cheaper():
    plain, by_loss = (chosen("expected_loss", rank=rank) for rank in ("score", "expected_loss"))
    beside = {other["name"]: other["measures"]["cost"] for other in plain.to_dict()["alternatives"]}
    assert beside["expected loss"] == by_loss.held_out["cost"].value < plain.held_out["cost"].value
    assert "Ranking by expected loss is cheaper" in " ".join(str(plain).split())


def test_a_cost_matrix_prices_each_error_and_silence_at_its_worst():
    cost = fm.Cost(matrix={("a", "b"): 50, ("c", "a"): 0})
    report = fm.evaluate(list("aaabcc"), ["b", "c", None, "a", "a", "c"], cost=cost, missing="miss")
    assert report["cost"].low < report["cost"].value == 50 + 1 + 50 + 1 + 0 < report["cost"].high
    truth, scores = OLD["fraud"], OLD["score"]
    costs = fm.Cost(matrix={(1, 0): 7}), fm.Cost(miss=7, false_alarm=1)
    by_matrix, by_prices = (fm.choose_threshold(truth, scores, cost=own) for own in costs)
    assert (by_matrix.threshold, by_matrix.held_out["cost"]) == (
        by_prices.threshold,
        by_prices.held_out["cost"],
    )


@pytest.mark.parametrize(
    "change", [{"kind": "other"}, {"low": 2}, {"low": 0.001}, {"high": "x"}, {"low": "nan"}]
)
def test_a_damaged_rule_is_refused(change, tmp_path):
    data = json.loads((SAMPLES / "operating-point-format-2-band.json").read_text())
    (tmp_path / "rule.json").write_text(json.dumps(data | {"rule": data["rule"] | change}))
    with pytest.raises(fm.InputError, match="damaged"):
        fm.OperatingPoint.load(tmp_path / "rule.json")


@pytest.mark.parametrize("weighted", [False, True])
def test_the_capacity_of_many_rows_in_uneven_periods(weighted):
    random = np.random.default_rng(0)
    day, weight = random.geometric(0.2, 4000), random.choice([0.5, 1, 2], 4000) if weighted else np.ones(4000)
    scores = (random.random(4000) / day).round(3)
    truth = random.random(4000) < 0.9
    keywords = {"period": day, "sample_weight": weight if weighted else None, "by": day}
    point = fm.choose_threshold(truth, scores, capacity=5, folds=0, **keywords)
    above = ((day[:, None] == day) & (scores >= scores[:, None])) @ weight
    flags = (above <= 5) & (scores >= point.threshold)
    alerts = {name: group["alerts"].value for name, group in point.tuned.groups.items()}
    assert alerts == {name: weight[flags & (day == name)].sum() for name in np.unique(day)}


def test_the_command_keeps_numbers_and_marks_formulas(tmp_path, capsys):
    (tmp_path / "new.csv").write_text("id,score,decision\n007,-1.50,=1+1\n")
    assert run(["apply", str(SAMPLES / "operating-point-format-2-band.json"), str(tmp_path / "new.csv")]) == 0
    assert capsys.readouterr().out.split() == ["id,score,decision,fmeasure_decision", "007,-1.50,'=1+1,0"]


def test_the_command_decides_each_label(tmp_path, capsys):
    truth = {"true_a": [1, 0, 1, 0], "true_b": [0, 1, 1, 0]}
    pl.DataFrame({**truth, "p_a": [0.9, 0.1, 0.8, 0.2], "p_b": [0.1, 0.9, 0.8, 0.2]}).write_csv(
        tmp_path / "t.csv"
    )
    point = fm.choose_threshold("true_*", "p_*", data=tmp_path / "t.csv", task="multilabel")
    point.save(tmp_path / "rule.json")
    assert run(["apply", str(tmp_path / "rule.json"), str(tmp_path / "t.csv")]) == 0
    decided = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert [decided[f"decision_{label}"].to_list() for label in "ab"] == list(truth.values())


def test_the_command_writes_a_long_table_in_pieces(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("fmeasure.cli.apply._CELLS_AT_ONCE", 20)
    scores = np.random.default_rng(0).random(50).round(3)
    pl.DataFrame({"id": range(50), "score": scores}).write_csv(tmp_path / "new.csv")
    rule = SAMPLES / "operating-point-format-2-band.json"
    assert run(["apply", str(rule), str(tmp_path / "new.csv")]) == 0
    low, high = fm.OperatingPoint.load(rule).threshold
    expected = [(row, s, 1 if s >= high else None if s >= low else 0) for row, s in enumerate(scores)]
    assert pl.read_csv(io.StringIO(capsys.readouterr().out)).rows() == expected


@pytest.mark.parametrize("name", ["segments", "capacity", "band", "floor"])
@pytest.mark.parametrize("seed", range(3))
def test_a_rule_chosen_on_float32_decides_alike_after_a_trip_through_csv(name, seed):
    data = table(seed).with_columns(pl.col("score", *COLUMNS).round(2).cast(pl.Float32))
    point, from_csv = chosen(name, data, folds=0), pl.read_csv(io.StringIO(data.write_csv()))
    assert applied(point, name, from_csv).tolist() == applied(point, name, data).tolist()


def test_a_floor_on_logits_does_not_depend_on_the_order_of_the_columns():
    for seed in range(10):
        data = table(seed, 200).with_columns(pl.col(COLUMNS).log().round(1))
        point = fm.choose_threshold(
            "intent", COLUMNS, data=data, logits=True, require="defer_rate <= 0.3", folds=0
        )
        assert point.apply(data[COLUMNS[::-1]]).tolist() == point.apply(data[COLUMNS]).tolist()
