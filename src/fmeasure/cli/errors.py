"""`fmeasure errors`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from fmeasure.cli.options import NO_OPTIONS, OWN, Paths, Shared
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.verbs import mistakes as api

_OWN = Parameter(group=OWN)


def errors(
    paths: Paths,
    /,
    *,
    true_class: Annotated[str | None, _OWN] = None,
    pred_class: Annotated[str | None, _OWN] = None,
    where: Annotated[str | None, _OWN] = None,
    baseline: Annotated[str | None, _OWN] = None,
    change: Annotated[Literal["broken", "fixed"] | None, _OWN] = None,
    limit: Annotated[int | None, _OWN] = None,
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
    with output.working([*files.inputs(), *shared.also_read()]):
        cell = {"true": true_class, "pred": pred_class, "where": where}
        result = api.errors(**columns, **cell, change=change, limit=limit, **shared.keywords(files))
        text = output.pieces(result)
    output.write(text)
    return 0
