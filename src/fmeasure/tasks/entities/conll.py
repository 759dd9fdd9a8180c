"""CoNLL files as a table with a row for each sentence: which columns hold what, and their cells."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.files.database import Database
from fmeasure.files.fields import numbers
from fmeasure.files.formats import SniffedFile, sniff
from fmeasure.files.paths import Files
from fmeasure.files.plain_text import Text
from fmeasure.inputs.ids import joint_ids, refuse_repeated
from fmeasure.inputs.model_names import model_names, model_sources
from fmeasure.inputs.per_row import first_at
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows, Source, is_key
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.file_source import read_files
from fmeasure.tables.label_types import type_keys
from fmeasure.tasks.entities.conll_corpus import Corpus, Place
from fmeasure.tasks.entities.conll_file import (
    MARK,
    ConllFile,
    column_for,
    column_names,
    has_sentence_lines,
    has_token_lines,
)
from fmeasure.tasks.entities.tags import Tagged

_LIST_IN_A_CELL = re.compile(r"""^[^#\n]*?\[(["']+(O["']|[BIELSUM][-_])|-?\d+, )""", re.M)


def read_tag_files(files: Files, request: Request, settings: Settings) -> Rows:
    """Read CoNLL files, or tables with a list of tags in each cell."""
    database = Database()
    if not _is_conll(sniff(database, files.paths[0], files.encoding), files, request):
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
    words = [Place(n, column_for(file.header, "token") or 0) for n, file in enumerate(opened)]
    corpus = Corpus.of(opened, dict(place for place in words if place not in (*truths, *predictions)))
    truth, *copies = map(corpus.tags, truths)
    for place, copy in zip(truths[1:], copies, strict=True):
        corpus.require_same(truths[0], truth, place, copy)
    tags = [truth, *map(corpus.tags, predictions)]
    return _rows(corpus, [truths[0], *predictions], tags, request, settings)


def _is_conll(file: SniffedFile, files: Files, request: Request) -> bool:
    """Whether a file has a line for each token. A table has one for each sentence."""
    if file.format != "text" or file.suffix == ".csv" or files.delimiter not in (None, " ", "\t"):
        return False
    if _LIST_IN_A_CELL.search(file.head[:10_000]):
        return False
    first, _, body = file.head.lstrip("\n").partition("\n")
    if files.header and (names := column_names(first)):
        return has_token_lines(names, body)
    return all(_is_number(name) for name in (request.y_true, *request.y_pred) if name is not None)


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
    file = 0 if _is_number(name) else next(having, 0)
    return Place(file, _named_column(files[file], name, keyword))


def _tag_columns(
    files: Sequence[ConllFile], request: Request, *, shared_truth: bool
) -> tuple[list[Place], list[Place]]:
    """The columns of the truth, which are several if each file repeats it, and those of the predictions."""
    shared = shared_truth or len(files) == 1
    names = request.y_pred or ((-2, -1) if request.needs == "models" and len(files) == 1 else (None,))
    if not request.y_pred and files[0].width < len(names):
        raise _too_narrow(files[0])
    sources = model_sources(range(0 if shared else 1, len(files)), names, "y_pred")
    predictions = [Place(n, _prediction_column(files[n], name)) for n, name in sources]
    truths = [
        Place(
            n, _truth_column(file, request.y_true, [place.column for place in predictions if place.file == n])
        )
        for n, file in enumerate(files if shared else files[:1])
    ]
    if set(truths) & set(predictions):
        raise InputError(f"{option('y_true')} and {option('y_pred')} are the same column. Name both.")
    return truths, predictions


def _is_number(name: object) -> bool:
    return re.fullmatch(r"-?[0-9]{1,9}", str(name)) is not None


def _named_column(file: ConllFile, name: object, keyword: str) -> int:
    """The column with some number or, under a header, some name."""
    if file.header is not None and not _is_number(name):
        return file.header.require(name, keyword)
    number = int(str(name)) if _is_number(name) else 0
    if not number or abs(number) > file.width:
        raise InputError(
            f"{option(keyword)} is {quoted(name)}, but {file.name} is a CoNLL file of "
            f"{counted(file.width, 'column')}.\nGive a column's number, from 1, or from -1 for the last."
        )
    return number - 1 if number > 0 else file.width + number


def _prediction_column(file: ConllFile, name: object) -> int:
    if name is not None:
        return _named_column(file, name, "y_pred")
    found = column_for(file.header, "y_pred")
    return file.width - 1 if found is None else found


def _truth_column(file: ConllFile, name: object, predictions: Sequence[int]) -> int:
    if name is not None:
        return _named_column(file, name, "y_true")
    if (found := column_for(file.header, "y_true")) is not None:
        return found
    before = min(predictions, default=file.width) - 1
    if before < 0:
        raise _too_narrow(file)
    if predictions and before:
        _refuse_rival_truth(file, before)
    return before


def _refuse_rival_truth(file: ConllFile, truth: int) -> None:
    """Refuse a presumed truth that often agrees with the column before it.

    In `word gold old new`, the column before the last is a model. In `word chunk gold pred` it is the truth,
    and chunk tags such as B-NP never equal its own.
    """
    tags = file.column(truth)
    entities = np.flatnonzero((tags.sizes > 1) & ~file.marks)
    agreeing = tags.take(entities).hashes() == file.column(truth - 1).take(entities).hashes()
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
