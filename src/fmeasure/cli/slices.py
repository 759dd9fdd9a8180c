"""`fmeasure slices`."""

from typing import Annotated

from cyclopts import Parameter

from fmeasure.cli.options import NO_OPTIONS, OWN, Paths, Shared
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.verbs import slices as api


def slices(
    paths: Paths,
    /,
    *,
    features: Annotated[list[str] | None, Parameter(name=["--features", "--feature"], group=OWN)] = None,
    measure: Annotated[str | None, Parameter(group=OWN)] = None,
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
    with output.working([*files.inputs(), *shared.also_read()]):
        result = api.slices(**shared.columns(), features=features, measure=measure, **shared.keywords(files))
        text = output.render(result)
    output.write(text)
    return 0
