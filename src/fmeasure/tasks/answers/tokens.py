"""From the text of answers to tokens, and how many tokens two answers share."""

import re
import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fmeasure.arrays.containers import joined
from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import add_at
from fmeasure.tasks.normalizers import NORMALIZERS

_PUNCTUATION = string.punctuation.encode()
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def squad(text: str) -> str:
    """SQuAD's normal form: lower case, without ASCII punctuation and English articles.

    >>> squad("The U.S. Navy").split()
    ['us', 'navy']
    """
    bare = text.lower().encode(errors="surrogatepass").translate(None, _PUNCTUATION)
    return _ARTICLES.sub(" ", bare.decode(errors="surrogatepass"))


ANSWER_NORMALIZERS: dict[str, Callable[[str], str]] = {"squad": squad, "none": str, **NORMALIZERS}
TOKENIZERS: dict[str, Callable[[str], Iterable[object]]] = {
    "words": str.split,
    "characters": lambda text: "".join(text.split()),
}


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of some texts end to end, as numbers from 0, and how many each text has."""

    codes: Ints
    lengths: Ints

    @staticmethod
    def of(
        texts: Sequence[str], normalize: Callable[[str], object], tokenize: Callable[[str], Iterable[object]]
    ) -> "Tokens":
        normal = list(map(normalize, texts))
        for text, form in zip(texts, normal, strict=True) if set(map(type, normal)) - {str} else ():
            if not isinstance(form, str):
                raise InputError(f"normalize turned {quoted(text)} into {quoted(form)}. Return text.")
        forms = list(map(str, normal))
        if tokenize is str.split:  # A list kept for each text would double the time, in garbage collection.
            tokens, lengths = " ".join(forms).split(), map(len, map(str.split, forms))
        else:  # A tokenizer may keep the spaces, which would be free hits.
            lists = [[str(token) for token in tokenize(form) if str(token).strip()] for form in forms]
            tokens, lengths = joined(lists), map(len, lists)
        return Tokens(encode_vector(tokens).codes, np.fromiter(lengths, np.int64, len(forms)))

    def _of_texts(self, texts: Ints) -> tuple[Ints, Ints]:
        """The tokens of some texts end to end, and for each the place of its text in `texts`."""
        lengths = self.lengths[texts]
        offset = ((self.lengths.cumsum() - self.lengths)[texts] - (lengths.cumsum() - lengths)).repeat(
            lengths
        )
        return self.codes[offset + np.arange(len(offset))], np.arange(len(texts)).repeat(lengths)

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
