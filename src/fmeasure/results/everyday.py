"""A result's answer in everyday words and whole counts, with which its page opens."""

from collections.abc import Mapping

from fmeasure.core.errors import counted, plural, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.render.blocks import Judged
from fmeasure.results.report_layout import traits_of
from fmeasure.results.schema import ComparisonJson, PointJson, ReportJson

_PRICED = {"miss": "a miss", "false_alarm": "a false alarm", "alert": "any alert", "defer": "a review"}


def of_every(share: float) -> str:
    """A share as a count, out of enough that it shows as none or all only if it is.

    >>> of_every(0.967), of_every(0.9991), of_every(1), of_every(0)
    ('97 of every 100', '999 of every 1,000', 'all', 'none')
    """
    if share in (0, 1):
        return "all" if share else "none"
    whole = 100
    while round(share * whole) in (0, whole) and whole < 10**15:
        whole *= 10
    return f"{round(share * whole):,} of every {whole:,}"


def _of(share: float, things: str) -> str:
    return f"{of_every(share)}{' of the' * (share in (0, 1))} {things}"


def report_lead(data: ReportJson, subject: str = "The model") -> list[str]:
    """A sentence of rates, and then one of counts if they are whole. Some tasks have neither."""
    values = {name: value for name, own in data["measures"].items() if (value := own["value"]) is not None}
    traits, units = traits_of(data), plural(data["unit"])
    if "defer_rate" in values:
        # Every other measure counts a deferred row as right, and would flatter the model.
        right = values.get("decided_accuracy")
        rest = "" if right is None else f", and is right on {_of(right, 'others')}"
        return [f"{subject} hands {_of(values['defer_rate'], units)} to a person{rest}."]
    if data["positive"] is not None and values.keys() >= {"recall", "precision"}:
        positive = data["positive"]
        named = f"{units} that are {quoted(positive)}"
        return _binary(values, f"positive {units}" if positive in (1, True) else named, subject)
    if traits.exclusive and "accuracy" in values:
        recalls = {label: values[name] for label in data["classes"] if (name := f"recall[{label}]") in values}
        true = [label for label in recalls if values.get(f"support[{label}]") and recalls[label] < 1]
        weakest = [
            f"Its weakest class is {quoted(label)}, of which it finds {of_every(recalls[label])}."
            for label in sorted(true, key=recalls.__getitem__)[:1]
        ]
        return [f"{subject} is right on {_of(values['accuracy'], units)}.", *weakest]
    if traits.has_classes and values.keys() >= {"micro_recall", "micro_precision"}:
        found = _of(values["micro_recall"], f"true {plural(traits.item)}")
        wrong = f"; {_of(1 - values['micro_precision'], f'predicted {plural(traits.item)}')} are wrong"
        return [f"{subject} finds {found}{wrong * (values['micro_recall'] > 0)}."]
    if "exact_match" in values:
        return [f"{subject} is exactly right on {_of(values['exact_match'], units)}."]
    if data["threshold"] is not None and values.keys() >= {"recall", "precision"}:
        kept = _of(values["recall"], f"relevant {plural(traits.item)}")
        return [f"{subject} keeps {kept}, in the mean over {units}."]
    for name, value in values.items():
        measure, _, depth = name.partition("@")
        if measure == "precision" and depth:
            return [f"Among the first {depth} results, {of_every(value)} are relevant, on average."]
    return []


def _binary(values: Mapping[str, float], positives: str, subject: str) -> list[str]:
    tp, fp, fn = (values.get(name) for name in ("tp", "fp", "fn"))
    caught = f"catches {_of(values['recall'], positives)}" if tp or fn else f"met no {positives}"
    false = f"{_of(1 - values['precision'], 'alerts')} are false" if tp or fp else "it raises no alerts"
    lead = [f"{subject} {caught}; {false}."]
    if isinstance(tp, int) and isinstance(fp, int) and isinstance(fn, int):
        lead.append(f"That is {tp:,} caught and {fn:,} missed, with {counted(fp, 'false alert')}.")
    return lead


def point_lead(data: PointJson) -> list[str]:
    where = "On held-out rows" if data["held_out"] else "On the rows that chose it"
    rule = "the chosen rule" if data["met"] else "the nearest rule"
    lead = report_lead(data["held_out"] or data["tuned"], f"{where}, {rule}")
    return lead if data["met"] else [Judged("No threshold meets the requirements.", passed=False), *lead]


def comparison_lead(data: ComparisonJson) -> list[str]:
    """The verdict on two models. That of a leaderboard is in everyday words already."""
    if len(data["comparisons"]) > 1:
        return []
    ((model, result),), baseline = data["comparisons"].items(), data["baseline"]
    if result["identical"]:
        return [f"{model} and {baseline} give the same answers."]
    if result["verdict"] == "inconclusive":
        return [f"This data cannot tell {model} from {baseline}."]
    return [f"{model} is {result['verdict']} than {baseline}, by more than chance would explain."]


def prices_in_words(evidence: Evidence) -> list[str]:
    """A sentence that states the prices, if there are any."""
    prices = {**(evidence.settings.prices or {}), **dict.fromkeys(evidence.units.prices)}
    parts = [
        f"{_PRICED[name]} costs " + ("each row's own amount" if price is None else f"{price:,.12g}")
        for name, price in prices.items()
        if price != 0
    ]
    if matrix := evidence.settings.cost_matrix:
        parts += [f"{true} taken for {taken} costs {price:,.12g}" for (true, taken), price in matrix.items()]
        parts.append("any other error costs 1")
    return [f"Prices: {'; '.join(parts)}."] if parts else []
