"""The names of a row's columns, and the words of a text.

A name is a field's path, alone for a number, or followed by a word or by a whole short string.
The parts are joined by control characters, so no text can pass for another field.
"""

import re
import unicodedata

from onebit.encoding.literals import LONGEST_LITERAL
from onebit.encoding.spelling import tidy
from onebit.errors import quote

Named = dict[str, float]

LIGHT = 0.7 + 2.0**-40
"""The value of a category that the encoder derives unasked, such as a date's weekday. Scaling leaves this
one value as it is: weighted by their rarity, such categories would drown the fields that a user gave."""

_WORDS_OF_A_CATEGORY = 4
INSIDE, WORD, _WHOLE = "\x1f", "\x1e", "\x1d"
# Chinese, Japanese and Thai have no spaces, so each of their characters is a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Indic vowel signs are not \w, but belong to their word. Symbols and emoji are words by themselves.
_TOKEN = re.compile(
    f"[{_UNSPACED}\u2600-\u27bf\U0001f300-\U0001faff]|(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
)
_ASCII_WORDS = bytes(ord(c.lower()) if re.match(r"\w", c, re.ASCII) else 32 for c in map(chr, range(256)))


def text_names(path: str, text: str, most_words: int = _WORDS_OF_A_CATEGORY) -> Named:
    """Its words, and a short string itself where they lose something: "A+" is not "a-"."""
    if text.isascii():
        words = text.encode().translate(_ASCII_WORDS).decode().split()
    else:
        words = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
    prefix = path + WORD
    named = {prefix + word: 1.0 for word in words}
    is_short = len(text) <= LONGEST_LITERAL and len(words) <= most_words
    if is_short and (whole := tidy(text)) and prefix + whole not in named:
        named[path + _WHOLE + whole] = 1.0
    return named


def split(name: str) -> tuple[str, str | None]:
    """A name's path, and its word or category if it has one."""
    path, marker, text = name.replace(_WHOLE, WORD, 1).partition(WORD)
    return path, text if marker else None


def is_number(name: str) -> bool:
    return WORD not in name and _WHOLE not in name


def dotted(path: str) -> str:
    """A path as a user would write it."""
    return path.replace(INSIDE, ".")


def shown(path: str) -> str:
    return quote(dotted(path))


def outermost(path: str) -> str:
    return path.partition(INSIDE)[0]
