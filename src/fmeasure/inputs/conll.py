"""CoNLL files as rows: which columns hold the tags, and whether the files line up."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Ints
from fmeasure.core.units import Units
from fmeasure.inputs.column import Column
from fmeasure.inputs.conll_file import ConllFile, Fields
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
from fmeasure.inputs.tags import Tagged

_TABLE_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson")
_JSON_OR_LIST = re.compile(
    r"""\A\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|^[^#\n]*?\[(["']+(O["']|[BIELSUM]-)|-?\d+, )""", re.M
)
_ENTITY = re.compile("[BIELSUM](-.+)?", re.I)

Role = tuple[int, int]
"""A file and a column of it, both counted from 0."""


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
    corpus = _Corpus.of(opened, with_words)
    truth, *copies = map(corpus.tags, truths)
    for role, copy in zip(truths[1:], copies, strict=True):
        corpus.require_same(truths[0], truth, role, copy)
    return corpus.rows([truths[0], *predictions], [truth, *map(corpus.tags, predictions)], request)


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
    if set(truths) & set(predictions):
        raise InputError(f"{option('y_true')} and {option('y_pred')} are the same column. Name both.")
    return truths, predictions


def _too_narrow(file: ConllFile) -> InputError:
    return InputError(
        f"{file.name} has no column of true tags before its predictions.\nPass the truth first, as a "
        f"file of its own, or name the columns with {option('y_true')} and {option('y_pred')}."
    )


@dataclass(frozen=True, eq=False)
class _Corpus:
    """Files that line up. `own[n]` is file n's line for each token, or -1 for a mark that it leaves out."""

    files: Sequence[ConllFile]
    own: list[Ints]
    marks: Bools
    opens: Bools
    words: tuple[int, Fields] | None

    @classmethod
    def of(cls, files: Sequence[ConllFile], with_words: Sequence[int]) -> "_Corpus":
        model = next((n for n, file in enumerate(files) if file.marks.any()), 0)
        marks = files[model].marks
        beside_mark = marks | np.append(False, marks[:-1])
        words = {n: files[n].column(0) for n in with_words}
        own = [_lines(file, marks, n in words) for n, file in enumerate(files)]
        opens = [
            file.opens[lines] | beside_mark[: len(lines)] for file, lines in zip(files, own, strict=True)
        ]
        first = with_words[0] if with_words else model
        corpus = cls(files, own, marks, opens[model], (first, words[first]) if words else None)
        for n in range(len(files)):
            if n != first:
                corpus._require_aligned(first, n, opens, words)
        return corpus

    def _require_aligned(
        self, one: int, other: int, opens: Sequence[Bools], words: dict[int, Fields]
    ) -> None:
        size = min(len(opens[one]), len(opens[other]))
        breaks = np.flatnonzero(opens[one][:size] != opens[other][:size])
        fix = "The files must hold the same sentences and tokens, in the same order."
        if other in words:
            tokens = np.flatnonzero(~self.marks[: breaks[0] if len(breaks) else size])
            ours, theirs = (words[n].take(self.own[n][tokens]) for n in (one, other))
            for row in np.flatnonzero(ours.differ(theirs)).tolist():
                if unicodedata.normalize("NFC", ours[row]) != unicodedata.normalize("NFC", theirs[row]):
                    raise InputError(
                        f"{self.place(one, tokens[row])} has the token {quoted(ours[row])}, but "
                        f"{self.place(other, tokens[row])} has {quoted(theirs[row])}.\n{fix}"
                    )
        if len(breaks):
            does, lacks = (one, other) if opens[one][breaks[0]] else (other, one)
            raise InputError(
                f"{self.place(does, breaks[0])} starts a sentence, but the same token in "
                f"{self.place(lacks, breaks[0])} does not.\n{fix}"
            )
        sizes = [len(self.files[n]) - self.files[n].marks.sum() for n in (one, other)]
        if not all(_covers(self.own[n], self.files[n], self.marks) for n in (one, other)):
            raise InputError(
                f"{self.files[one].name} has {counted(sizes[0], 'token')}, but {self.files[other].name} has "
                f"{sizes[1]:,}.\n{fix}"
            )

    def place(self, file: int, token: int | np.integer[Any]) -> str:
        return self.files[file].place(int(self.own[file][token]))

    def tags(self, role: Role) -> Coded:
        """A mark has the tag O, unless a model has taken it for an entity."""
        coded = self.files[role[0]].column(role[1]).coded()
        values = [*(coded.values or ()), "O"]
        codes, marks = np.append(coded.codes, len(values) - 1)[self.own[role[0]]], np.flatnonzero(self.marks)
        entity = np.array([bool(_ENTITY.fullmatch(str(value))) for value in values])
        codes[marks[~entity[codes[marks]]]] = len(values) - 1
        return Coded(codes, values)

    def require_same(self, one: Role, truth: Coded, other: Role, copy: Coded) -> None:
        ours, theirs = np.split(Coded.concat([truth, copy]).codes, 2)
        if len(tokens := np.flatnonzero(ours != theirs)):
            token = int(tokens[0])
            raise InputError(
                f"The files disagree on the truth: {self.place(one[0], token)} has "
                f"{quoted(truth.label(token))}, but {self.place(other[0], token)} has "
                f"{quoted(copy.label(token))} ({counted(len(tokens), 'such token')}).\n"
                "If the truth has a file of its own, pass it first, and then a file for each of two models."
            )

    def rows(self, roles: Sequence[Role], tags: Sequence[Coded], request: Request) -> Rows:
        outside = np.logical_and.reduce([column.codes == len(column.values or ()) - 1 for column in tags])
        kept = np.flatnonzero(~(self.marks & outside))
        starts = np.flatnonzero(self.opens[kept])
        lengths, firsts = np.diff(starts, append=len(kept)), kept[starts]
        truth, *predictions = (
            self._column(role, column.take(kept), kept, lengths)
            for role, column in zip(roles, tags, strict=True)
        )
        by = (
            [] if request.by is None else request.by if isinstance(request.by, list | tuple) else [request.by]
        )
        document = np.searchsorted(np.flatnonzero(self.marks), firsts, side="right")
        cluster = Column(document, "the document") if document[0] != document[-1] else None
        if request.cluster is not None:
            cluster = self._key(request.cluster, "cluster", firsts)
        groups = [self._key(name, "by", firsts) for name in by]
        units = with_keys(Units.of(len(starts)), cluster, groups, {}, itemize=request.itemize)
        return Rows(
            truth, tuple(predictions), (), units, self._source(roles, request, by, cluster is not None)
        )

    def _column(self, role: Role, tags: Coded, kept: Ints, lengths: Ints) -> Column:
        def text(first: int, end: int) -> str:
            assert self.words is not None
            file, words = self.words
            return " ".join(words[row] for row in self.own[file][kept[first:end]].tolist())

        name, dropped = f"column {role[1] + 1}", len(self.marks) - len(kept)
        known = None if self.words is None else text
        return Column(
            Tagged(name, tags, lengths, lambda token: self.place(role[0], kept[token]), known, dropped), name
        )

    def _key(self, name: Any, keyword: str, firsts: Ints) -> Column:
        """A sentence has the value that its first token has."""
        fields = self.files[0].column(_place(self.files[0], name, keyword))
        return Column(fields.take(self.own[0][firsts]).coded(), f"column {name}")

    def _source(self, roles: Sequence[Role], request: Request, by: Sequence[Any], clustered: bool) -> Source:
        truth, *predictions = (str(column + 1) for _, column in roles)
        names = [self.files[file].name for file, _ in roles[1:]]
        if len({file for file, _ in roles[1:]}) < len(names):
            names = [f"column {number}" for number in predictions]
        elif len(set(names)) < len(names):
            names = [f"{name} ({place + 1})" for place, name in enumerate(names)]
        columns = {"truth": (truth,), "prediction": tuple(dict.fromkeys(predictions))}
        if clustered:
            columns["cluster"] = ("-DOCSTART-" if request.cluster is None else str(request.cluster),)
        source = Source(
            ", ".join(file.name for file in self.files), columns, tuple(f"column {name}" for name in by)
        )
        return replace(source, models=request.models or (tuple(names) if len(names) > 1 else ()))


def _lines(file: ConllFile, marks: Bools, has_words: bool) -> Ints:
    """A file's line for each token. Bare tags have a line for every mark, or for none."""
    if not has_words and not file.marks.any() and len(file) != len(marks) - marks.sum():
        return np.arange(min(len(file), len(marks)))
    if np.array_equal(file.marks, marks):
        return np.arange(len(file))
    tokens, real = np.flatnonzero(~marks), np.flatnonzero(~file.marks)
    size = min(len(tokens), len(real))
    lines = np.full(len(marks) if size == len(tokens) else tokens[size], -1)
    lines[tokens[:size]] = real[:size]
    return lines


def _covers(lines: Ints, file: ConllFile, marks: Bools) -> bool:
    """Whether a file has a line for each token, and no token besides."""
    return len(lines) == len(marks) and bool(file.marks[lines.max() + 1 :].all())
