"""`fmeasure compare`."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from fmeasure.cli.options import NO_OPTIONS, OWN, Paths, Shared, one_or_all
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.verbs import compare as api


def compare(
    paths: Paths,
    /,
    *,
    measure: Annotated[str | None, Parameter(group=OWN)] = None,
    shared: Shared = NO_OPTIONS,
    output: Output = TO_SCREEN,
) -> int:
    """Is the new model really better? The difference, a paired test and a verdict.

    fmeasure compare predictions.csv --pred old --pred new

    fmeasure compare truth.csv old.csv new.csv --measure macro_f1

    Args:
        paths: One table with a column for each model; or the truth and a file for each model; or
            two files that each hold the truth too.
        measure: What to compare. Default f1, macro_f1 or roc_auc, whichever fits the data.
    """
    repeated = len(shared.pred or shared.score or ()) > 1 and len(shared.true or ()) < 2
    in_columns = len(paths) == 1 or (len(paths) == 2 and repeated)
    files = shared.files(*paths, shared_truth=len(paths) == 2 and not in_columns)
    # With a file for each model, the columns named are one model's, and stand in each file.
    pred: Sequence[object] | None = shared.pred
    score: Sequence[object] | None = shared.score
    if not in_columns:
        pred, score = ([one_or_all(names)] if names else None for names in (shared.pred, shared.score))
    with output.working([*files.inputs(), *shared.also_read()]):
        result = api.compare(
            one_or_all(shared.true), pred, y_score=score, measure=measure, **shared.keywords(files)
        )
        text = output.render(result)
    output.write(text)
    return 0
