"""`fmeasure compare`."""

from typing import Annotated

from cyclopts import Parameter

from fmeasure.cli.options import FIXED_MODEL, NO_OPTIONS, OWN, Paths, Shared, Training, one_or_all
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.results.saved import is_saved_report
from fmeasure.verbs import compare as api


def compare(
    paths: Paths,
    /,
    *,
    measure: Annotated[str | None, Parameter(group=OWN)] = None,
    model: Annotated[str | None, Parameter(group=OWN)] = None,
    unpaired: Annotated[bool, Parameter(group=OWN)] = False,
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
    with output.working([*files.inputs(), *shared.also_read()]):
        result = api.compare(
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
