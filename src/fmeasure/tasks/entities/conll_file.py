"""One CoNLL file: its tokens, where its sentences and documents start, and which columns hold what.

The file has a token on each line, and an empty line after each sentence. It gains a header when it is saved
from a table.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.errors import InputError, counted, option, printable, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.files.fields import Lines, Text
from fmeasure.files.formats import SniffedFile
from fmeasure.files.paths import Files
from fmeasure.inputs.names import NAME_WORDS, Header
from fmeasure.inputs.packed_text import Fields

MAX_FIELD = 10_000
"""The most bytes in a token or tag."""

MARK = "-DOCSTART-"
"""The first field of a line that starts a document."""

_BOUNDARY = b"-X-"
"""conlleval takes a line that starts with this field for an empty one."""

_HEADER_WORDS = frozenset().union(*NAME_WORDS.values())
_TAGS_IN_A_CELL = re.compile(r"\t\"?(O|[BIELSUM][-_]\S+) (O|[BIELSUM][-_]\S+)")
_LIST_IN_A_CELL = re.compile(r"""^[^#\n]*?\[(["']+(O["']|[BIELSUM][-_])|-?\d+, )""", re.M)
_TAG = re.compile(r"[OBIELSUM]|[BIELSUM]-.+")
_PLAIN_TAG = re.compile("O|[BIELSUM][-_].+")
_FIRST_LINE = re.compile(rb"(?:[ \t]*\n)*(.*)")


class ConllFile:
    """A file's rows: its lines other than empty ones, comments and headers.

    Attributes:
        width: The number of columns, which is the commonest number of fields in a line.
        marks: Which rows are document marks.
        opens: Which rows start a sentence.
    """

    def __init__(self, text: Text, *, may_have_header: bool, sentence_a_line: bool = False) -> None:
        self.name, self._text = text.name, text
        self.header: Header | None = None
        if may_have_header:
            self.header, text = _without_header(text)
        every = Lines.of(text.data)
        filled = every.widths > 0
        if _BOUNDARY in text.data:
            filled[filled] = ~_are(_BOUNDARY.decode(), every.where(filled).field(0))
        lines, opens = every.where(filled), np.append(True, ~filled[:-1])[filled]
        if sentence_a_line:  # Each tag becomes a row.
            tags = len(every.fields.starts)
            opens = np.zeros(tags, bool)
            opens[lines.firsts] = True
            lines = Lines(every.fields, np.arange(tags), np.ones(tags, np.int64))
        first = lines.field(0)
        marks, hashed = _are(MARK, first), first.initials() == ord("#")
        usual = lines.widths[~(hashed | marks)]
        self.width = int(np.bincount(usual if len(usual) else lines.widths, minlength=1).argmax())
        comments = _comments(lines, hashed, opens | np.append(False, marks)[:-1], self.width)
        opens[1:] |= comments[:-1]
        self._lines = lines.where(~comments)
        self.opens: Bools = opens[~comments]
        self.marks: Bools = marks[~comments]
        if self.marks.all():
            raise InputError(f"There is nothing to score: {self.name} has no tokens.")
        if self.header is not None and len(self.header.columns) != self.width:
            raise InputError(
                f"The header of {self.name} names {counted(len(self.header.columns), 'column')}, but its "
                f"lines have {self.width}.\nGive each column a name, or remove that line."
            )
        self._odd = np.flatnonzero(self._lines.widths != self.width)
        self._odd_edges = np.array([self._split_at_tabs(row) for row in self._odd.tolist()], np.int64)

    def __len__(self) -> int:
        return len(self.marks)

    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""
        return self._text.place(self._start(row) - 1)

    def lines(self, rows: Ints) -> Ints:
        """The line numbers of some rows."""
        return self._text.lines(self._lines.fields.starts[self._lines.firsts[rows]] - 1)

    def shown(self, place: int) -> str:
        """A column's name, or its number if it has none."""
        return str(place + 1) if self.header is None else self.header.shown(place)

    def title(self, place: int) -> str:
        """How messages speak of a column."""
        return f"column {place + 1}" if self.header is None else printable(self.shown(place))

    def column(self, place: int) -> Fields:
        """Each row's field in a column, which is counted from 0."""
        found = self._lines.field_or_last(place)
        if len(self._odd):
            found.starts[self._odd], found.ends[self._odd] = self._odd_edges[:, place].T
        if (sizes := found.sizes).max() > MAX_FIELD:
            raise InputError(
                f"{self.place(int(sizes.argmax()))} has a field that is longer than the limit of "
                f"{MAX_FIELD:,} bytes. Is it a CoNLL file, with one token a line?"
            )
        return found

    def named_column(self, name: object, keyword: str) -> int:
        """The column with some number or, under a header, some name."""
        if self.header is not None and not is_number(name):
            return self.header.require(name, keyword)
        number = int(str(name)) if is_number(name) else 0
        if not number or abs(number) > self.width:
            raise InputError(
                f"{option(keyword)} is {quoted(name)}, but {self.name} is a CoNLL file of "
                f"{counted(self.width, 'column')}.\nGive a column's number, from 1, or from -1 for the last."
            )
        return number - 1 if number > 0 else self.width + number

    def word_column(self) -> int:
        """The first column whose name says that it holds the words, or else the first of all."""
        return next(iter(self._named_as("token")), 0)

    def tag_column(self, name: object, keyword: str) -> int | None:
        """The column that the user named, or else the only one whose name says "y_true" or "y_pred"."""
        if name is not None:
            return self.named_column(name, keyword)
        found = self._named_as(keyword) or (self.header.usual(keyword) if self.header else [])
        return found[0] if len(found) == 1 else None

    def prediction_column(self, name: object) -> int:
        """Without a name, the predictions come last."""
        return self.width - 1 if (found := self.tag_column(name, "y_pred")) is None else found

    def truth_column(self, name: object, predictions: Sequence[int]) -> int:
        """Without a name, the truth stands before the predictions.

        That is refused if it often agrees with the column before it. In `word gold old new`, the column
        before the last is a model. In `word chunk gold pred` it is the truth, which no chunk tag equals.
        """
        if (found := self.tag_column(name, "y_true")) is not None:
            return found
        truth = min(predictions, default=self.width) - 1
        if truth < 0:
            raise self.too_narrow()
        if predictions and truth:
            tags = self.column(truth)
            entities = np.flatnonzero((tags.sizes > 1) & ~self.marks)
            agreeing = tags.take(entities).hashes() == self.column(truth - 1).take(entities).hashes()
            if agreeing.sum() > len(entities) / 10:
                raise InputError(
                    f"{self.name} has tags of the same types in columns {truth} and {truth + 1}, so either "
                    f"may be the truth.\nGive its number with {option('y_true')}."
                )
        return truth

    def too_narrow(self) -> InputError:
        return InputError(
            f"{self.name} has {counted(self.width, 'column')} parted by spaces or tabs, and no column of "
            "true tags before its predictions.\nPass the truth first, as a file of its own, "
            f"or name the columns with {option('y_true')} and {option('y_pred')}."
        )

    def _named_as(self, role: str) -> list[int]:
        names = self.header.columns if self.header else ()
        return [place for place, name in enumerate(names) if _name_words(str(name)) & NAME_WORDS[role]]

    def _start(self, row: int) -> int:
        return int(self._lines.fields.starts[self._lines.firsts[row]])

    def _split_at_tabs(self, row: int) -> list[tuple[int, int]]:
        """The start and end of each field of a line whose token holds a space, or is one."""
        data = self._lines.fields.data
        start = data.rindex(b"\n", 0, self._start(row)) + 1
        if self.marks[row]:
            return [(start, start)] * self.width
        line = data[start : data.index(b"\n", start)]
        cells = line.rstrip().split(b"\t")
        if len(cells) != self.width:
            raise InputError(
                f"{self.place(row)} has {counted(len(line.split()), 'field')}, not {self.width}: "
                f"{quoted(line.decode())}.\nA CoNLL file has one token a line, the same columns in each, and "
                "an empty line after each sentence."
            )
        edges = []
        for cell in cells:
            end = start + len(cell.rstrip())
            edges.append((end - len(cell.strip()), end))
            start += len(cell) + 1
        return edges


def column_names(line: str) -> list[str] | None:
    r"""The names in a file's first line, or None if that is a token or a comment.

    >>> column_names("token\ttrue tag\tBERT"), column_names("word gold-medal O")
    (['token', 'true tag', 'BERT'], None)
    """
    names = [name.strip('" ') for name in (line.rstrip().split("\t") if "\t" in line else line.split())]
    if not names or line.startswith("#") or any(map(_TAG.fullmatch, names)):
        return None
    filled = list(filter(None, names))
    known = [name for name in filled if _name_words(name) & _HEADER_WORDS]
    # Types without a prefix may be such words too, but then the truth and the prediction are mostly alike.
    return names if len(set(filled)) == len(filled) and len(known) >= min(2, len(names)) else None


def has_sentence_lines(text: Text, *, may_be_columns: bool) -> bool:
    """Whether each line holds the tags of a whole sentence, and nothing else.

    Lines of one length could also be columns of tags without words. They are, if empty lines stand between
    them or if the caller expects several columns.
    """
    head = text.data[: text.data.find(b"\n", 1 << 16) % (len(text.data) + 1)].strip()
    # Bytes are split at ASCII spaces alone, as the reader does. A no-break space is a word.
    widths = {len(line.split()) for line in head.split(b"\n")}
    if max(widths) < 2 or not all(_PLAIN_TAG.fullmatch(word.decode()) for word in set(head.split())):
        return False
    return len(widths - {0}) > 1 or not (may_be_columns or 0 in widths)


def is_conll(file: SniffedFile, files: Files, named: Sequence[object]) -> bool:
    """Whether a file has a line for each token, where a table has one for each sentence.

    `named` holds the columns of tags that the user named. Under a header, text without an empty line is one
    sentence, but only if no column could hold the sentences' ids.
    """
    if file.format != "text" or file.suffix == ".csv" or files.delimiter not in (None, " ", "\t"):
        return False
    if _LIST_IN_A_CELL.search(file.head[:10_000]):
        return False
    first, _, body = file.head.lstrip("\n").partition("\n")
    if not (files.header and (names := column_names(first))):
        return all(is_number(name) for name in named if name is not None)
    if _TAGS_IN_A_CELL.search(body):
        return False
    if re.search(r"\n[ \t]*\n", body.strip()):
        return True
    return names[0].lower() in ("token", "word") and all(_name_words(name) & _HEADER_WORDS for name in names)


def is_number(name: object) -> bool:
    """Whether a column is given by its number."""
    return re.fullmatch(r"-?[0-9]{1,9}", str(name)) is not None


def _name_words(name: str) -> set[str]:
    return set(re.split("[ _.-]", name.lower()))


def _without_header(text: Text) -> tuple[Header | None, Text]:
    """The header, and the text with spaces in its stead, also where a later shard repeats it."""
    first = _FIRST_LINE.match(text.data)
    if first is None or (names := column_names(first[1].decode())) is None:
        return None, text
    data = (b"\n%b\n" % text.data).replace(b"\n%b\n" % first[1], b"\n%b\n" % (b" " * len(first[1])))
    return Header(text.name, tuple(names), from_file=False), replace(text, data=data[1:-1])


def _are(word: str, first: Fields) -> Bools:
    found: Bools = (first.sizes == len(word)) & (first.initials() == ord(word[0]))
    found[found] = [own.upper() == word for own in first.take(found).tolist()]
    return found


def _comments(lines: Lines, hashed: Bools, opens: Bools, width: int) -> Bools:
    """Comments stand before a sentence. Tokens such as # and #tag may too, but they have a tag."""
    comments = np.zeros(len(hashed), bool)
    if not hashed.any():
        return comments
    last = lines.field_or_last(lines.widths)
    tags = set(last.take(~hashed & (last.sizes <= MAX_FIELD)).coded().values or ())
    for row in np.flatnonzero(hashed).tolist():
        if opens[row] or comments[row - 1]:
            (first, *others), end = lines.line(row), last[row]
            bare, extra = not first.strip("#"), lines.widths[row] - width
            tagged = extra == 0 and any(map(_PLAIN_TAG.fullmatch, others))
            if tagged or _TAG.fullmatch(end) or end in tags:
                comments[row] = bare and extra > 0
            else:
                comments[row] = bare or extra != 0
    return comments
