"""`fmeasure check`."""

from typing import Annotated

from cyclopts import Parameter

from fmeasure.cli.options import FIXED_MODEL, NO_OPTIONS, OWN, Paths, Shared, Training
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.core.errors import InputError
from fmeasure.inputs.model_names import model_names
from fmeasure.measures.requirement import parse_requirements
from fmeasure.results.comparison import Comparison
from fmeasure.results.report import Report
from fmeasure.results.saved import is_saved_report
from fmeasure.verbs import check as api
from fmeasure.verbs.compare import compare
from fmeasure.verbs.evaluate import evaluate
from fmeasure.verbs.job import Options

_OWN = Parameter(group=OWN)


def check(
    paths: Paths,
    /,
    *,
    require: Annotated[list[str] | None, _OWN] = None,
    requirements: Annotated[str | None, _OWN] = None,
    baseline: Annotated[str | None, _OWN] = None,
    unpaired: Annotated[bool, _OWN] = False,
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
        baseline: The file or column of the old model's predictions, for .change and .gain; or a saved report.
        unpaired: The baseline is a table of other rows, with its own truth. A saved report implies it.
    """
    wanted = parse_requirements(require or ()) + (api.read_requirements(requirements) if requirements else ())
    wanted = tuple(dict.fromkeys(wanted))  # --requirements may name the file of settings.
    api.refuse_unguarded(wanted)
    if unpaired and baseline is None:
        raise InputError("--unpaired says what kind of baseline there is. Pass its file with --baseline.")
    unpaired = unpaired or is_saved_report(baseline)
    files, columns = shared.against(None if unpaired else baseline, paths)
    with output.working([*files.inputs(), *shared.also_read(), *filter(None, (requirements, baseline))]):
        keywords = shared.keywords(files)
        result: Report | Comparison
        if baseline is None:
            result = evaluate(**columns, **vars(training), **keywords)
        elif unpaired:
            tables = dict(
                zip(model_names([baseline, paths[-1]], []), (shared.files(baseline), files), strict=True)
            )
            keywords |= Options(data=tables)
            measure = api.compared_measure(wanted)
            result = compare(**columns, measure=measure, unpaired=True, **vars(training), **keywords)
        else:
            pred, score = (columns[name] and [columns[name]] for name in ("y_pred", "y_score"))
            if "baseline" in columns:
                (pred or score).insert(0, baseline)
            result = compare(columns["y_true"], pred, y_score=score, **vars(training), **keywords)
        verdict = api.check(result, wanted)
        text = output.render(verdict)
    output.write(text)
    return 0 if verdict.passed else 1
