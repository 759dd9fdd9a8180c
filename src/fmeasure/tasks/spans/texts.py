"""Documents that come with their text: tags on tokens as spans of characters, and spans in their context."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, joined, objects
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Ints
from fmeasure.inputs.names import is_usual, loose
from fmeasure.inputs.rows import Rows
from fmeasure.tasks.cells import cells, place_of
from fmeasure.tasks.entities.tags import words_in
from fmeasure.tasks.entities.task import Entities

RECORD = '{"text": "Ann left", "tokens": ["Ann", "left"], "tags": ["B-PER", "O"]}'
"""How messages show a document of tags."""

_ANNOTATION_KEYS = ("spans", "entities", "ents", "ner_tags", "tags", "labels", "label")
_CONTEXT = 20
"""How many characters are shown on each side of a span."""


@dataclass(frozen=True, eq=False)
class Documents:
    """A column with a list of spans in each row, and the text of each document if any came with one."""

    spans: Column
    texts: Sequence[str | None] | None = None
    tagged: bool = False


def are_tags(annotation: Container) -> bool:
    """Whether what a document holds is a tag for each token, rather than spans."""
    if isinstance(annotation, str):
        return bool(annotation)
    return is_row(annotation) and isinstance(next(iter(annotation), None), str | int | np.integer)


def with_table_text(rows: Rows) -> Rows:
    """Make each true document a record with the text and the tokens that stand beside it in its table."""
    documents = cells(rows.truth)
    beside = rows.other_cells(np.arange(len(documents)))
    names = [name for name in beside if _is_text(name) or _is_tokens(name)]
    if not names:
        return rows
    records = [
        cell if isinstance(cell, Mapping) or not (is_row(cell) or isinstance(cell, str))
        else {"spans": cell, **{name: beside[name][row] for name in names}}
        for row, cell in enumerate(documents)
    ]  # fmt: skip
    return replace(rows, truth=replace(rows.truth, data=records))


def read_documents(column: Column, tags: Entities, settings: Settings) -> Documents:
    """Take apart the documents that are records, and turn their tags into spans, as `tags` reads them."""
    documents = cells(column)
    if not any(issubclass(kind, Mapping) for kind in set(map(type, documents))):
        return Documents(replace(column, data=documents))

    def fault(row: int, problem: str, fix: str) -> InputError:
        return InputError(f"{place_of(column, row, 'document')}: {column.name} {problem}.\n{fix}")

    spans, texts, tagged = list(documents), list[str | None](), dict[int, Ints]()
    for row, record in enumerate(documents):
        text = _entry(record, _is_text)
        texts.append(text if isinstance(text, str) else None)
        if not isinstance(record, Mapping):
            continue
        keys = [
            key for key in _ANNOTATION_KEYS if is_row(record.get(key)) or isinstance(record.get(key), str)
        ]
        if len(keys) != 1:
            fix = f'Give each document a list of spans, or a record with "spans" or tags, as in {RECORD}.'
            found = f"both {quoted(keys[0])} and {quoted(keys[1])}" if keys else "neither spans nor tags"
            raise fault(row, f"holds {quoted(record, 100)}, which has {found}", fix)
        spans[row] = record[keys[0]] if len(record[keys[0]]) else []
        if are_tags(spans[row]):
            tokens = words_in(_entry(record, _is_tokens))
            spans[row] = spans[row].split() if isinstance(spans[row], str) else spans[row]
            try:
                tagged[row] = _token_offsets(tokens, len(spans[row]), texts[row])
            except InputError as error:
                raise fault(row, *error.args[0].split("\n", 1)) from None
    if tagged:
        sentences: list[Container] = [spans[row] if row in tagged else [] for row in range(len(spans))]
        found_spans = _entities(replace(column, data=sentences), tagged, tags, settings)
        spans = [found_spans[row] if row in tagged else own for row, own in enumerate(spans)]
    return Documents(replace(column, data=spans), texts, bool(tagged))


def _is_text(name: object) -> bool:
    return loose(name) == "text"


def _is_tokens(name: object) -> bool:
    return is_usual(name, "tokens")


def _entry(record: Container, wanted: Callable[[object], bool]) -> Container:
    keys = record if isinstance(record, Mapping) else ()
    return next((record[key] for key in keys if wanted(key)), None)


def _token_offsets(tokens: Sequence[str], tags: int, text: str | None) -> Ints:
    """Return the start and the end of each token. Only white space may stand between them in the text.

    Searching further ahead would find a token that was rewritten, such as a quote, in some later place.
    """
    if text is None or not tokens:
        raise InputError(
            f"holds tags without their {'text' if tokens else 'tokens'}\nTo place tags among characters, "
            f"give the tokens and the text that the model read, as in {RECORD}, or as columns of those names."
        )
    if len(tokens) != tags:
        raise InputError(
            f"has {counted(len(tokens), 'token')} and {counted(tags, 'tag')}\nGive one tag for each token."
        )
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or (start > end and not text[end:start].isspace()):
            rest = quoted(text[end:].lstrip(), 30)
            raise InputError(
                f"has the token {quoted(token)} where its text goes on with {rest}\n"
                "Give the tokens as they stand in the text, with nothing but white space left out."
            )
        end = start + len(token)
        offsets.append((start, end))
    return np.array(offsets, np.int64)


def _entities(
    column: Column, offsets: Mapping[int, Ints], tags: Entities, settings: Settings
) -> list[list[Container]]:
    """Return each document's entities as spans from the start of one token to the end of another."""
    (found,) = tags.items([column], settings, itemize=False)
    tokens = np.concatenate(list(offsets.values()))
    if found.facts["tokens"][1].sum() != len(tokens):
        raise InputError(f"{column.name} holds the padding id -100. Give the words, and one tag for each.")
    first, after = found.identity
    spans: list[list[Container]] = [[] for _ in column.data]
    fields = tokens[first, 0].tolist(), tokens[after - 1, 1].tolist(), found.label.tolist()
    for row, span in zip(found.unit.tolist(), zip(*fields, strict=True), strict=True):
        spans[row].append(span)
    return spans


def in_context(texts: Sequence[str | None], document: Ints, start: Ints, end: Ints) -> dict[str, Array]:
    """Return the text of each span, and the same in brackets among the words around it."""
    spans = zip(map(texts.__getitem__, document.tolist()), start.tolist(), end.tolist(), strict=True)
    shown = joined(starmap(_shown, spans))
    return {"text": objects(shown[0::2]), "context": objects(shown[1::2])}


def _shown(text: str | None, start: int, end: int) -> tuple[str | None, str | None]:
    if text is None:
        return None, None
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    # A word that was cut in two is left out.
    before = before.split(" ", 1)[-1] if start > _CONTEXT else before
    after = after.rsplit(" ", 1)[0] if end + _CONTEXT < len(text) else after
    return text[start:end], " ".join(f"{before}[{text[start:end]}]{after}".split())
