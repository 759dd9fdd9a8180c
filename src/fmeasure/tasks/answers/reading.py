"""Gold and predicted answers as they come: in lists, tables, mappings by id, or SQuAD's records and files."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, joined
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.inputs.cell_syntax import json_object, parse_cell
from fmeasure.inputs.ids import refuse_repeated
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows
from fmeasure.tables.gather import as_files
from fmeasure.tasks.cells import cells, gather_documents, place_of

_WRITTEN_LISTS = ('["', "['", '[{"', "[{'", '{"text"', "{'text'", '{"answer_start"', "{'answer_start'")
"""How a table's cell starts if it holds answers in some structure. Any other text is one answer."""


def gather_answers(request: Request, settings: Settings) -> Rows:
    """A row for each question, whose cells hold the answers as they were given."""
    request, name = _from_squad_files(request) or (request, "")
    if request.data is None:
        outputs = tuple(_by_id(output, "prediction_text") for output in request.y_pred)
        request = replace(request, y_true=_by_id(request.y_true, "answers"), y_pred=outputs)
    rows = gather_documents(replace(request, verbatim="all"), settings)
    if request.data is None:
        return replace(rows, source=replace(rows.source, name=name))
    truth, *predictions = map(_with_lists_parsed, (rows.truth, *rows.predictions))
    return replace(rows, truth=truth, predictions=tuple(predictions))


def _by_id(records: Container, key: str) -> Container:
    """Records such as {"id": "q1", key: ...} as a mapping from their ids. Anything else is unchanged."""
    first = records[0] if isinstance(records, list | tuple) and records else None
    if not (isinstance(first, Mapping) and "id" in first and key in first):
        return records
    try:
        found = {record["id"]: record[key] for record in records}
    except (KeyError, TypeError):
        raise InputError(f'The first record has the keys "id" and {quoted(key)}. Give them to all.') from None
    if len(found) < len(records):
        refuse_repeated(Column([record["id"] for record in records], 'the key "id"'))
    return found


def _from_squad_files(request: Request) -> tuple[Request, str] | None:
    """The request for the contents of SQuAD's data set and of files of predictions, and the files' names."""
    files = as_files(request.data)
    if files is None or request.y_true is not None or request.y_pred or len(files.paths) < 2:
        return None
    paths = [os.fspath(path) for path in files.paths if isinstance(path, str | os.PathLike)]
    if len(paths) < len(files.paths) or not (paths[0].endswith(".json") and os.path.isfile(paths[0])):
        return None
    if b'"paragraphs"' not in Path(paths[0]).read_bytes():
        return None
    try:
        questions = [
            {"title": article.get("title"), "context": paragraph.get("context"), **question}
            for article in _json(paths[0], files.encoding)["data"]
            for paragraph in article["paragraphs"]
            for question in paragraph["qas"]
        ]
        truth = _by_id(questions, "answers") or {}
        columns = {
            name: {question["id"]: question[name] for question in questions} for name in ("title", "context")
        } | {"is_impossible": {id_: not answers for id_, answers in truth.items()}}
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            f'{paths[0]} is not laid out as SQuAD is: "data", "paragraphs", "qas", and then an "id" and '
            '"answers" for each question.'
        ) from None

    def column(keyword: str, name: Container) -> Container:
        if not (isinstance(name, str) and name in columns):
            raise InputError(f"With SQuAD's files, {option(keyword)} is one of {', '.join(columns)}.")
        return columns[name]

    named = {key: column(key, name) for key in ROW_KEYWORDS if (name := getattr(request, key)) is not None}
    by = {name: column("by", name) for name in request.by_names} or None
    outputs = tuple(_json(path, files.encoding) for path in paths[1:])
    models = request.models or model_names(paths[1:], [])
    in_memory = replace(request, data=None, y_true=truth, y_pred=outputs, models=models, by=by, **named)
    return in_memory, ", ".join(paths)


def _json(path: str, encoding: str | None) -> Container:
    try:
        return json.loads(Path(path).read_text(encoding or "utf-8-sig"), object_pairs_hook=json_object)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as one JSON document: {error}") from None


def _with_lists_parsed(column: Column) -> Column:
    """A table may hold a list of answers as text. An answer such as "[citation needed]" stays as it is."""

    def parsed(row: int, cell: Container) -> Container:
        if not (isinstance(cell, str) and cell.startswith(("[", "{"))):
            return cell
        written = cell == "[]" or "".join(cell[:40].split()).startswith(_WRITTEN_LISTS)
        try:
            value = parse_cell(cell)
        except InputError as error:
            if written:
                raise _fault(column, row, cell, f"which cannot be read: {error}") from None
            return cell
        if not written and isinstance(value, list) and len(value) > 1 and str not in map(type, value):
            raise _fault(column, row, cell, "which may be one answer or several")
        return value if written else cell

    return replace(column, data=[parsed(row, cell) for row, cell in enumerate(cells(column))])


def answer_texts(column: Column, *, several: bool) -> tuple[list[str], Ints]:
    """All answers end to end, and how many each question has. A question without any has one empty text."""
    given = cells(column)
    if set(map(type, given)) <= {str}:
        return list(given), np.ones(len(given), np.int64)
    lists: list[Container] = [cell.get("text") if type(cell) is dict else cell for cell in given]
    if not (set(map(type, lists)) == {list} and set(map(type, joined(lists))) <= {str}):
        lists = list(map(_texts, given))
    if None in lists:
        row = lists.index(None)
        raise _fault(column, row, given[row], "which is neither text nor a list of texts")
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    if not several and lengths.max() > 1:
        row = int((lengths > 1).argmax())
        raise _fault(column, row, given[row], "but a model gives one answer to a question")
    return joined(answers or [""] for answers in lists), np.maximum(lengths, 1)


def _texts(cell: Container) -> list[str] | None:
    """The answers in a text, a list, or a mapping with the key "text", as SQuAD has them."""
    cell = cell.get("text") if isinstance(cell, Mapping) else cell
    answers = [
        plain_label(answer.get("text") if isinstance(answer, Mapping) else answer)
        for answer in (cell if is_row(cell) else [cell])
    ]
    return list(map(str, answers)) if all(isinstance(a, str | int | float) for a in answers) else None


def _fault(column: Column, row: int, cell: Container, problem: str) -> InputError:
    return InputError(
        f"{place_of(column, row, 'question')}: {column.name} holds {quoted(cell)}, {problem}.\n"
        'Write gold answers as a list of texts, such as ["Paris", "1990"], a prediction as one text, and no '
        "answer as []."
    )
