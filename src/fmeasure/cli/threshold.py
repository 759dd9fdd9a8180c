"""`fmeasure threshold`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fmeasure.cli.options import NO_OPTIONS, OWN, Paths, Shared
from fmeasure.cli.output import TO_SCREEN, Output, refuse_overwriting
from fmeasure.core.errors import InputError, printable
from fmeasure.results.operating_point import NoThresholdError, OperatingPoint
from fmeasure.verbs.choose_threshold import choose_threshold

_OWN = Parameter(group=OWN)


def threshold(
    paths: Paths,
    /,
    *,
    maximize: Annotated[str | None, _OWN] = None,
    minimize: Annotated[str | None, _OWN] = None,
    require: Annotated[list[str] | None, _OWN] = None,
    folds: Annotated[int, _OWN] = 10,
    per_label: Annotated[bool | None, Parameter(group=OWN, negative="--no-per-label")] = None,
    min_support: Annotated[int, _OWN] = 10,
    capacity: Annotated[int | None, _OWN] = None,
    rank: Annotated[Literal["score", "expected_loss"], _OWN] = "score",
    defer: Annotated[bool | None, Parameter(group=OWN, negative="--no-defer")] = None,
    cut: Annotated[Literal["score", "rank"], _OWN] = "score",
    test: Annotated[list[str] | None, _OWN] = None,
    save: Annotated[str | None, _OWN] = None,
    shared: Shared = NO_OPTIONS,
    output: Output = TO_SCREEN,
) -> int:
    """Which decision rule should we ship? Exits with 1 if none meets the requirements.

    fmeasure threshold scores.csv --maximize recall --require "precision.low >= 0.9" --save point.json

    fmeasure threshold scores.csv --positive fraud --miss-cost amount --alert-cost 5

    fmeasure threshold scores.csv --capacity 30 --period day

    fmeasure threshold intents.csv --defer --require "decided_accuracy.low >= 0.95"

    Args:
        paths: One table, or the truth and then the scores.
        maximize: A measure to make as high as possible. Default: f1, or macro_f1 for several classes.
        minimize: Instead, a measure where less is better, such as fpr. Default with prices: cost.
        require: A condition such as "precision >= 0.9" or "alerts <= 200", on all rows together. Repeatable.
        folds: How many folds give the held-out result; 0 for none. Default 10.
        per_label: Multilabel: a threshold for each label, or one for all. Default: one, unless clearly worse.
        min_support: A label or segment with fewer true rows takes the shared threshold. Default 10.
        capacity: With --period: the most rows that may be flagged in each period.
        rank: expected_loss cuts on what flagging a row is expected to save, given prices for each row.
        defer: Hand doubtful rows to a person. Implied by --defer-cost, defer_rate and decided_accuracy.
        cut: Retrieval: find the least score to keep (the default), or the last rank.
        test: Also measure the threshold on this table. Give it twice for the truth and then the scores.
        save: Write the operating point to this file, for --threshold and apply, if one is found.
    """
    if shared.pred:
        raise InputError("A threshold is chosen from scores. Name their column with --score, not --pred.")
    files, other = shared.one_model(paths), shared.one_model(test) if test else None
    inputs: list[str | Path] = [*files.inputs(), *shared.also_read(), *(other.inputs() if other else ())]
    if save is not None:
        refuse_overwriting(save, inputs)
        if output.output is not None and Path(save).resolve() == Path(output.output).resolve():
            raise InputError("--save and --output name the same file. Choose another name for one of them.")
    columns, unmet = shared.columns(), ""
    point: OperatingPoint
    with output.working(inputs):
        try:
            point = choose_threshold(
                columns["y_true"], columns["y_score"], maximize=maximize, minimize=minimize,
                require=require or (), folds=folds, per_label=per_label, min_support=min_support, test=other,
                capacity=capacity, rank=rank, defer=defer, cut=cut, **shared.keywords(files),
            )  # fmt: skip
        except NoThresholdError as error:
            point, unmet = error.nearest, str(error)
        text = output.render(point)
        if save is not None and not unmet:
            point.save(save)
    output.write(text)
    if unmet:
        print(printable(unmet), "Nothing was saved." if save else "", file=sys.stderr)
    return 1 if unmet else 0
