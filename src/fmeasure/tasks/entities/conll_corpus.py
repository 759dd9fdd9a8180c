"""CoNLL files side by side: they must hold the same sentences, though not all need mark the documents."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, SupportsIndex

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.inputs.packed_text import Fields
from fmeasure.tasks.entities.conll_file import ConllFile

_ENTITY = re.compile("[BIELSUM]([-_].+)?", re.I)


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
        rows = [_rows(file, marks, n in words) for n, file in enumerate(files)]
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


def _rows(file: ConllFile, marks: Bools, has_words: bool) -> Ints:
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
