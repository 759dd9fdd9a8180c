"""CoNLL files side by side, as a table with a row for each sentence.

The files must hold the same sentences, though not all need mark the documents.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, SupportsIndex

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Ints
from fmeasure.files.database import Database
from fmeasure.files.fields import Text, numbers
from fmeasure.files.formats import sniff
from fmeasure.files.paths import Files
from fmeasure.inputs.ids import joint_ids, refuse_repeated
from fmeasure.inputs.model_names import model_names, model_sources
from fmeasure.inputs.packed_text import Fields
from fmeasure.inputs.per_row import first_at
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows, Source, is_key
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.file_source import read_files
from fmeasure.tables.label_types import type_keys
from fmeasure.tasks.entities.conll_file import MARK, ConllFile, has_sentence_lines, is_conll, is_number
from fmeasure.tasks.entities.tags import Tagged

_ENTITY = re.compile("[BIELSUM]([-_].+)?", re.I)


def read_tag_files(files: Files, request: Request, settings: Settings) -> Rows:
    """Read CoNLL files, or tables with a list of tags in each cell."""
    database = Database()
    if not is_conll(
        sniff(database, files.paths[0], files.encoding), files, (request.y_true, *request.y_pred)
    ):
        return read_files(database, files, request, "nested", settings)
    if request.y_score:
        raise InputError(f"A CoNLL file holds tags, not scores. Name their column with {option('y_pred')}.")
    texts = (Text.read(database, place, files.encoding) for place in files.paths)
    shared = files.shared_truth or len(files.paths) == 1
    opened = []
    for number, text in enumerate(texts):
        named = bool(request.y_pred) if number else request.y_true is not None
        whole = has_sentence_lines(text, may_be_columns=shared or named)
        opened.append(ConllFile(text, may_have_header=files.header, sentence_a_line=whole))
    truths, predictions = _tag_columns(opened, request, shared_truth=files.shared_truth)
    words = [Place(n, file.word_column()) for n, file in enumerate(opened)]
    corpus = Corpus.of(opened, dict(place for place in words if place not in (*truths, *predictions)))
    truth, *copies = map(corpus.tags, truths)
    for place, copy in zip(truths[1:], copies, strict=True):
        corpus.require_same(truths[0], truth, place, copy)
    tags = [truth, *map(corpus.tags, predictions)]
    return _rows(corpus, [truths[0], *predictions], tags, request, settings)


class Place(NamedTuple):
    """A file and a column of it, both counted from 0."""

    file: int
    column: int


@dataclass(frozen=True, eq=False)
class Corpus:
    """Files that line up, as one sequence of tokens and document marks.

    Attributes:
        rows: For each file, its row for each token or mark; -1 for a mark that the file leaves out.
        marks: Which entries of the sequence are document marks.
        opens: Which entries start a sentence.
        words: The index of the first file that has the words, and its column of them.
    """

    files: Sequence[ConllFile]
    rows: list[Ints]
    marks: Bools
    opens: Bools
    words: tuple[int, Fields] | None

    @classmethod
    def of(cls, files: Sequence[ConllFile], word_columns: Mapping[int, int]) -> "Corpus":
        """`word_columns` has the column of the words for each file that holds them."""
        marked = next((n for n, file in enumerate(files) if file.marks.any()), 0)
        marks = files[marked].marks
        beside_mark = marks | np.append(False, marks[:-1])
        words = {n: files[n].column(place) for n, place in word_columns.items()}
        rows = [_rows_in(file, marks, n in words) for n, file in enumerate(files)]
        opens = [
            file.opens[lines] | beside_mark[: len(lines)] for file, lines in zip(files, rows, strict=True)
        ]
        first = next(iter(words), marked)
        corpus = cls(files, rows, marks, opens[marked], (first, words[first]) if words else None)
        for n in range(len(files)):
            if n != first:
                corpus._require_aligned(first, n, opens, words)
        return corpus

    def _require_aligned(
        self, one: int, other: int, opens: Sequence[Bools], words: dict[int, Fields]
    ) -> None:
        """Refuse two files at their first difference in words, in sentence breaks or in length."""
        size = min(len(opens[one]), len(opens[other]))
        breaks = np.flatnonzero(opens[one][:size] != opens[other][:size])
        fix = "The files must hold the same sentences and tokens, in the same order."
        if other in words:
            tokens = np.flatnonzero(~self.marks[: breaks[0] if len(breaks) else size])
            ours, theirs = (words[n].take(self.rows[n][tokens]) for n in (one, other))
            if (differ := ours.hashes() != theirs.hashes()).any():
                row = int(differ.argmax())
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
        if not all(_covers(self.rows[n], self.files[n], self.marks) for n in (one, other)):
            raise InputError(
                f"{self.files[one].name} has {counted(sizes[0], 'token')}, but {self.files[other].name} has "
                f"{sizes[1]:,}.\n{fix}"
            )

    def place(self, file: int, token: SupportsIndex) -> str:
        """The file and line of a token, for a message."""
        return self.files[file].place(int(self.rows[file][int(token)]))

    def tags(self, place: Place) -> Coded:
        """A column's tags, with O as the last value. A mark has O, unless a model took it for an entity."""
        coded = self.files[place.file].column(place.column).coded()
        values = [*(coded.values or ()), "O"]
        codes = np.append(coded.codes, len(values) - 1)[self.rows[place.file]]
        marks = np.flatnonzero(self.marks)
        entity = np.array([bool(_ENTITY.fullmatch(str(value))) for value in values])
        codes[marks[~entity[codes[marks]]]] = len(values) - 1
        return Coded(codes, values)

    def require_same(self, one: Place, truth: Coded, other: Place, copy: Coded) -> None:
        """Refuse two files whose columns of true tags differ."""
        ours, theirs = np.split(Coded.concat([truth, copy]).codes, 2)
        if len(tokens := np.flatnonzero(ours != theirs)):
            token = int(tokens[0])
            raise InputError(
                f"The files disagree on the truth: {self.place(one.file, token)} has "
                f"{quoted(truth.label(token))}, but {self.place(other.file, token)} has "
                f"{quoted(copy.label(token))} ({counted(len(tokens), 'such token')}).\n"
                "If the truth has a file of its own, pass it first, and then a file for each of two models."
            )


def _rows_in(file: ConllFile, marks: Bools, has_words: bool) -> Ints:
    """A file's row for each token and mark. A file of tags alone has a row for every mark, or for none."""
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


@dataclass(frozen=True, eq=False)
class _Sentences:
    """A corpus cut into sentences. `tokens` are the entries of its sequence that are scored."""

    corpus: Corpus
    tokens: Ints

    @cached_property
    def starts(self) -> Ints:
        """Where in `tokens` each sentence starts."""
        return np.flatnonzero(self.corpus.opens[self.tokens])

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts, append=len(self.tokens))

    def tags(self, place: Place, tags: Coded) -> Column:
        """A column of the corpus's tags, with a row for each sentence."""
        corpus, tokens = self.corpus, self.tokens
        tagged = Tagged(
            corpus.files[place.file].title(place.column),
            tags.take(tokens),
            self.lengths,
            place=lambda token: corpus.place(place.file, tokens[token]),
            text=self.text if corpus.words else None,
            marks=len(corpus.marks) - len(tokens),
        )
        return Column(tagged, tagged.name)

    def text(self, first: int, end: int) -> str:
        """The words from one token up to another."""
        if self.corpus.words is None:
            return ""
        file, words = self.corpus.words
        return " ".join(words.take(self.corpus.rows[file][self.tokens[first:end]]).tolist())

    def documents(self) -> Column | None:
        """The number of each sentence's document, if there are two or more."""
        number = np.searchsorted(np.flatnonzero(self.corpus.marks), self.tokens[self.starts], side="right")
        return Column(number, "the document") if number[0] != number[-1] else None

    def keys(self, place: Place) -> Column:
        """Groups, clusters, strata or ids. A sentence has the value of its first token."""
        file, rows = self.corpus.files[place.file], self.corpus.rows[place.file][self._first_words]
        keys = type_keys(file.column(place.column).take(rows).coded())
        return Column(keys, file.title(place.column), locate=first_at(lambda row: file.place(rows[row])))

    def numbers(self, place: Place) -> Column:
        """Weights, counts or prices. They belong to whole sentences, so a sentence's tokens must agree."""
        file, own = self.corpus.files[place.file], self.corpus.rows[place.file]
        is_word = ~self.corpus.marks[self.tokens]
        rows, firsts = own[self.tokens[is_word]], own[self._first_words]
        cells = file.column(place.column)
        values, each = numbers(cells.take(rows)), numbers(cells.take(firsts))
        column = Column(values, file.title(place.column), locate=first_at(lambda row: file.place(rows[row])))
        for bad, problem, fix in (
            (np.isnan(values), "which is not a number", "Fix those rows."),
            (
                values != each.repeat(self.lengths)[is_word],
                "unlike the first token of its sentence",
                "A weight, count or price belongs to a whole sentence. Give its tokens the same value.",
            ),
        ):
            if bad.any():
                raise column.fault(bad, lambda row: f"holds {quoted(cells[rows[row]])}, {problem}", fix)  # noqa: B023
        return Column(each, column.name, locate=first_at(lambda row: file.place(firsts[row])))

    @cached_property
    def _first_words(self) -> Ints:
        """Each sentence's first token. A mark that a model took for an entity goes with the next one."""
        words = np.flatnonzero(~self.corpus.marks)
        return words.take(np.searchsorted(words, self.tokens[self.starts]), mode="clip")

    def context(self, rows: Ints, names: Collection[str] | None = None) -> dict[str, list[object]]:
        """The line of the last file in which each of some sentences starts, and its words."""
        starts, last = self.starts[rows], self.corpus.files[-1]
        found = {"line": last.lines(self.corpus.rows[-1][self.tokens[starts]]).tolist()}
        if self.corpus.words is not None:
            found["sentence"] = list(map(self.text, starts, starts + self.lengths[rows]))
        return found


def _rows(
    corpus: Corpus, places: Sequence[Place], tags: Sequence[Coded], request: Request, settings: Settings
) -> Rows:
    """`places` and `tags` are those of the truth, and then of each model."""
    outside = np.logical_and.reduce([column.codes == len(column.values or ()) - 1 for column in tags])
    sentences = _Sentences(corpus, np.flatnonzero(~(corpus.marks & outside)))
    truth, *predictions = map(sentences.tags, places, tags)
    files = corpus.files
    named: dict[str, Column] = {}
    used = {"truth": places[:1], "prediction": places[1:]}
    for keyword, name in request.per_row.items():
        place = _in_any_file(files, name, keyword)
        named[keyword] = sentences.keys(place) if is_key(keyword) else sentences.numbers(place)
        if keyword in ROW_KEYWORDS:
            used[ROW_KEYWORDS[keyword].role] = [place]
    ids = None
    if request.names_ids:
        id_names = request.ids if isinstance(request.ids, list | tuple) else [request.ids]
        used["id"] = [_in_any_file(files, name, "ids") for name in id_names]
        ids = joint_ids(list(map(sentences.keys, used["id"])))
        if not request.itemize:
            refuse_repeated(ids)
    columns = {role: tuple(dict.fromkeys(files[n].shown(at) for n, at in own)) for role, own in used.items()}
    if "cluster" not in named and (documents := sentences.documents()):
        named["cluster"], columns["cluster"] = documents, (MARK,)
    by = [sentences.keys(_in_any_file(files, name, "by")) for name in request.by_names]
    paths = [files[place.file].name for place in places[1:]] if len(files) > 1 else []
    names = [column.name for column in predictions]
    models = request.models or (model_names(paths, names) if len(names) > 1 else ())
    source = Source(", ".join(file.name for file in files), columns, tuple(c.name for c in by), models)
    roles = RoleColumns(len(sentences.starts), truth, predictions, (), by, named)
    rows = build_rows(roles, source, request, "nested", settings)
    return replace(rows, ids=ids, context=sentences.context)


def _in_any_file(files: Sequence[ConllFile], name: object, keyword: str) -> Place:
    """A name is that of a column in the first file that has it. A number counts in the first file."""
    having = (n for n, file in enumerate(files) if file.header and file.header.find(name) is not None)
    file = 0 if is_number(name) else next(having, 0)
    return Place(file, files[file].named_column(name, keyword))


def _tag_columns(
    files: Sequence[ConllFile], request: Request, *, shared_truth: bool
) -> tuple[list[Place], list[Place]]:
    """The columns of the truth, which are several if each file repeats it, and those of the predictions."""
    shared = shared_truth or len(files) == 1
    names = request.y_pred or ((-2, -1) if request.needs == "models" and len(files) == 1 else (None,))
    if not request.y_pred and files[0].width < len(names):
        raise files[0].too_narrow()
    sources = model_sources(range(0 if shared else 1, len(files)), names, "y_pred")
    predictions = [Place(n, files[n].prediction_column(name)) for n, name in sources]
    truths = [
        Place(n, file.truth_column(request.y_true, [own.column for own in predictions if own.file == n]))
        for n, file in enumerate(files if shared else files[:1])
    ]
    if set(truths) & set(predictions):
        raise InputError(f"{option('y_true')} and {option('y_pred')} are the same column. Name both.")
    return truths, predictions
