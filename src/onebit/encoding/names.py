"""The names of a row's columns, and the words of a text.

A name is a field's path, alone for a number, or followed by a word or by a whole short string.
The parts are joined by control characters, so no text can pass for another field.
"""

import re
import unicodedata
from functools import lru_cache

from onebit.encoding.literals import LONGEST_LITERAL
from onebit.encoding.spelling import tidy
from onebit.errors import quote

Named = dict[str, float]

LIGHT = 0.7 + 2.0**-40
"""The value of a category that the encoder derives unasked, such as a date's weekday. Scaling leaves this
one value as it is: weighted by their rarity, such categories would drown the fields that a user gave."""
GRAM = 0.5 + 2.0**-40
"""The value of a character n-gram. Scaling keeps it as a factor, so that a word's few weigh as it does."""

_WORDS_OF_A_CATEGORY = 4
INSIDE, WORD, _WHOLE = "\x1f", "\x1e", "\x1d"
# Chinese, Japanese and Thai have no spaces, so each of their characters is a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Indic vowel signs are not \w, but belong to their word. Symbols and emoji are words by themselves.
_TOKEN = re.compile(
    f"[{_UNSPACED}\u2600-\u27bf\U0001f300-\U0001faff]|(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
)
_ASCII_WORDS = bytes(ord(c.lower()) if re.match(r"\w", c, re.ASCII) else 32 for c in map(chr, range(256)))
SHARED = "\x1c"
"""The path of n-grams and of the embedding. They belong to no field, so a description matches any."""
_GRAM_PREFIX = SHARED + WORD
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_RUN = re.compile(
    f"[{_IDEOGRAPHS}]+|(?:[^\\W_{_IDEOGRAPHS}]|[\u0900-\u0963\u0970-\u0eff\u1000-\u109f\u1780-\u17d3])+"
)
_THREE_WORDS = re.compile(rf"\S\s++\S++\s++\S|[{_UNSPACED}]{{3}}")
_PROSE_FIELD = re.compile(
    r"(?i:(?:^|[\W_])(?:text|message|msg|body|subject|title|query|question|prompt|comment|utterance|sentence"
    r"|description|content|summary))$"
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_REMEMBERED = 32


def is_prose(path: str, text: str) -> bool:
    """Whether a string is free text rather than a category: by its field's name, or its three words."""
    return bool(_is_prose_field(path) or _THREE_WORDS.search(text))


@lru_cache(maxsize=2**10)
def _is_prose_field(path: str) -> bool:
    return _PROSE_FIELD.search(path) is not None


def gram_names(text: str) -> Named:
    """Its words' character n-grams, which survive typos and inflection. Codes such as "a17" have none."""
    named: Named = {}
    for word in gram_words(text):
        named |= grams_of_word(word)
    return named


def gram_words(text: str, words: list[str] | None = None) -> list[str]:
    """The runs of letters and digits that n-grams come from. Its `words_of`, if given, may be the same."""
    if not text.isascii():
        return _RUN.findall(unicodedata.normalize("NFKC", text).casefold())
    return words if words is not None and "_" not in text else words_of(text.replace("_", " "))


def grams_of_word(word: str) -> Named:
    """Which must not be changed."""
    return _remembered_grams(word) if len(word) <= _LONGEST_REMEMBERED else _grams(word)


def _grams(word: str) -> Named:
    """Three letters at a time, with its ends marked. In Chinese and Japanese, one and two characters."""
    if word.isdigit() or (word.isascii() and not word.isalpha()):
        return {}
    marked, sizes = (word, (1, 2)) if "\u3040" <= word[0] <= "\u9fff" else (f"<{word}>", (3,))
    return {_GRAM_PREFIX + marked[i : i + n]: GRAM for n in sizes for i in range(len(marked) - n + 1)}


_remembered_grams = lru_cache(maxsize=2**14)(_grams)


def is_gram(name: str) -> bool:
    return name.startswith(_GRAM_PREFIX)


def spaced(name: str) -> str:
    """A name as words.

    >>> spaced("card_arrival"), spaced("ATMCardSwallowed"), spaced("top-up.limits")
    ('card arrival', 'ATM Card Swallowed', 'top up limits')
    """
    return " ".join(re.split(r"[\s_./:-]+", _CAMEL_CASE.sub(" ", name))).strip()


def text_names(path: str, text: str, most_words: int = _WORDS_OF_A_CATEGORY) -> Named:
    """Its words, and a short string itself where they lose something: "A+" is not "a-"."""
    named = word_names(path, words := words_of(text))
    if is_short(text, words, most_words) and (whole := tidy(text)) and path + WORD + whole not in named:
        named[path + _WHOLE + whole] = 1.0
    return named


def words_of(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def word_names(path: str, words: list[str]) -> Named:
    prefix = path + WORD
    return {prefix + word: 1.0 for word in words}


def is_short(text: str, words: list[str], most_words: int = _WORDS_OF_A_CATEGORY) -> bool:
    """Whether a string may be a category as a whole."""
    return len(words) <= most_words and len(text) <= LONGEST_LITERAL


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
