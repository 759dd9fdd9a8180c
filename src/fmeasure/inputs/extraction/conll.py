"""CoNLL files as rows: which columns hold the tags, and which sentences form a document."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.core.units import Units
from fmeasure.inputs.column import Column
from fmeasure.inputs.extraction.conll_corpus import Corpus, Role
from fmeasure.inputs.extraction.conll_file import ConllFile
from fmeasure.inputs.extraction.tags import Tagged
from fmeasure.inputs.gather import with_keys
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.inputs.tables.database import Database
from fmeasure.inputs.tables.files import Files, Place, shards
from fmeasure.inputs.tables.text import (
    OLD_EXCEL,
    PARQUET,
    ZIP,
    local_file,
    open_text,
    require_text,
    shown,
    signature,
)

_TABLE_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson")
_JSON_OR_LIST = re.compile(
    r"""\A\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|^[^#\n]*?\[(["']+(O["']|[BIELSUM]-)|-?\d+, )""", re.M
)


def read_tag_files(files: Files, request: Request, settings: Settings) -> Rows:
    """Read CoNLL files, or tables with a list of tags in each cell."""
    database = Database()
    if _is_table(database, files, request):
        from fmeasure.inputs.tables.from_files import read_files

        return read_files(database, files, request, "nested", settings)
    unusable = {"y_score": request.y_score or None, "cost": request.costs or None}
    unusable |= {name: getattr(request, name) for name in ("sample_weight", "count", "ids")}
    if named := [keyword for keyword, value in unusable.items() if value is not None]:
        raise InputError(f"{option(named[0])} needs a table with a row for each sentence, not a CoNLL file.")
    opened = [_open(database, place, files.encoding) for place in files.paths]
    truths, predictions = _roles(opened, request, shared_truth=files.shared_truth)
    with_words = [n for n, file in enumerate(opened) if (n, 0) not in (*truths, *predictions)]
    corpus = Corpus.of(opened, with_words)
    truth, *copies = map(corpus.tags, truths)
    for role, copy in zip(truths[1:], copies, strict=True):
        corpus.require_same(truths[0], truth, role, copy)
    return _rows(corpus, [truths[0], *predictions], [truth, *map(corpus.tags, predictions)], request)


def _is_table(database: Database, files: Files, request: Request) -> bool:
    path = shards(files.paths[0])[0]
    local = local_file(database, path, files.encoding)
    if signature(local) in (PARQUET, ZIP, OLD_EXCEL) or path.lower().removesuffix(".gz").endswith(
        _TABLE_SUFFIXES
    ):
        return True
    names = [name for name in (request.y_true, *request.y_pred) if name is not None]
    if files.delimiter not in (None, " ", "\t") or any(_number(name) is None for name in names):
        return True
    with open_text(local) as text:
        return bool(_JSON_OR_LIST.search(text.read(10_000)))


def _open(database: Database, place: Place, encoding: str | None) -> ConllFile:
    texts = {}
    for path in shards(place):
        with open_text(local_file(database, path, encoding)) as stream:
            text = stream.read()
        require_text(text, shown(path), 1)
        texts[shown(path)] = text.encode()
    return ConllFile(
        shown(os.fspath(place)) if isinstance(place, str | os.PathLike) else next(iter(texts)), texts
    )


def _number(name: Any) -> int | None:
    return int(str(name)) if re.fullmatch(r"-?[0-9]{1,9}", str(name)) else None


def _place(file: ConllFile, name: Any, keyword: str) -> int:
    number = _number(name)
    if not number or abs(number) > file.width:
        raise InputError(
            f"{option(keyword)} is {quoted(name)}, but {file.name} is a CoNLL file of "
            f"{counted(file.width, 'column')}.\nGive a column's number, from 1, or from -1 for the last."
        )
    return number - 1 if number > 0 else file.width + number


def _roles(
    files: Sequence[ConllFile], request: Request, *, shared_truth: bool
) -> tuple[list[Role], list[Role]]:
    """The columns of the truth, which are several if each file repeats it, and those of the predictions."""
    shared = shared_truth or len(files) == 1
    numbers = list(range(not shared, len(files)))
    names = request.y_pred or ((-2, -1) if request.needs == "models" and len(files) == 1 else (-1,))
    if len(numbers) > 1 and len(names) not in (1, len(numbers)):
        raise InputError(f"Give {option('y_pred')} once for all files of predictions, or once for each.")
    pairs = (
        zip(numbers, names, strict=True)
        if len(names) == len(numbers)
        else ((n, c) for n in numbers for c in names)
    )
    if not request.y_pred and files[0].width < len(names):
        raise _too_narrow(files[0])
    predictions = [(n, _place(files[n], name, "y_pred")) for n, name in pairs]
    truths = []
    for n, file in enumerate(files if shared else files[:1]):
        before = min((column for number, column in predictions if number == n), default=file.width) - 1
        truths.append((n, before if request.y_true is None else _place(file, request.y_true, "y_true")))
        if truths[-1][1] < 0:
            raise _too_narrow(file)
        if shared and request.y_true is None:
            _refuse_rival_truth(file, before)
    if set(truths) & set(predictions):
        raise InputError(f"{option('y_true')} and {option('y_pred')} are the same column. Name both.")
    return truths, predictions


def _refuse_rival_truth(file: ConllFile, truth: int) -> None:
    """In `word gold old new`, the column before the last is a model. Chunk tags never agree with names."""
    if truth:
        tags = file.column(truth)
        entities = np.flatnonzero((tags.size > 1) & ~file.marks)
        agreeing = ~tags.take(entities).differ(file.column(truth - 1).take(entities))
        if agreeing.sum() > len(entities) / 10:
            raise InputError(
                f"{file.name} has tags of the same types in columns {truth} and {truth + 1}, so either may "
                f"be the truth.\nGive its number with {option('y_true')}."
            )


def _too_narrow(file: ConllFile) -> InputError:
    return InputError(
        f"{file.name} has {counted(file.width, 'column')} parted by spaces or tabs, and no column of true "
        "tags before its predictions.\nPass the truth first, as a file of its own, "
        f"or name the columns with {option('y_true')} and {option('y_pred')}."
    )


def _rows(corpus: Corpus, roles: Sequence[Role], tags: Sequence[Coded], request: Request) -> Rows:
    outside = np.logical_and.reduce([column.codes == len(column.values or ()) - 1 for column in tags])
    kept = np.flatnonzero(~(corpus.marks & outside))
    starts = np.flatnonzero(corpus.opens[kept])
    lengths, firsts = np.diff(starts, append=len(kept)), kept[starts]
    truth, *predictions = (
        _column(corpus, role, column.take(kept), kept, lengths)
        for role, column in zip(roles, tags, strict=True)
    )
    by = [] if request.by is None else request.by if isinstance(request.by, list | tuple) else [request.by]
    document = np.searchsorted(np.flatnonzero(corpus.marks), firsts, side="right")
    cluster = Column(document, "the document") if document[0] != document[-1] else None
    if request.cluster is not None:
        cluster = _key(corpus, request.cluster, "cluster", firsts)
    groups = [_key(corpus, name, "by", firsts) for name in by]
    units = with_keys(Units.of(len(starts)), cluster, groups, {}, itemize=request.itemize)
    return Rows(
        truth, tuple(predictions), (), units, _source(corpus, roles, request, by, cluster is not None)
    )


def _column(corpus: Corpus, role: Role, tags: Coded, kept: Ints, lengths: Ints) -> Column:
    def text(first: int, end: int) -> str:
        assert corpus.words is not None
        file, words = corpus.words
        return " ".join(words[row] for row in corpus.own[file][kept[first:end]].tolist())

    name, dropped = f"column {role[1] + 1}", len(corpus.marks) - len(kept)
    known = None if corpus.words is None else text
    return Column(
        Tagged(name, tags, lengths, lambda token: corpus.place(role[0], kept[token]), known, dropped), name
    )


def _key(corpus: Corpus, name: Any, keyword: str, firsts: Ints) -> Column:
    """A sentence has the value that its first token has."""
    fields = corpus.files[0].column(_place(corpus.files[0], name, keyword))
    return Column(fields.take(corpus.own[0][firsts]).coded(), f"column {name}")


def _source(
    corpus: Corpus, roles: Sequence[Role], request: Request, by: Sequence[Any], clustered: bool
) -> Source:
    truth, *predictions = (str(column + 1) for _, column in roles)
    names = [corpus.files[file].name for file, _ in roles[1:]]
    if len({file for file, _ in roles[1:]}) < len(names):
        names = [f"column {number}" for number in predictions]
    elif len(set(names)) < len(names):
        names = [f"{name} ({place + 1})" for place, name in enumerate(names)]
    columns = {"truth": (truth,), "prediction": tuple(dict.fromkeys(predictions))}
    if clustered:
        columns["cluster"] = ("-DOCSTART-" if request.cluster is None else str(request.cluster),)
    source = Source(
        ", ".join(file.name for file in corpus.files), columns, tuple(f"column {name}" for name in by)
    )
    return replace(source, models=request.models or (tuple(names) if len(names) > 1 else ()))
