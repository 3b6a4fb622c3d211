"""The format version that starts every line of onebit's own log."""

import re

FORMAT = 4
START = b'{"onebit":'
"""How every line that onebit writes begins."""

_STAMP = re.compile(rb'(?:\A|\n)\s*\{(?:[^\n]*,)?\s*"onebit"\s*:\s*\d+\s*[,}]')
_STAMP_WITHIN = 2**16


def is_own(head: bytes) -> bool:
    return _STAMP.search(head, 0, _STAMP_WITHIN) is not None
