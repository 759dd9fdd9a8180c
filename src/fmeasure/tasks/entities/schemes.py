"""Tag schemes: what a tag says, which entities a row of tags holds, and which of them a scheme allows."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fmeasure.core.errors import listed, option
from fmeasure.core.types import Bools, Ints, Label
from fmeasure.tasks.entities.tags import Tagged
from fmeasure.tasks.missing import PADDING

SCHEMES = {
    "IOB1": "IB",
    "IOB2": "BI",
    "IOE1": "IE",
    "IOE2": "IE",
    "IOBES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
    "IO": "I",
}
"""The prefixes of each scheme."""

ALIASES = {"BIO": "IOB2", "BIOES": "IOBES", "BIOUL": "BILOU"}

GRAMMARS = ("IOB2", "IOBES", "IOB1", "IOE2", "IOE1")
"""The schemes that differ in more than their letters, the commonest first."""

UNTYPED = "entity"
"""The class of tags without a type, such as B and I."""

_OPENS, _CLOSES = 1, 2
_ROLES = {
    "I": 0,
    "M": 0,
    "B": _OPENS,
    "E": _CLOSES,
    "L": _CLOSES,
    "S": _OPENS | _CLOSES,
    "U": _OPENS | _CLOSES,
}
_TAG = re.compile(r"([BIELSUMbielsum])(?:(?:-|(?<=[A-Z])_)\s*(\S.*))?")
_MARKED = re.compile(r"([BIELM])[\W_](.+)|(.+)[\W_]([BIELM])", re.I)
"""A type with a marker of its place in an entity, however that is spelled: B_PER, B.PER or PER-B."""


def _allows(scheme: str, first: str, last: str, follows: bool, precedes: bool) -> bool:
    """Whether an entity may have this first and last prefix, given whether it touches one of its type."""
    match scheme:
        case "IOB1":
            return (first == "I" or (first == "B" and follows)) and last in "BI"
        case "IOB2":
            return first == "B" and last in "BI"
        case "IOE1":
            return first in "IE" and (last == "I" or (last == "E" and precedes))
        case "IOE2":
            return first in "IE" and last == "E"
        case "IO":
            return True
    return first + last in ("BE", "SS")


_SHAPES = list(product("IBES", "IBES", (False, True), (False, True)))
_INVALID = {scheme: np.array([not _allows(scheme, *shape) for shape in _SHAPES]) for scheme in SCHEMES}


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column of tags, and what each distinct tag says: its role in an entity, and its type (None for O)."""

    tagged: Tagged
    roles: Ints
    types: list[Label]

    def without(self, removed: Bools) -> "Parsed":
        """Read some of the distinct tags as O."""
        types = [None if gone else name for name, gone in zip(self.types, removed, strict=True)]
        return Parsed(self.tagged, self.roles * ~removed, types)

    def meanings(self, keys: Ints) -> Ints:
        """A number for each token: 0 for O, and else its role in two bits under its type's key plus one."""
        table = (keys + 1) << 2 | self.roles
        return table.astype(np.min_scalar_type(table.max(initial=0))).take(self.tagged.tags.codes)


def parse_tags(tagged: Tagged, scheme: str | None) -> Parsed:
    """Read each distinct tag once. A malformed one is refused only if some token has it."""
    values, codes = tagged.tags.values or (), tagged.tags.codes
    if scheme == "IO":
        _refuse_markers_as_types(tagged)
    parsed = [_parse(value, scheme) for value in values]
    if None in parsed and len(bad := _tokens([tag is None for tag in parsed], codes)):
        raise tagged.fault(bad, *_why(tagged.tags.label(int(bad[0])), scheme))
    roles, types = zip(*(tag or (0, None) for tag in parsed), strict=True) if parsed else ((), ())
    if "" in types and any(types):
        bare, typed = _tokens([t == "" for t in types], codes), _tokens(list(map(bool, types)), codes)
        if len(bare) and len(typed):
            raise tagged.fault(
                bare, "which has no type, though other tags do", "Give every tag its type, as in I-PER."
            )
    return Parsed(tagged, np.array(roles, np.int64), [UNTYPED if name == "" else name for name in types])


def _tokens(chosen: Sequence[bool], codes: Ints) -> Ints:
    return np.flatnonzero(np.array(chosen)[codes])


def _refuse_markers_as_types(tagged: Tagged) -> None:
    """Under IO, B_PER and I_PER would be two types, and so would cut every longer entity in two."""
    marked = list(map(_marker, tagged.tags.values or ()))
    continued = {name for marker, name in marked if marker not in ("", "B")}
    begins = [marker == "B" and name in continued for marker, name in marked]
    if any(begins) and len(bad := _tokens(begins, tagged.tags.codes)):
        fix = f"Leave out {option('scheme')}, and spell the tags like B-PER and I-PER."
        raise tagged.fault(bad, "which marks where an entity begins, but IO has no such tags", fix)


def _marker(value: Label) -> tuple[str, str]:
    """The marker and the type of a tag that `_MARKED` fits, or else two empty texts."""
    found = _MARKED.fullmatch(str(value).strip())
    return ((found[1] or found[4]).upper(), found[2] or found[3]) if found else ("", "")


def is_tag(value: Label, scheme: str | None) -> bool:
    """Whether a value is O, or a tag that a scheme can read."""
    return _parse(value, scheme) is not None


def _parse(value: Label, scheme: str | None) -> tuple[int, str | None] | None:
    """A tag's role and type, or None if it is malformed. Under IO, B_CELL is a type without a prefix."""
    if not isinstance(value, str):
        return None
    tag = unicodedata.normalize("NFC", value.strip())
    if tag in ("O", "o"):
        return 0, None
    found = _TAG.fullmatch(tag)
    if found and (scheme is None or found[1].upper() in SCHEMES[scheme]):
        return _ROLES[found[1].upper()], found[2] or ""
    return (0, tag) if scheme == "IO" and tag not in ("", "0") and not re.match("[BIELSUMO]-", tag) else None


def _why(value: Label, scheme: str | None) -> tuple[str, str]:
    if value is None or value == "":
        return "which is no tag", 'Give each token a tag, and "O" to those outside entities.'
    if value == PADDING:
        return "where the truth has a tag", f"Predict a tag for each token whose true id is not {PADDING}."
    if type(value) is int:
        return "an id without a tag", "Name every id, as in task=Entities(id2label=model.config.id2label)."
    if not isinstance(value, str):
        return "which is no tag or id", "Pass tags, ids, or logits of shape (sentences, tokens, tags)."
    if value.strip() == "0":
        return "which is a digit", "Tag the tokens outside entities with the letter O, and others like B-PER."
    if scheme is not None and _TAG.fullmatch(value.strip()):
        return f"but {scheme} has only the prefixes {listed(SCHEMES[scheme])}", f"Check {option('scheme')}."
    if _marker(value)[0] in ("B", "I"):
        return "whose marker is not spelled as a prefix", "Spell the tags like B-PER and I-PER."
    return (
        "which is not a tag with a scheme prefix",
        f"Tags look like O, B-PER and I-PER. For types without prefixes, pass {option('scheme', 'IO')}.",
    )


@dataclass(frozen=True, eq=False)
class Mentions:
    """Entities in order: the sentence of each, and its first and last token among all tokens.

    `shape` indexes `_SHAPES`: the entity's first and last prefix, and whether it touches an entity of its own
    type before and after. That is all that any scheme needs to tell whether it is valid.
    """

    sentence: Ints
    first: Ints
    last: Ints
    shape: Ints

    def invalid(self, scheme: str) -> Bools:
        return _INVALID[scheme].take(self.shape)

    def take(self, chosen: Bools) -> "Mentions":
        return Mentions(self.sentence[chosen], self.first[chosen], self.last[chosen], self.shape[chosen])


def decode(tokens: Ints, sentence: Ints) -> Mentions:
    """The entities that conlleval reads in some `Parsed.meanings`, given the sentence of each token.

    A token continues the one before if both have the same type, that one does not close an entity, and this
    one does not open one.
    """
    (inside,) = (tokens != 0).nonzero()
    tags, sentence = tokens.take(inside), sentence.take(inside)
    # Entry i is about the gap before the token inside[i].
    touching, cut = np.zeros(len(inside) + 1, bool), np.ones(len(inside) + 1, bool)
    touching[1:-1] = (
        (inside[1:] - inside[:-1] == 1) & (sentence[1:] == sentence[:-1]) & ((tags[1:] ^ tags[:-1]) < 4)
    )
    cut[1:-1] = ~touching[1:-1] | (tags[:-1] & _CLOSES | tags[1:] & _OPENS).astype(bool)
    (gaps,) = cut.nonzero()
    first, last, touches = gaps[:-1], gaps[1:] - 1, touching[gaps].view(np.uint8)
    shape = (tags[first] & 3) << 4 | (tags[last] & 3) << 2 | touches[:-1] << 1 | touches[1:]
    return Mentions(sentence[first], inside[first], inside[last], shape.astype(np.intp))
