"""`normalize="find"`: the classes that an answer in free text names, and does not deny."""

import re
from collections.abc import Iterable

from fmeasure.core.types import Label

_LETTER = r"[^\W\u3040-\u30ff\u3400-\u9fff]"
"""A character that continues a word. Chinese and Japanese are written without spaces, so theirs do not."""
_WORD_START = rf"(?<!{_LETTER})(?<!{_LETTER}[-'\u2019])(?!(?<=[-.])\d)(?!(?<=\d,)\d)"
_WORD_END = rf"(?!{_LETTER}|[+#]|-{_LETTER}|(?<=\d)[.,]\d)"
"""So "non-toxic" does not name "toxic", nor "C++" the class C, nor "-1" or "1.5" the class 1."""

_NEGATION = (
    r"(?:\b(?:not(?! only\b| just\b)|no(?! doubt\b)|non|never|neither|nor|cannot|isnt|hardly|unlikely"
    r"|without(?! (?:a )?doubt\b)|rather than|instead of)|n['\u2019]t)\b"
)
_NEGATED = re.compile(_NEGATION, re.IGNORECASE)
_DENIED = re.compile(rf"{_NEGATION}(?:\W+(?:an?|the|any|be|really|actually))*\W*$", re.IGNORECASE)
_DENIED_AFTERWARDS = re.compile(r"[\s*\"']*[:?=][\s*\"']*(?:no|false)\b(?! \w)", re.IGNORECASE)
_CLAUSE_END = re.compile(
    r"[.,;:!?\n\u2013\u2014]| - |\b(?:but|because|since|so|which|therefore|hence|thus)\b", re.IGNORECASE
)

_GOES_ON = r" (?!(?:is|was|seems|or|and|but|because|since|as|it|this|that|the|there|they|i|not)\b)[a-z]"
_PLAIN_WORD = re.compile(rf"(?:[Nn]o|I|(?:^|(?<=[.!?:] )|(?<=\n))A){_GOES_ON}|I['\u2019][a-z]")
"""Names that are common words too, where they are used as such: "no idea", "A hard one", "I think"."""


class Mentions:
    """Finds the names of some classes as whole words.

    The longest name wins where they overlap, so "not spam" does not also name "spam". A name of one letter
    must have its own case, or else every "a" would name the class A.

    >>> Mentions(["bug", "feature"]).affirmed("It is not a bug, but a feature.")
    {'feature'}
    """

    def __init__(self, classes: Iterable[Label]) -> None:
        self._classes = sorted(dict.fromkeys(classes), key=lambda label: -len(str(label)))
        groups = []
        for name in map(str, self._classes):
            words = r"[\s_-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)", name)))
            groups.append(f"((?-i:{words}))" if len(name) == 1 else f"({words})")
        self._pattern = re.compile(f"{_WORD_START}(?:{'|'.join(groups)}){_WORD_END}", re.IGNORECASE)

    def affirmed(self, answer: str) -> set[Label]:
        """The classes that an answer names, less those that it denies, as in "not a bug" or "bug: no".

        If a negation stands further ahead in the clause, as in "I don't think it is a bug", it may or may not
        apply to the class. Such an answer affirms nothing.
        """
        found = [one for one in self._pattern.finditer(answer) if not _is_plain_word(one)]
        named: set[Label] = set()
        denied: set[Label] = set()
        clause, end = "", 0
        for one, following in zip(found, [*(later.start() for later in found[1:]), None], strict=False):
            # Names are left out of the clause, since a class such as "not spam" denies no other.
            clause = _CLAUSE_END.split(f"{clause} {answer[end : one.start()]}")[-1]
            label, end = self._classes[(one.lastindex or 1) - 1], one.end()
            if _DENIED.search(clause) or _DENIED_AFTERWARDS.match(answer[end:following]):
                denied.add(label)
            elif _NEGATED.search(clause):
                return set()
            else:
                named.add(label)
            clause += "name"
        return set() if named & denied else named


def _is_plain_word(found: re.Match[str]) -> bool:
    return len(found[0]) <= 2 and _PLAIN_WORD.match(found.string, found.start()) is not None
