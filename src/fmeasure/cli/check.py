"""`fmeasure check`."""

from typing import Annotated

from cyclopts import Parameter

from fmeasure.cli.options import NO_OPTIONS, OWN, Paths, Shared
from fmeasure.cli.output import TO_SCREEN, Output
from fmeasure.measures.requirement import parse_requirements
from fmeasure.results.comparison import Comparison
from fmeasure.results.report import Report
from fmeasure.verbs import check as api
from fmeasure.verbs.compare import compare
from fmeasure.verbs.evaluate import evaluate

_OWN = Parameter(group=OWN)


def check(
    paths: Paths,
    /,
    *,
    require: Annotated[list[str] | None, _OWN] = None,
    requirements: Annotated[str | None, _OWN] = None,
    baseline: Annotated[str | None, _OWN] = None,
    shared: Shared = NO_OPTIONS,
    output: Output = TO_SCREEN,
) -> int:
    """May it be released? Exits with 0 if all requirements are met, and 1 if not.

    fmeasure check new.csv --require "macro_f1 >= 0.85" --require "recall[*].low >= 0.7"

    fmeasure check new.csv --baseline old.csv --require "macro_f1.gain.high >= 0"

    Args:
        paths: One table, or the truth and then the predictions.
        require: MEASURE[.change|.gain][.low|.high] OP NUMBER. With --by, every group must meet it too.
            Repeatable.
        requirements: A TOML file with a list named require, at its top or under [tool.fmeasure].
        baseline: The file or column of the old model's predictions, for .change and .gain.
    """
    wanted = parse_requirements(require or ()) + (api.read_requirements(requirements) if requirements else ())
    api.refuse_unguarded(wanted)
    files, columns = shared.against(baseline, paths)
    with output.working([*files.inputs(), *shared.also_read(), *([requirements] if requirements else [])]):
        keywords = shared.keywords(files)
        result: Report | Comparison
        if baseline is None:
            result = evaluate(**columns, **keywords)
        else:
            pred, score = (columns[name] and [columns[name]] for name in ("y_pred", "y_score"))
            if "baseline" in columns:
                (pred or score).insert(0, baseline)
            result = compare(columns["y_true"], pred, y_score=score, **keywords)
        verdict = api.check(result, wanted)
        text = output.render(verdict)
    output.write(text)
    return 0 if verdict.passed else 1
