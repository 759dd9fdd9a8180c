"""Sentences of tags from lists, padded ids or logits, laid end to end; and the words that go with them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import flattened, is_frame, is_row, only_column, to_numpy
from fmeasure.arrays.encoding import encode_vector, flat_labels, plain_label
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Array, Ints
from fmeasure.inputs.cell_syntax import is_structured, parse_cell
from fmeasure.inputs.names import is_usual
from fmeasure.inputs.rows import Rows
from fmeasure.kernels.conversion import largest
from fmeasure.kernels.dense import greatest
from fmeasure.tables.lists import FlatLists
from fmeasure.tasks.cells import cells, where
from fmeasure.tasks.id2label import id_spellings
from fmeasure.tasks.missing import PADDING, unpadded


@dataclass(frozen=True, eq=False)
class Tagged:
    """The tags of all sentences end to end, and how many each sentence has.

    `place` says where a token stands in the source, and `text` gives the words from one token up to another,
    if they are known. `marks` counts a file's document marks, which conlleval counts as correct tokens.
    """

    name: str
    tags: Coded
    lengths: Ints
    place: Callable[[int], str]
    text: Callable[[int, int], str] | None = None
    marks: int = 0

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, kept: Ints) -> "Tagged":
        """Only some tokens, which still know their place and their words."""
        text = self.text
        return replace(
            self,
            tags=self.tags.take(kept),
            lengths=_lengths_with(kept, self.lengths),
            place=lambda token: self.place(int(kept[token])),
            text=None if text is None else lambda start, end: text(int(kept[start]), int(kept[end - 1]) + 1),
        )

    def fault(self, tokens: Ints, problem: str, fix: str, noun: str = "tag") -> InputError:
        """The error for some bad tokens. `problem` follows the first one's tag."""
        token = int(tokens[0])
        return InputError(
            f"{self.place(token)}: {self.name} holds {quoted(self.tags.label(token))}, {problem} "
            f"({counted(len(tokens), 'such ' + noun)}).\n{fix}"
        )


def read_tags(columns: Sequence[Column], id2label: Mapping[int, str] | None) -> list[Tagged]:
    """The truth and then each prediction, token for token, without the tokens that the truth pads."""
    if isinstance(columns[0].data, Tagged):
        return _from_file([column.data for column in columns], id2label)
    padded, items = _flat(columns[0])
    if _are_logits(items):
        raise InputError(
            f"{columns[0].name} holds several numbers for each token. Pass the true tags or their ids first, "
            "and logits second."
        )
    kept, lengths, items = _without_padding(columns[0], padded, items)
    found = [_tagged(columns[0], lengths, items, id2label)]
    for column in columns[1:]:
        own, items = _flat(column)
        if not np.array_equal(own, padded):
            _, real, items = _without_padding(column, own, items)
            if not np.array_equal(real, lengths):
                raise _unequal(columns[0], column, padded, own)
        elif kept is not None:
            items = items[kept] if isinstance(items, np.ndarray) else _coded(column, items).take(kept)
        found.append(_tagged(column, lengths, items, id2label))
    return found


def _from_file(columns: list[Tagged], id2label: Mapping[int, str] | None) -> list[Tagged]:
    """In a file of tags, the ids and the padding are text."""
    if id2label is None:
        return columns
    if str(PADDING) in (columns[0].tags.values or ()):
        kept = np.flatnonzero(columns[0].tags.among((str(PADDING),)) != 0)
        columns = [column.take(kept) for column in columns]
    return [replace(column, tags=_named(column.tags, id2label)) for column in columns]


def _named(tags: Coded, id2label: Mapping[int, str] | None) -> Coded:
    codes, values = tags.dense() if tags.values is None else (tags.codes, tags.values)
    known = id_spellings(id2label or {})
    return Coded(codes, [known.get(value, value) if type(value) in (int, str) else value for value in values])


def _flat(column: Column) -> tuple[Ints, Container]:
    """Each sentence's length, and all tokens end to end: a vector of tags or ids, or a matrix of logits."""
    data = only_column(column.data)
    if isinstance(data, FlatLists):
        return data.lengths, data.items
    if getattr(data, "ndim", 1) > 1 or is_frame(data):
        array = to_numpy(data)
        rows, width, *rest = array.shape
        return np.full(rows, width), array.reshape(rows * width, *rest)
    try:
        lengths, items = flat_labels(replace(column, data=data))
    except InputError:
        if str not in map(type, sentences := cells(column)):
            raise
        lengths, items = flattened(replace(column, data=_split(column, sentences)))
    if not isinstance(items, Coded) and len(items) and is_row(items[0]):
        try:
            items = to_numpy(cells(Column(items, column.name)))
        except ValueError:
            raise InputError(f"{column.name} holds lists of different lengths where tags belong.") from None
    return lengths, items


def _split(column: Column, sentences: Sequence[Container]) -> list[Container]:
    """Cut cells such as "B-PER I-PER O" at their spaces."""
    found = [cell.split() if isinstance(cell, str) else cell for cell in sentences]
    if all(len(tags) < 2 for tags, cell in zip(found, sentences, strict=True) if isinstance(cell, str)):
        example = next(cell for cell in sentences if isinstance(cell, str))
        raise InputError(
            f"{column.name} holds single tags such as {quoted(example)}, "
            "so its sentences are unknown.\nGive each row the list of tags of one sentence."
        ) from None
    return found


def _are_logits(items: Container) -> bool:
    return isinstance(items, np.ndarray) and items.ndim > 1


def _coded(column: Column, items: Container) -> Coded:
    try:
        return items if isinstance(items, Coded) else encode_vector(items)
    except (TypeError, NotImplementedError):
        # As text, a list or a mapping among the tags is refused like any other malformed tag.
        values = map(plain_label, cells(Column(items, column.name)))
        return encode_vector([value if isinstance(value, str | int) else repr(value) for value in values])


def _without_padding(column: Column, lengths: Ints, items: Container) -> tuple[Ints | None, Ints, Container]:
    """The tokens that are kept, if some are not; how many each sentence then has; and those tokens."""
    if _are_logits(items):
        return None, lengths, items
    coded = _coded(column, items)
    kept = unpadded(coded)
    return (None, lengths, coded) if kept is None else (kept, _lengths_with(kept, lengths), coded.take(kept))


def _lengths_with(kept: Ints, lengths: Ints) -> Ints:
    """How many of some tokens each sentence holds."""
    return np.diff(np.searchsorted(kept, np.cumsum(lengths)), prepend=0)


def _unequal(truth: Column, column: Column, expected: Ints, found: Ints) -> InputError:
    rows = np.flatnonzero(expected != found)
    row, place = where(column, rows, "sentence")
    return InputError(
        f"{place}: {truth.name} has {counted(expected[row], 'token')}, but {column.name} has {found[row]:,} "
        f"({counted(len(rows), 'such sentence')}).\nGive one tag for each token. If the model cut a sentence "
        'short, fill it up with "O".'
    )


def _tagged(column: Column, lengths: Ints, items: Container, id2label: Mapping[int, str] | None) -> Tagged:
    """Name each token's tag, whether it came as text, as an id or as logits."""

    def place(token: int) -> str:
        ends = np.cumsum(lengths)
        row = np.searchsorted(ends, [token], side="right")
        return f"{where(column, row, 'sentence')[1]}, token {token - (ends - lengths)[row[0]]}"

    if _are_logits(items):
        items = _largest(column.name, items, id2label, place)
    return Tagged(column.name, _named(_coded(column, items), id2label), lengths, place)


def _largest(
    name: str, logits: Array, id2label: Mapping[int, str] | None, place: Callable[[int], str]
) -> Ints:
    if logits.ndim > 2 or logits.dtype.kind not in "fiu" or not logits.shape[1]:
        raise InputError(
            f"{name} holds lists where tags belong. Give each token a tag, an id, or its logits."
        )
    if id2label is not None and logits.shape[1] != len(id2label):
        raise InputError(
            f"{name} has {counted(logits.shape[1], 'score')} for each token, but id2label names "
            f"{counted(len(id2label), 'tag')}.\nPass logits of shape (sentences, tokens, tags)."
        )
    if len(logits) and np.isnan(greatest(logits)):
        raise InputError(
            f"{place(int(np.isnan(logits).any(axis=1).argmax()))}: {name} holds NaN, so no tag is the "
            "likeliest.\nCheck the model's output."
        )
    return largest(logits)


def read_words(rows: Rows, chosen: Ints) -> list[list[str]] | None:
    """The words of some rows, if the table has a column "tokens" or "words"."""
    context = rows.other_cells(chosen)
    name = next((name for name in context if is_usual(name, "tokens")), None)
    return None if name is None else list(map(words_in, context[name]))


def words_in(cell: Container) -> list[str]:
    """The words of a list, of a list written as text, or of text that is parted by spaces."""
    if isinstance(cell, str):
        with suppress(InputError):
            cell = parse_cell(cell) if is_structured(cell) else cell
    return cell.split() if isinstance(cell, str) else list(map(str, cell)) if is_row(cell) else []
