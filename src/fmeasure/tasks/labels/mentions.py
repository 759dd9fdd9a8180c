"""`normalize="find"`: the classes that an answer in free text names, and does not deny.

A name that stands alone in its clause is read in any language. Among other words, it is read only if the
answer is in a language whose negations are listed here: English or Chinese. Any other such answer is
`foreign`, because one of its words could mean "not".
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fmeasure.core.types import Label


def _any_of(words: str) -> str:
    """A pattern for any of some whole words. An underscore stands for the space within a phrase."""
    return rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b"


_HAN = r"\u3400-\u9fff"
_LETTER = rf"[^\W\u3040-\u30ff{_HAN}]"
"""A character that continues a word. Chinese and Japanese are written without spaces, so theirs do not."""
_WORD_START = rf"(?<!{_LETTER})(?<!{_LETTER}[-'\u2019])(?!(?<=[-.])\d)(?!(?<=\d,)\d)"
_WORD_END = rf"(?!{_LETTER}|[+#]|-{_LETTER}|(?<=\d)[.,]\d)"
"""So "non-toxic" does not name "toxic", nor "C++" the class C, nor "-1" or "1.5" the class 1."""

_GOES_ON = r" (?!(?:is|was|seems|or|and|but|because|since|as|it|this|that|the|there|they|i|not)\b)[a-z]"
_PLAIN_WORD = re.compile(rf"(?:[Nn]o|I|(?:^|(?<=[.!?:)] )|(?<=\n))A){_GOES_ON}|I['\u2019][a-z]")
"""Names that are common words too, where they are used as such: "no idea", "A hard one", "I think"."""

_CLAUSE_END = re.compile(
    r"(?<!\d)\.|\.(?!\d)|[,;:!?\n\u2013\u2014\u3002\uff0c\uff1a\uff1b\uff01\uff1f]| - |"
    r"(?<!anything )(?<!everything )\bbut\b|" + _any_of("because since so which therefore hence thus"),
    re.IGNORECASE,
)

_SMALL_SHARE = r"(?<![\d.])[1-4]?\d(?:\.\d+)? ?%(?=\W*$)"
_NEGATION = r"(?:n['\u2019]t\b|!=|\u2260|{}|{})".format(
    _SMALL_SHARE,
    _any_of(
        """not(?!_only\\b|_just\\b) no(?!_doubt\\b) without(?!_(?:a_)?doubt\\b) (?<!no_)(?<!a_)(?<!out_)doubt
        non never neither nor none nothing(?!_but\\b) nowhere cannot isnt arent wasnt aint dont doesnt wouldnt
        hardly barely scarcely unlikely doubtful unlike except opposite contrary lacks? lacking absence devoid
        rather_than instead_of other_than less_than far_from free_(?:of|from) short_of anything_but
        everything_but rules?_out ruled_out fails?_to_be mistaken_for wrong_to incorrect_to false_that
        if whether unless rarely seldom partially partly (?:almost|nearly)(?=\\W*$)"""
    ),
)
_NEGATED = re.compile(_NEGATION, re.IGNORECASE)
_DENIED = re.compile(rf"{_NEGATION}(?:\W+(?:an?|the|any|be|being|really|actually))*\W*$", re.IGNORECASE)
_LEFT_HANGING = re.compile(
    r"(?:(?<!or )\b(?:not|never)(?: really| exactly)?|ruled out|excluded)(?::|\.\.\.| -)\W*$|~~\W*$",
    re.IGNORECASE,
)
"""A denial that reaches across a stop, as in "not really... positive", or a name that is struck out."""
_ASIDE = re.compile(r"((?<!or )\b(?:not|never|cannot)|n['\u2019]t), [^.,;!?\n]{1,40},", re.IGNORECASE)
"""A remark that parts a negation from the rest of its clause: "I would not, in fairness, call it spam"."""
_RETRACTED = re.compile(
    r"\W*(?:(?:actually|wait|on second thoughts?)\W+not?\W*$|no\W+wait\b|just kidding|scratch that)",
    re.IGNORECASE,
)
_SEEMING = re.compile(_any_of("like resembles? may might could"), re.IGNORECASE)
_CONCESSION = re.compile(_any_of("although though while despite"), re.IGNORECASE)
_CONTRAST = re.compile(r"[^.!?\n]*?" + _any_of("but however yet"), re.IGNORECASE)
"""A likeness is taken back by a concession before it or a contrast after it: "like spam, but it is fine"."""
_DENIED_AFTERWARDS = re.compile(
    r"""[\s*"')]* (?: [:?=] [\s*"']* (?:no|false|0\.[0-4]\d*|0(?![.,]\d))\b (?!\ \w)   # bug: no
      | [:?=] [\s*"']* (?:\w+ly\ )? (?:not|never|nope|none|hardly|unlikely|absent) \W*$   # bug: surely not
      | (?:it\ )? (?:is|was|seems|does|would|can) (?:\ \w+ly)?
        (?: (?:n['\u2019]t|\ ?not) (?:\ be)? (?:\W*$ | \ (?:it|correct|right|likely|apply|fit|present|the)\b)
          | (?:\ be)? \ (?:wrong|incorrect|unlikely|absent|ruled\ out|excluded)\b ))   # A is not correct""",
    re.IGNORECASE | re.VERBOSE,
)
_OPEN_QUESTION = re.compile(r"[^.!\n]*\?\W*(?!yes\b)\b\w|[^.,;:!\n]*[?\uff1f]\W*$", re.IGNORECASE)
_MARKUP = re.compile(r"</?\|?\w+\|?>|\\(?:boxed|text\w*)\b|\([^()]{0,20}\b[Cc]onfidence\b[^()]{0,20}\)")
"""Tags, a model's special tokens, LaTeX and a remark on confidence, which say nothing of the class."""

_OTHER_NEGATION = re.compile(
    r"[\u4e0d\u6ca1\u6c92\u672a\u5426]|\u975e(?!\u5e38)|[\u65e0\u7121](?!\u7591)|"  # Chinese
    r"\u7f3a[\u4e4f\u5c11]|[\u96be\u96e3]\u4ee5|[\u5417\u55ce]|"  # "Lacks", "hardly", and a question.
    + _any_of(
        """nicht kein(?:e[mnrs]?)? nein niet geen nee allesbehalve verre_van pas aucune? n[aã]o nem
        ning[uú]na? nunca nessuna? ikke inte ingen ei nie nije nen[ií] nu de[gğ]il bukan tidak nahin?"""
    ),
    re.IGNORECASE,
)
"""Negations that may stand on either side of a name, also in an answer that passes for English."""

_ENGLISH = re.compile(
    r"\b[a-z]{3,}ly\b|\w['\u2019](?:s|d|m|ll|re|ve)\b|"
    + _any_of(
        """the this that these those it its they their there you your our is been seems? looks? sounds? feels?
        appears? have does would should could might think say said guess believe choose about with from and
        because very quite rather somewhat much only maybe perhaps overall answer choice category classified
        right clear leaning obvious strong doubt issue related detected fits applies matches"""
    ),
    re.IGNORECASE,
)
"""One of these words shows that an answer is in English."""
_HARMLESS = re.compile(
    _any_of(
        """an? i my as be go has must may or pick like just more most best sure yes true pure final correct
        label class option result output verdict prediction classification sentiment tone topic intent rating
        score stars? review message text email problem request report question news content article comment"""
    ),
    re.IGNORECASE,
)
"""Other languages have these words too, so they show nothing of the words around them."""
_WORD = re.compile(r"[^\W\d_]+")
_CHINESE = re.compile(f"[{_HAN}]")
_OTHER_SCRIPT = re.compile(rf"[^\W\x00-\u024f{_HAN}]")
_LEAD_IN = " *:=\uff1a"
_CARRIED = 200
"""So many characters around a name can bear on it, since a model may repeat itself at length."""
_NAME = "0"
"""Stands for a name within its clause. It is no word, since a class such as "not spam" denies no other."""


class Reading(NamedTuple):
    """The classes that an answer affirms, each with the words that lead up to its name, and the name."""

    affirmed: Mapping[Label, str]
    foreign: bool = False


class Mentions:
    """Finds the names of some classes as whole words.

    The longest name wins where they overlap, so "not spam" does not also name "spam". A name of one letter
    must have its own case, or else every "a" would name the class A.

    >>> Mentions(["bug", "feature"]).read("It is not a bug, but it could be a feature.").affirmed
    {'feature': 'be a feature'}
    """

    def __init__(self, classes: Iterable[Label]) -> None:
        self._classes = sorted(dict.fromkeys(classes), key=lambda label: -len(str(label)))
        groups = []
        for name in map(str, self._classes):
            words = r"[\s_-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)", name)))
            groups.append(f"((?-i:{words}))" if len(name) == 1 else f"({words})")
        self._pattern = re.compile(f"{_WORD_START}(?:{'|'.join(groups)}){_WORD_END}", re.IGNORECASE)

    def read(self, answer: str) -> Reading:
        """Find the classes that an answer names, less those that it denies, as in "not a bug" or "bug: no".

        Where a negation may or may not apply to a name, as in "I don't think it is a bug", or where the name
        is only asked about, the answer affirms nothing.
        """
        found = [one for one in self._pattern.finditer(answer) if not _is_plain_word(one)]
        starts, ends = [one.start() for one in found], [one.end() for one in found]
        gaps = zip([0, *ends], [*starts, None], strict=True)
        between = [_ASIDE.sub(r"\1", _MARKUP.sub(" ", answer[start:end])) for start, end in gaps]
        affirmed: dict[Label, str] = {}
        denied: set[Label] = set()
        ahead, foreign, english = "", False, any(map(_ENGLISH.search, between))
        for one, before, after in zip(found, between, between[1:], strict=False):
            label = self._classes[(one.lastindex or 1) - 1]
            ahead = _CLAUSE_END.split(f"{ahead} {before}")[-1]
            # What follows a colon may answer the name, as in "Spam: nein". What follows "B)" is that option.
            lettered = len(one[0]) == 1 and after.startswith(")")
            clause = ahead if lettered else f"{ahead} {_CLAUSE_END.split(after.lstrip(_LEAD_IN))[0]}"
            # "No it is not" only says no twice.
            afterwards = _DENIED_AFTERWARDS.match(after) and not _NEGATED.fullmatch(one[0])
            if afterwards or _DENIED.search(ahead) or _LEFT_HANGING.search(before[-_CARRIED:]):
                denied.add(label)
            elif _is_in_doubt(ahead, clause, after[:_CARRIED]):
                return Reading({})
            else:
                affirmed.setdefault(label, " ".join([*_last_words(ahead), one[0]]).lower())
                foreign |= _is_foreign(clause, english=english)
            ahead = ahead[-_CARRIED:] + _NAME
        return Reading(affirmed if denied.isdisjoint(affirmed) else {}, foreign)


def _is_in_doubt(ahead: str, clause: str, after: str) -> bool:
    """Whether a name may be negated, is only asked about, or is taken back."""
    negated = _NEGATED.search(ahead) or _OTHER_NEGATION.search(clause)
    taken_back = _SEEMING.search(ahead) and (_CONCESSION.search(ahead) or _CONTRAST.match(after))
    return bool(negated or taken_back or _RETRACTED.match(after) or _OPEN_QUESTION.match(after))


def _last_words(clause: str) -> list[str]:
    """The last two words. Of text without spaces, such as Chinese, the last few characters."""
    return [word[-4:] if _CHINESE.match(word) else word for word in _WORD.findall(clause)[-2:]]


def _is_plain_word(found: re.Match[str]) -> bool:
    return len(found[0]) <= 2 and _PLAIN_WORD.match(found.string, found.start()) is not None


def _is_foreign(clause: str, *, english: bool) -> bool:
    """Whether the words beside a name are in a language whose negations are not known."""
    if not _WORD.search(_HARMLESS.sub("", clause)):
        return False
    return bool(_OTHER_SCRIPT.search(clause)) or not (_CHINESE.search(clause) or english)
