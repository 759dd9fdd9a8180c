"""The line of column names that a CoNLL file gains when it is saved from a table."""

import re
from collections.abc import Sequence

from fmeasure.inputs.names import Header

TAG = re.compile(r"[OBIELSUM]|[BIELSUM]-.+")

_WORDS = {
    "token": {"token", "tokens", "word", "words", "form", "text"},
    "y_true": {"gold", "true", "truth", "actual", "reference"},
    "y_pred": {"pred", "preds", "predicted", "prediction", "predictions"},
    "either": {"tag", "tags", "label", "labels", "ner"},
}
_KNOWN = set().union(*_WORDS.values())
_TAGS_IN_A_CELL = re.compile(r"\t\"?(O|[BIELSUM]-\S+) (O|[BIELSUM]-\S+)")


def column_names(line: str) -> list[str] | None:
    r"""The names in a file's first line, or None if that is a token or a comment.

    >>> column_names("token\ttrue tag\tBERT"), column_names("word gold-medal O")
    (['token', 'true tag', 'BERT'], None)
    """
    names = [name.strip('" ') for name in (line.rstrip().split("\t") if "\t" in line else line.split())]
    if not names or line.startswith("#") or any(map(TAG.fullmatch, names)):
        return None
    filled = list(filter(None, names))
    known = [name for name in filled if _words(name) & _KNOWN]
    # Types without a prefix may be such words too, but then the truth and the prediction are mostly alike.
    return names if len(set(filled)) == len(filled) and len(known) >= min(2, len(names)) else None


def has_token_lines(names: Sequence[str], body: str) -> bool:
    """Whether the text under a header has a line for each token, and an empty one after each sentence.

    Without an empty line it is one sentence, but only if no column could hold the sentences' ids.
    """
    if _TAGS_IN_A_CELL.search(body):
        return False
    if re.search(r"\n[ \t]*\n", body.strip()):
        return True
    return names[0].lower() in ("token", "word") and all(_words(name) & _KNOWN for name in names)


def column_for(header: Header | None, role: str) -> int | None:
    """The one column whose name says that it holds the "token", "y_true" or "y_pred"."""
    if header is None:
        return None
    found = [place for place, name in enumerate(header.columns) if _words(str(name)) & _WORDS[role]]
    if role == "token":
        return found[0] if found else None
    found = found or header.usual(role)
    return found[0] if len(found) == 1 else None


def _words(name: str) -> set[str]:
    return set(re.split("[ _.-]", name.lower()))
