"""The formats of two tools, fastText and brat, each copied to one that is read already."""

import json
import os
import re
from collections.abc import Sequence

from fmeasure.core.errors import InputError, quoted
from fmeasure.files.database import Database
from fmeasure.files.delimited import Delimited
from fmeasure.files.formats import local_file
from fmeasure.files.json_records import JsonRecords
from fmeasure.files.paths import shown
from fmeasure.files.plain_text import lines, open_text, require_text
from fmeasure.files.shard import Expectation

_FASTTEXT_START = re.compile(r"\s*__label__[^\s,;|]+(\s|$)")
_AFTER_LABEL = re.compile(r"[ \t](?![ \t]*__label__)[^\n_]*+(?:_(?!_label__)[^\n_]*+)*+")
"""A probability or the text of an example: all from a label up to the next one, or to the end of its line."""
_NO_LABEL = re.compile(r"\n(?![ \t]*__label__)[^\n_]++(?:_(?!_label__)[^\n_]*+)*+")
_BRAT_SPAN = re.compile(r"T[^\t]*\t(\S+) (\d{1,18}) (\d{1,18})(\t|$)")


def is_fasttext(head: str, expected: Expectation) -> bool:
    """Whether lines start with fastText's labels, and the user has not taken them for several columns."""
    return _FASTTEXT_START.match(head) is not None and set(expected.names) <= {"1"}


def fasttext_labels(database: Database, local: str, name: str) -> Delimited:
    """One column without a header, which has the label or the list of labels in each line."""
    with open_text(local) as stream:
        text = stream.read()
    require_text(text, name, 1)
    text = _NO_LABEL.sub("\n", _AFTER_LABEL.sub("", text))
    if re.search("[^\n]__label__", text):
        labels = (re.findall(r"__label__(?:(?!__label__)\S)+", line) for line in text.rstrip().split("\n"))
        text = "\n".join(map(repr, labels))
    with database.new_text_file() as copy:
        copy.write(text)
    return Delimited(database, copy.name, name, "\x1f", header=False)


def brat_files(paths: Sequence[str]) -> list[str]:
    """The annotation files, if some files are those of brat. The texts and settings beside them are left."""
    found = [path for path in paths if path.lower().endswith(".ann")]
    return found if all(path.lower().endswith((".ann", ".txt", ".conf")) for path in paths) else []


class BratDocuments(JsonRecords):
    """A row for each .ann file, with its name as the id and its text-bound annotations as the spans."""

    def __init__(self, database: Database, paths: Sequence[str], name: str, encoding: str | None) -> None:
        self._paths = paths
        folder = name if os.path.isdir(name) else os.path.commonpath([os.path.dirname(p) for p in paths])
        with database.new_text_file() as copy:
            for path in paths:
                row = {"spans": _spans(local_file(database, path, encoding), shown(path))}
                # Two lone files are the same document, whatever they are called.
                document = "1" if path == name else os.path.splitext(os.path.relpath(path, folder or "."))[0]
                print(json.dumps({"id": document} | row), file=copy)
        super().__init__(database, copy.name, shown(name), Expectation(), one_a_line=True)

    def place(self, row: int) -> str:
        return shown(self._paths[row])


def _spans(local: str, name: str) -> list[tuple[int, int, str]]:
    """Lines that do not start with T hold relations, events, attributes and notes."""
    spans = []
    for number, line in enumerate(lines(local, name), 1):
        if found := _BRAT_SPAN.match(line):
            spans.append((int(found[2]), int(found[3]), found[1]))
        elif line.strip() and not re.match(r"([REAMN#]\d*|\*)\t", line):
            raise InputError(
                f"{name}, line {number} is not a brat span with one start and one end: "
                f"{quoted(line.strip())}.\nWrite each fragment of a discontinuous span as a span of its own, "
                "with tabs around its type and offsets."
            )
    return spans
