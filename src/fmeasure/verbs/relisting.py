"""How a result's page gets at its mistakes: by reading the input again, when the page is made."""

import os

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family
from fmeasure.files.paths import STANDARD_INPUT, shards
from fmeasure.results.listing import Relisting
from fmeasure.tables.gather import as_files, engine_name
from fmeasure.verbs.job import Options
from fmeasure.verbs.mistakes import errors


def relisting(y_true: Container, y_pred: Container, y_score: Container, options: Options) -> Relisting | None:
    """Return a call of `errors` with a verb's own arguments, or None if they should not be kept or reread.

    A pipe can be read only once, an engine's table may not fit in memory, and a tensor may hold on to a GPU.
    """
    data = options.get("data")
    paths = [path for place in files.paths for path in shards(place)] if (files := as_files(data)) else []
    piped = STANDARD_INPUT in paths or not all(map(os.path.isfile, paths))
    if piped or engine_name(data) or "torch" in map(family, (y_true, y_pred, y_score)):
        return None
    return lambda **more: errors(y_true, y_pred, y_score=y_score, **{**options, **more})
