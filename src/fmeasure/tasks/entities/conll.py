"""CoNLL files as rows: a sentence each, with its document as its cluster."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, printable
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.core.units import Units
from fmeasure.files.database import Database
from fmeasure.files.paths import Files
from fmeasure.files.plain_text import Text, peek
from fmeasure.inputs.gather import with_keys
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.tasks.entities.conll_columns import Place, is_number, named_column, tag_columns
from fmeasure.tasks.entities.conll_corpus import Corpus
from fmeasure.tasks.entities.conll_file import MARK, ConllFile
from fmeasure.tasks.entities.conll_header import column_for, column_names, has_token_lines
from fmeasure.tasks.entities.tags import Tagged

_TABLE_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson")
_JSON_OR_LIST = re.compile(
    r"""\A\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|^[^#\n]*?\[(["']+(O["']|[BIELSUM]-)|-?\d+, )""", re.M
)


def read_tag_files(files: Files, request: Request, settings: Settings) -> Rows:
    """Read CoNLL files, or tables with a list of tags in each cell."""
    database = Database()
    if _is_table(*peek(database, files.paths[0], files.encoding), files, request):
        from fmeasure.tables.file_source import read_files

        return read_files(database, files, request, "nested", settings)
    unusable = {"y_score": request.y_score or None, "cost": request.costs or None}
    unusable |= {name: getattr(request, name) for name in ("sample_weight", "count", "ids")}
    if named := [keyword for keyword, value in unusable.items() if value is not None]:
        raise InputError(f"{option(named[0])} needs a table with a row for each sentence, not a CoNLL file.")
    texts = (Text.read(database, place, files.encoding) for place in files.paths)
    opened = [ConllFile(text, may_have_header=files.header) for text in texts]
    truths, predictions = tag_columns(opened, request, shared_truth=files.shared_truth)
    words = [Place(n, column_for(file.header, "token") or 0) for n, file in enumerate(opened)]
    corpus = Corpus.of(opened, dict(place for place in words if place not in (*truths, *predictions)))
    truth, *copies = map(corpus.tags, truths)
    for place, copy in zip(truths[1:], copies, strict=True):
        corpus.require_same(truths[0], truth, place, copy)
    return _rows(corpus, [truths[0], *predictions], [truth, *map(corpus.tags, predictions)], request)


def _is_table(suffix: str, head: str | None, files: Files, request: Request) -> bool:
    if head is None or suffix in _TABLE_SUFFIXES or files.delimiter not in (None, " ", "\t"):
        return True
    if _JSON_OR_LIST.search(head[:10_000]):
        return True
    first, _, body = head.lstrip("\n").partition("\n")
    if files.header and (names := column_names(first)):
        return not has_token_lines(names, body)
    return not all(is_number(name) for name in (request.y_true, *request.y_pred) if name is not None)


def _rows(corpus: Corpus, places: Sequence[Place], tags: Sequence[Coded], request: Request) -> Rows:
    outside = np.logical_and.reduce([column.codes == len(column.values or ()) - 1 for column in tags])
    kept = np.flatnonzero(~(corpus.marks & outside))
    starts = np.flatnonzero(corpus.opens[kept])
    lengths, firsts = np.diff(starts, append=len(kept)), kept[starts]
    truth, *predictions = (
        _column(corpus, place, column.take(kept), kept, lengths)
        for place, column in zip(places, tags, strict=True)
    )
    document = np.searchsorted(np.flatnonzero(corpus.marks), firsts, side="right")
    cluster = Column(document, "the document") if document[0] != document[-1] else None
    if request.cluster is not None:
        cluster = _key(corpus, request.cluster, "cluster", firsts)
    groups = [_key(corpus, name, "by", firsts) for name in request.by_names]
    units = with_keys(
        Units.of(len(starts)), {"cluster": cluster} if cluster else {}, groups, itemize=request.itemize
    )
    source = _source(corpus.files, places, request, groups, clustered=cluster is not None)

    def context(rows: Ints) -> dict[str, list[Any]]:
        """The line of the last file in which each sentence starts, and its words."""
        found = {"line": corpus.files[-1].lines(corpus.own[-1][firsts[rows]]).tolist()}
        if (text := truth.data.text) is not None:
            found["sentence"] = list(map(text, starts[rows], (starts + lengths)[rows]))
        return found

    return Rows(truth, tuple(predictions), (), units, source, context=context)


def _column(corpus: Corpus, place: Place, tags: Coded, kept: Ints, lengths: Ints) -> Column:
    def text(first: int, end: int) -> str:
        assert corpus.words is not None
        file, words = corpus.words
        return " ".join(words.take(corpus.own[file][kept[first:end]]).tolist())

    def locate(token: int) -> str:
        return corpus.place(place.file, kept[token])

    name, marks = _name(corpus.files[place.file], place.column), len(corpus.marks) - len(kept)
    return Column(Tagged(name, tags, lengths, locate, None if corpus.words is None else text, marks), name)


def _key(corpus: Corpus, name: Any, keyword: str, firsts: Ints) -> Column:
    """A sentence has the value that its first token has."""
    file = corpus.files[0]
    place = named_column(file, name, keyword)
    return Column(file.column(place).take(corpus.own[0][firsts]).coded(), _name(file, place))


def _name(file: ConllFile, place: int) -> str:
    return f"column {place + 1}" if file.header is None else printable(file.shown(place))


def _source(
    files: Sequence[ConllFile],
    places: Sequence[Place],
    request: Request,
    by: Sequence[Column],
    *,
    clustered: bool,
) -> Source:
    truth, *predictions = (files[file].shown(column) for file, column in places)
    columns = {"truth": (truth,), "prediction": tuple(dict.fromkeys(predictions))}
    if clustered:
        columns["cluster"] = (MARK if request.cluster is None else str(request.cluster),)
    paths = [files[place.file].name for place in places[1:]] if len(files) > 1 else []
    names = [_name(files[file], column) for file, column in places[1:]]
    models = request.models or (model_names(paths, names) if len(names) > 1 else ())
    return Source(
        ", ".join(file.name for file in files), columns, tuple(column.name for column in by), models
    )
