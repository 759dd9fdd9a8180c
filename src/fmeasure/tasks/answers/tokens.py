"""From the text of answers to tokens, and how many tokens two answers share."""

import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fmeasure.arrays.containers import joined, ranges
from fmeasure.arrays.encoding import encode_chunks
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import add_at
from fmeasure.tasks.normalizers import NORMALIZERS

Tokenizer: TypeAlias = Callable[[str], Sequence[str]]

_PUNCTUATION = string.punctuation.encode()
_ARTICLES = re.compile(r"(?:a(?<!\wa)n?|t(?<!\wt)he)\b")
"""The words a, an and the. A pattern that starts with a letter is found sooner than one with \\b."""
_TEXTS_AT_ONCE = 256
"""Only so many texts have their tokens as Python objects at a time."""


def squad(text: str) -> str:
    """SQuAD's normal form: lower case, without ASCII punctuation and English articles.

    >>> squad("The U.S. Navy").split()
    ['us', 'navy']
    """
    bare = text.lower().encode(errors="surrogatepass").translate(None, _PUNCTUATION)
    return _ARTICLES.sub(" ", bare.decode(errors="surrogatepass"))


ANSWER_NORMALIZERS: dict[str, Callable[[str], str]] = {"squad": squad, "none": str, **NORMALIZERS}
TOKENIZERS: dict[str, Tokenizer] = {
    "words": str.split,
    "characters": lambda text: "".join(text.split()),
}


def tokenizer(given: str | Callable[[str], Iterable[object]]) -> Tokenizer:
    """A tokenizer by its name, or the user's own without the spaces it may keep, which would be free hits."""
    if isinstance(given, str):
        return TOKENIZERS[given]
    return lambda text: [token for token in map(str, given(text)) if token.strip()]


def _normal_forms(texts: Sequence[str], normalize: Callable[[str], str]) -> list[str]:
    forms = list(map(normalize, texts))
    for text, form in zip(texts, forms, strict=True) if set(map(type, forms)) != {str} else ():
        if not isinstance(form, str):
            raise InputError(f"normalize turned {quoted(text)} into {quoted(form)}. Return text.")
    return forms


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of some texts end to end, as numbers from 0, and how many each text has."""

    codes: Ints
    lengths: Ints

    @staticmethod
    def of(texts: Sequence[str], normalize: Callable[[str], str], tokenize: Tokenizer) -> "Tokens":
        lengths: list[int] = []

        def chunks() -> Iterator[list[str]]:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                forms = _normal_forms(texts[start : start + _TEXTS_AT_ONCE], normalize)
                lists = list(map(tokenize, forms))
                lengths.extend(map(len, lists))
                yield joined(lists)

        return Tokens(encode_chunks(chunks()).codes, np.array(lengths, np.int64))

    def _of_texts(self, texts: Ints) -> tuple[Ints, Ints]:
        """The tokens of some texts end to end, and for each the place of its text in `texts`."""
        lengths = self.lengths[texts]
        starts = (self.lengths.cumsum() - self.lengths)[texts]
        return self.codes[ranges(starts, lengths)], np.arange(len(texts)).repeat(lengths)

    def shared(self, one: Ints, other: Ints) -> Ints:
        """For each pair of texts, the size of the intersection of their bags of tokens."""
        size = int(self.codes.max(initial=0)) + 1
        (ours, our_times), (theirs, their_times) = (
            np.unique(pair * size + token, return_counts=True)
            for token, pair in map(self._of_texts, (one, other))
        )
        both, at_ours, at_theirs = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
        return add_at(both // size, np.minimum(our_times[at_ours], their_times[at_theirs]), len(one))

    def equal(self, one: Ints, other: Ints) -> Bools:
        """For each pair of texts, whether they have the same tokens in the same order."""
        same: Bools = self.lengths[one] == self.lengths[other]
        (ours, pair), (theirs, _) = self._of_texts(one[same]), self._of_texts(other[same])
        same[np.flatnonzero(same)[pair[ours != theirs]]] = False
        return same
