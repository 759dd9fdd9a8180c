"""The named ways to normalise text before it is compared, each more lenient than the last."""

import re
import unicodedata

_QUOTES = "\"'\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb"
_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))(?:\.(\d*?)0*)?")


def _strip(text: str) -> str:
    return " ".join(text.split())


def _casefold(text: str) -> str:
    return unicodedata.normalize("NFC", _strip(text).casefold())


def _loose(text: str) -> str:
    # Other marks stay: 1.5 is not 15, (5) is minus 5 in accounts, and C++ is not C.
    words = (word.lstrip(_QUOTES).rstrip(_QUOTES + ".,;:!?") for word in _casefold(text).split())
    found = " ".join(filter(None, words)) or _strip(text)
    number = _NUMBER.fullmatch(found)
    return found if number is None else ".".join(filter(None, number.groups()))


NORMALIZERS = {"strip": _strip, "casefold": _casefold, "loose": _loose}
