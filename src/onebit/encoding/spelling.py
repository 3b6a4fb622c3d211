"""Patterns for numbers and missing values, and the normalisation of names."""

import re
import unicodedata
from collections.abc import Collection

LABEL_NAMES = ("label", "class", "target")

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
# A leading zero marks a name, such as a postcode, rather than an amount.
CODE = r"0[0-9]+"
# Its point may mark thousands, as it does wherever commas mark decimals.
GROUPED = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"

# These never name a category.
_MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"})
# These may name one, but among numbers they can only mean that there is none. In lower case.
MISSING_AMONG_NUMBERS = frozenset(
    {marker.lower() for marker in _MISSING}
    | {"none", "nil", "missing", "n.a.", "-", "--", ".", "\u2013", "\u2014"}
)


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def fold(name: str) -> str:
    """The same key for names that differ only in case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def missing_markers(values: Collection[str]) -> set[str]:
    """Those of a column's distinct values that stand for no value."""
    markers = {marker for marker in _MISSING if marker in values}
    # Beside EU or APAC, NA is North America or Namibia.
    others = (value for value in values if value not in markers)
    if len(values) > len(markers) and all(re.fullmatch("[A-Z]{2,5}", value) for value in others):
        markers.discard("NA")
    return markers
