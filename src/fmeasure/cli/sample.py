"""`fmeasure sample`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fmeasure.cli.options import NO_OPTIONS, OWN, Paths, Shared, one_or_all
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.core.errors import InputError
from fmeasure.kernels.cutover import forced
from fmeasure.results.sample import SHEET_SUFFIXES, refuse_existing
from fmeasure.verbs import sample as api

_OWN = Parameter(group=OWN)


def sample(
    paths: Paths,
    /,
    *,
    n: Annotated[int, Parameter(name=["-n", "--n"], group=OWN)],
    measure: Annotated[str | None, _OWN] = None,
    baseline: Annotated[str | None, _OWN] = None,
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
        chosen = api.sample(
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
