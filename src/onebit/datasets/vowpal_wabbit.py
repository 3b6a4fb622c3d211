"""Telling Vowpal Wabbit's text format from a table separated by bars."""

import re

_LINES = 20
# No header, and before the first bar only numbers, or `shared`, and perhaps the example's name.
_EXAMPLE = re.compile(rb"\s*+(?:(?:shared|[-+.0-9][-+.0-9eE:,]*+)\s++)*+(?:(?<=\s)[^\s|]++|'[^\s|]*+)?\|")
# Several features after a bar, or one with its value.
_FEATURES = re.compile(rb"\|(?:[^\s|]*+[ \t]++[^\s|]++[ \t]++[^\s|]|[^\s|]++ ++[^\s|]|[^|]*[^\s|]:[-+.0-9])")


def is_vowpal_wabbit(head: bytes) -> bool:
    lines = [line.rstrip() for line in head[: 2**16].splitlines()[:_LINES] if line.strip()]
    examples = [line[:1000] for line in lines if not line.endswith(b"|")]
    return all(map(_EXAMPLE.match, examples)) and any(map(_FEATURES.search, examples))
