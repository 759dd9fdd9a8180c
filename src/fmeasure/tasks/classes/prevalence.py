"""`prevalence=`: reweighting the rows to the mix of classes that the population has.

The weight of every row of true class c is multiplied by target share(c) / observed weighted share(c), which
keeps the total weight. The shares are those of all groups together.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fmeasure.core.classes import find_class
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import add_at


def at_prevalence(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Reweight each model's evidence, whose classes are settled and whose rows have one true class each."""
    first = evidence[0]
    if (given := first.settings.prevalence) is None:
        return list(evidence)
    true = _true_classes(first)
    observed = _shares(first, true[first.units])
    named = _named_shares(given, first, observed)
    factor = _target_shares(named, observed) / np.where(observed > 0, observed, 1)
    shares = ", ".join(
        f"{quoted(first.classes[place])} {_percent(share)} (here {_percent(observed[place])})"
        for place, share in named.items()
    )
    note = (
        f"Reweighted to these shares of rows: {shares}. This assumes that each class's rows look the same "
        "at the new mix."
    )
    for model in evidence[1:]:
        true |= _true_classes(model)

    @cache  # The models share their units.
    def reweighted(units: Units) -> Units:
        scale = factor[true[units]]
        # The mix of classes is now given, not sampled, so each class is a stratum. A cluster may hold
        # several classes, and then lies in no one stratum.
        stratum = None if units.cluster else Coded(*Coded(true[units], first.classes).dense())
        return replace(units, weight=units.weight * scale, square=units.square * scale**2, stratum=stratum)

    return [replace(model.with_units(reweighted), notes=(*model.notes, note)) for model in evidence]


def refuse_other_mix(evidence: Evidence) -> None:
    """Refuse rows in which a class is clearly commoner than at the prevalence that chose their threshold.

    They are likely to be down-sampled like the rows that chose it, which flatters that class's precision.
    Clearly is one and a half times as common, and by three standard errors.
    """
    mix, units = evidence.settings.tuned_mix, evidence.units
    if mix is None or evidence.settings.prevalence is not None or not evidence.traits.exclusive:
        return
    shares = _shares(evidence, _true_classes(evidence)[units])
    for label, share in zip(evidence.classes, shares, strict=True):
        tuned = mix.get(label, 1.0)
        if share > max(1.5 * tuned, tuned + 3 * math.sqrt(tuned * (1 - tuned) / units.rows)):
            raise InputError(
                f"The operating point was chosen for a population in which {quoted(label)} is "
                f"{_percent(tuned)} of the rows, and here it is {_percent(share)}.\n"
                f"Pass {option('prevalence')} again, with the share that the population has now."
            )


def _shares(evidence: Evidence, true: Ints) -> Floats:
    """The share of the weight that each true class has."""
    mass = add_at(true, evidence.units.weight, len(evidence.classes))
    return np.asarray(mass / mass.sum())


def _true_classes(evidence: Evidence) -> dict[Units, Ints]:
    """The true class of each kind, for the units of the tally and for those of the scores."""
    found = {}
    if (scored := evidence.scored) is not None and isinstance(scored.truth, Coded):
        found[scored.units] = scored.truth.codes
    if (tally := evidence.tally) is not None:
        found[tally.units] = np.zeros(len(tally.units), np.int64)
        found[tally.units][tally.kind] = np.maximum(tally.true, 0)  # Only a kind without units has none.
    return found


def _named_shares(given: object, evidence: Evidence, observed: Floats) -> dict[int, float]:
    """The shares that the user gave, by the index of their class."""
    classes, keyword = evidence.classes, option("prevalence")
    if isinstance(given, Mapping):
        named = {find_class(name, classes, f"The class in {keyword}"): share for name, share in given.items()}
        if len(named) < len(given):
            raise InputError(f"{keyword} names one class twice. Give each class one share.")
    elif evidence.positive is None:
        fix = f"Name it with {option('pos_label')}, or give" if len(classes) <= 2 else "Give"
        raise InputError(
            f"{option('prevalence', given)} is the share of the positive class, and the classes are "
            f"{listed(classes)}.\n{fix} the classes their shares by name."
        )
    else:
        named = {evidence.positive: given}
    for place in named:
        if not observed[place]:
            raise InputError(
                f"{keyword} gives a share to {quoted(classes[place])}, but no row is truly of that class, so "
                "nothing shows how the model does on it. Add such rows."
            )
    return named


def _target_shares(named: Mapping[int, float], observed: Floats) -> Floats:
    """The classes that were not named split the rest in their observed proportions."""
    target, total = observed.copy(), math.fsum(named.values())
    target[list(named)] = 0
    complete = math.isclose(total, 1, abs_tol=1e-9)
    if target.any() and complete:
        raise InputError(
            f"The shares in {option('prevalence')} add up to 1, which leaves nothing for the other true "
            "classes. Give every class a share above 0."
        )
    if not (target.any() or complete):
        raise InputError(
            f"The shares in {option('prevalence')} add up to {total:g}, and no other class has a true row to "
            "take the rest. Make them add up to 1, or add rows of the other classes."
        )
    target *= (1 - total) / (target.sum() or 1)
    target[list(named)] = list(named.values())
    return target


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"
