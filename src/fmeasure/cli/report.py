"""`fmeasure report`."""

from typing import Annotated

from cyclopts import Parameter

from fmeasure.cli.options import FIXED_MODEL, NO_OPTIONS, OWN, Paths, Shared, Training
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.verbs.evaluate import evaluate


def report(
    paths: Paths,
    /,
    *,
    measure: Annotated[list[str] | None, Parameter(group=OWN)] = None,
    confusion: Annotated[bool, Parameter(group=OWN)] = False,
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
    with output.working([*files.inputs(), *shared.also_read()]):
        result = evaluate(
            **shared.columns(), measures=measure or (), **vars(training), **shared.keywords(files)
        )
        text = output.render(result.confusion if confusion else result)
    output.write(text)
    return 0
