"""Telling Vowpal Wabbit's text format from a table separated by bars."""

import re

from onebit.errors import InputError

_LINES = 20
# No header, and before the first bar only numbers, or `shared`, and perhaps the example's name.
_EXAMPLE = re.compile(rb"\s*+(?:(?:shared|[-+.0-9][-+.0-9eE:,]*+)\s++)*+(?:(?<=\s)[^\s|]++|'[^\s|]*+)?\|")
# Several features after a bar, or one with its value.
_FEATURES = re.compile(rb"\|(?:[^\s|]*+[ \t]++[^\s|]++[ \t]++[^\s|]|[^\s|]++ ++[^\s|]|[^|]*[^\s|]:[-+.0-9])")
# A label that only a bandit's log has. The seconds of a time of day have two digits.
_BANDIT = re.compile(
    rb"\s*+(?:(?:ccb|slates) (?:shared|action|slot)\b[^|]*+|(?:ca )?(?:[^\s|:,;\"]++ ++)*+"
    rb"[^\s|:,;\"]++:[-+.0-9eE]++:[-+]?[0-9]?(?:\.[0-9]*+)?(?:[eE]-[0-9]++)?(?:\s[^|]*+)?)\|"
)


class VowpalWabbitText(InputError):
    """The file is no table, though it may be a log."""


def not_a_table(name: str) -> VowpalWabbitText:
    return VowpalWabbitText(
        f"{name} is in Vowpal Wabbit's text format. If it is a log of --cb or --cb_adf, give it to "
        "'onebit evaluate' or 'onebit train'. Convert labelled data to libsvm, CSV or JSON Lines. "
        "If it is a table separated by bars, give it a header line."
    )


def is_vowpal_wabbit(head: bytes) -> bool:
    lines = [line.rstrip() for line in head[: 2**16].splitlines()[:_LINES] if line.strip()]
    if lines and b"|" in lines[0] and any(_BANDIT.match(line[:1000]) for line in lines):
        return True
    examples = [line[:1000] for line in lines if not line.endswith(b"|")]
    return all(map(_EXAMPLE.match, examples)) and any(map(_FEATURES.search, examples))
