"""The subcommands, but for `apply`. Each turns its options into the keywords of a verb.

A subcommand's docstring is its help, and it returns the exit status. Verbs are called as `fm.evaluate`, which
imports each when it is first used, so that a run loads no other.
"""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import fmeasure as fm
from fmeasure.cli.options import FIXED_MODEL, NO_OPTIONS, Paths, Shared, Training, one_or_all
from fmeasure.cli.output import TO_SCREEN, Output, refuse_overwriting
from fmeasure.core.errors import InputError, printable, quoted
from fmeasure.inputs.model_names import model_names
from fmeasure.kernels.cutover import forced
from fmeasure.results.saved import is_saved_report
from fmeasure.verbs.job import Options


def report(
    paths: Paths,
    /,
    *,
    measure: list[str] | None = None,
    confusion: bool = False,
    shared: Shared = NO_OPTIONS,
    training: Training = FIXED_MODEL,
    output: Output = TO_SCREEN,
) -> int:
    """How good is the model? Precision, recall and F1, with intervals.

    fmeasure report predictions.csv --true label --pred output

    fmeasure report truth.csv scores.csv --positive fraud --by country

    Args:
        paths: One table, or the truth and then the predictions. A folder holds shards; - is standard input.
        measure: Add a measure, such as f2, macro_recall, "recall[urgent]" or ndcg@20. Repeatable.
        confusion: Give the confusion matrix in place of the report.
    """
    files = shared.one_model(paths)
    with output.working(shared.inputs(files)):
        result = fm.evaluate(
            **shared.columns(), measures=measure or (), **vars(training), **shared.keywords(files)
        )
        text = output.render(result.confusion if confusion else result)
    output.write(text)
    return 0


def compare(
    paths: Paths,
    /,
    *,
    measure: str | None = None,
    model: str | None = None,
    unpaired: bool = False,
    shared: Shared = NO_OPTIONS,
    training: Training = FIXED_MODEL,
    output: Output = TO_SCREEN,
) -> int:
    """Which model is better? Did it drop? The difference, a test and a verdict.

    fmeasure compare predictions.csv --pred old --pred new

    fmeasure compare truth.csv old.csv new.csv --measure macro_f1

    fmeasure compare runs.csv --model recipe --run seed

    fmeasure compare last_week.json this_week.csv --unpaired

    Args:
        paths: One table with a column for each model; or the truth and a file for each model; or
            two files that each hold the truth too.
        measure: What to compare. Default f1, macro_f1 or roc_auc, whichever fits the data.
        model: In a long table, the column that names each row's model.
        unpaired: Each file, or each model of a long table, has its own rows. A saved report implies it.
    """
    repeated = len(shared.pred or shared.score or ()) > 1 and len(shared.true or ()) < 2
    in_columns = len(paths) == 1 or (len(paths) == 2 and repeated)
    files = shared.files(*paths, shared_truth=len(paths) == 2 and not in_columns)
    # With a file for each model, the columns named are one model's, and stand in each file.
    pred: object = shared.pred
    score: object = shared.score
    unpaired = unpaired or any(map(is_saved_report, paths))
    if unpaired or model is not None:
        pred, score = one_or_all(shared.pred), one_or_all(shared.score)
    elif not in_columns:
        pred, score = ([one_or_all(names)] if names else None for names in (shared.pred, shared.score))
    with output.working(shared.inputs(files)):
        result = fm.compare(
            one_or_all(shared.true),
            pred,
            y_score=score,
            measure=measure,
            model=model,
            unpaired=unpaired,
            **vars(training),
            **shared.keywords(files),
        )
        text = output.render(result)
    output.write(text)
    return 0


def threshold(
    paths: Paths,
    /,
    *,
    maximize: str | None = None,
    minimize: str | None = None,
    require: list[str] | None = None,
    folds: int = 10,
    per_label: Annotated[bool | None, Parameter(negative="--no-per-label")] = None,
    min_support: int = 10,
    capacity: int | None = None,
    rank: Literal["score", "expected_loss"] = "score",
    defer: Annotated[bool | None, Parameter(negative="--no-defer")] = None,
    cut: Literal["score", "rank"] = "score",
    test: list[str] | None = None,
    save: str | None = None,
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
    inputs: list[str | Path] = [*shared.inputs(files), *(other.inputs() if other else ())]
    if save is not None:
        refuse_overwriting(save, inputs)
        if output.output is not None and Path(save).resolve() == Path(output.output).resolve():
            raise InputError("--save and --output name the same file. Choose another name for one of them.")
    columns, unmet = shared.columns(), ""
    point: fm.OperatingPoint
    with output.working(inputs):
        try:
            point = fm.choose_threshold(
                columns["y_true"], columns["y_score"], maximize=maximize, minimize=minimize,
                require=require or (), folds=folds, per_label=per_label, min_support=min_support, test=other,
                capacity=capacity, rank=rank, defer=defer, cut=cut, **shared.keywords(files),
            )  # fmt: skip
        except fm.NoThresholdError as error:
            point, unmet = error.nearest, str(error)
        text = output.render(point)
        if save is not None and not unmet:
            point.save(save)
    output.write(text)
    if unmet:
        print(printable(unmet), "Nothing was saved." if save else "", file=sys.stderr)
    return 1 if unmet else 0


def check(
    paths: Paths,
    /,
    *,
    require: list[str] | None = None,
    requirements: list[str] | None = None,
    baseline: str | None = None,
    unpaired: bool = False,
    shared: Shared = NO_OPTIONS,
    training: Training = FIXED_MODEL,
    output: Output = TO_SCREEN,
) -> int:
    """May it be released? Exits with 0 if all requirements are met, and 1 if not.

    fmeasure check new.csv --require "macro_f1 >= 0.85" --require "recall[*].low >= 0.7"

    fmeasure check new.csv --baseline old.csv --require "macro_f1.gain.high >= 0"

    Args:
        paths: One table, or the truth and then the predictions.
        require: MEASURE[.change|.gain][.low|.high] OP NUMBER. With --by, every group must meet it too.
            Repeatable, and adds to the requirements in the settings.
        requirements: A TOML file that holds only a list named require. For more settings, use --config.
            Repeatable.
        baseline: The file or column of the old model's predictions, for .change and .gain; or a saved report.
        unpaired: The baseline is a table of other rows, with its own truth. A saved report implies it.
    """
    from fmeasure.measures.requirement import parse_requirements
    from fmeasure.verbs.check import compared_measure, read_requirements, refuse_unguarded

    wanted = sum(map(read_requirements, requirements or ()), parse_requirements(require or ()))
    wanted = tuple(dict.fromkeys(wanted))  # --requirements may name the file of settings.
    refuse_unguarded(wanted)
    if unpaired and baseline is None:
        raise InputError("--unpaired says what kind of baseline there is. Pass its file with --baseline.")
    unpaired = unpaired or is_saved_report(baseline)
    files, columns = shared.against(None if unpaired else baseline, paths)
    _refuse_check_against_itself(paths, baseline, columns)
    with output.working([*shared.inputs(files), *(requirements or ()), *filter(None, [baseline])]):
        keywords = shared.keywords(files)
        result: fm.Report | fm.Comparison
        if baseline is None:
            result = fm.evaluate(**columns, **vars(training), **keywords)
        elif unpaired:
            tables = dict(
                zip(model_names([baseline, paths[-1]], []), (shared.files(baseline), files), strict=True)
            )
            keywords |= Options(data=tables)
            measure = compared_measure(wanted)
            result = fm.compare(**columns, measure=measure, unpaired=True, **vars(training), **keywords)
        else:
            pred, score = (columns[name] and [columns[name]] for name in ("y_pred", "y_score"))
            if "baseline" in columns:
                (pred or score).insert(0, baseline)
            result = fm.compare(columns["y_true"], pred, y_score=score, **vars(training), **keywords)
        verdict = fm.check(result, wanted)
        text = output.render(verdict)
    output.write(text)
    return 0 if verdict.passed else 1


def _refuse_check_against_itself(paths: list[str], baseline: str | None, columns: dict[str, Any]) -> None:
    """A model that is its own truth makes no mistake, and one that is its own baseline loses nothing."""
    *truth, new = paths
    old_column = columns.get("baseline")
    if old_column and old_column in (columns["y_pred"], columns["y_score"]):
        raise InputError(
            f"The column {quoted(old_column)} is both the baseline and the new model. Name the old model's."
        )
    for role, other in (("truth", truth[0] if truth else None), ("baseline", baseline)):
        if other and os.path.realpath(other) == os.path.realpath(new):
            raise InputError(
                f"{quoted(new, 200)} is given both as the {role} and as the new model, so it would be "
                "checked against itself.\nPass each file once."
            )


def slices(
    paths: Paths,
    /,
    *,
    features: Annotated[list[str] | None, Parameter(name=["--features", "--feature"])] = None,
    measure: str | None = None,
    shared: Shared = NO_OPTIONS,
    output: Output = TO_SCREEN,
) -> int:
    """Where does it fail? Rules on the other columns under which the measure is worse.

    fmeasure slices predictions.csv

    fmeasure slices predictions.csv --measure recall --features age --features region --cluster customer

    Args:
        paths: One table, or the truth and then the predictions.
        features: A column to search. Repeatable. Default: all but ids and the model's outputs.
        measure: What is to be worse. Default: the measure that leads the report.
    """
    files = shared.one_model(paths)
    with output.working(shared.inputs(files)):
        result = fm.slices(**shared.columns(), features=features, measure=measure, **shared.keywords(files))
        text = output.render(result)
    output.write(text)
    return 0


def errors(
    paths: Paths,
    /,
    *,
    true_class: str | None = None,
    pred_class: str | None = None,
    where: str | None = None,
    baseline: str | None = None,
    change: Literal["broken", "fixed"] | None = None,
    limit: int | None = None,
    shared: Shared = NO_OPTIONS,
    output: Output = TO_SCREEN,
) -> int:
    """What did it get wrong? The rows, entities or documents, most confident first.

    fmeasure errors predictions.csv --true-class urgent --pred-class billing

    fmeasure errors new.csv --baseline old.csv -o broken.csv

    Args:
        paths: One table, or the truth and then the predictions.
        true_class: Only mistakes on this true class.
        pred_class: Only mistakes that predict this class.
        where: Only mistakes in a slice, such as "age >= 62 and region = north".
        baseline: The file or column of the old model's predictions for the same rows.
        change: With --baseline: what the new model broke (the default) or fixed.
        limit: Give at most this many. Text shows 50 unless told; JSON and CSV give all.
    """
    files, columns = shared.against(baseline, paths)
    change = change or ("broken" if baseline else None)
    with output.working(shared.inputs(files)):
        cell = {"true": true_class, "pred": pred_class, "where": where}
        result = fm.errors(**columns, **cell, change=change, limit=limit, **shared.keywords(files))
        text = output.pieces(result)
    output.write(text)
    return 0


def sample(
    paths: Paths,
    /,
    *,
    n: Annotated[int, Parameter(name=["-n", "--n"])],
    measure: str | None = None,
    baseline: str | None = None,
    shared: Shared = NO_OPTIONS,
    output: Output = TO_SCREEN,
) -> int:
    """Which rows should be labelled? A sheet to fill in, which every other command reads.

    fmeasure sample scored.csv -n 500 --threshold 0.3 -o sheet.csv

    fmeasure sample scored.csv -n 500 --pred new --baseline old --strata language -o sheet.xlsx

    Args:
        paths: One table of predictions or scores. A folder holds shards.
        n: How many rows can be labelled.
        measure: What is to come out narrow. Default f1 or macro_f1.
        baseline: The column of the old model's predictions or scores, to aim at the difference.
    """
    from fmeasure.results.sample import SHEET_SUFFIXES, refuse_existing

    if len(paths) > 1 or shared.true:
        raise InputError(
            "Rows are drawn from one table, before any truth is known. Pass one file, without --true."
        )
    files = shared.files(*paths)
    outputs: dict[str, object] = {"y_pred": one_or_all(shared.pred), "y_score": one_or_all(shared.score)}
    if baseline is not None:
        role = "y_pred" if shared.pred else "y_score"
        if not isinstance(new := outputs[role], str) or new == baseline or (shared.pred and shared.score):
            raise InputError("With --baseline, name the new model's one column with --pred or with --score.")
        outputs[role] = {baseline: baseline, new: new}
    target = None if output.output == "-" else output.output
    if target is not None:
        refuse_existing(target)
    # Blocks of rows gain nothing from compiled loops, and loading those takes 100 MB.
    with output.working(files.inputs()), forced(compiled=False):
        chosen = fm.sample(
            outputs["y_pred"], y_score=outputs["y_score"], n=n, measure=measure, **shared.keywords(files)
        )
    if target is not None and output.format is None and Path(target).suffix.lower() in SHEET_SUFFIXES:
        chosen.save(target)
        output = TO_SCREEN
    elif target is None and output.format is None:
        output.write(output.render(chosen) + "To write the sheet, pass -o sheet.csv or -o sheet.xlsx.\n")
        return 0
    output.write(output.render(chosen))
    return 0
