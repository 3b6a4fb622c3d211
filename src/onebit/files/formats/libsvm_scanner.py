"""The compiled pass over libsvm text. The text must end in a line feed: that is its only bounds check."""

import numpy as np
from numpy.typing import NDArray

from onebit.engine.compiler import entry, kernel
from onebit.limits import MAX_FEATURES

Bytes = NDArray[np.uint8]

_TAB, _LINE_FEED, _SPACE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _COLON = b"\t\n #+-.09:"
_UPPER_E, _LOWER_E, _Q, _I, _D = b"Eeqid"

# An integer below 2^53 and a power of ten up to 10^22 are both exact doubles, so one multiplication
# or division rounds correctly (Clinger 1990).
_EXACT_INTEGERS = 2**53
_EXACT_POWERS = np.array([float(10**exponent) for exponent in range(23)])


@kernel
def _ends_token(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _LINE_FEED) | (byte == _TAB) | (byte == _HASH)


@kernel
def _digits(text: Bytes, at: int, number: int) -> tuple[int, int]:
    """Append a run of digits to `number`, which stops growing before it can overflow."""
    while _ZERO <= text[at] <= _NINE:
        if number < _EXACT_INTEGERS:
            number = number * 10 + (int(text[at]) - _ZERO)
        at += 1
    return at, number


@kernel
def _decimal(text: Bytes, at: int) -> tuple[int, float]:
    """Where the number ends (-1 if there is none), and its value (NaN if it needs exact arithmetic)."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    if text[at] == _MINUS or text[at] == _PLUS:
        at += 1
    end, mantissa = _digits(text, at, 0)
    digits, exponent = end - at, 0
    if text[end] == _POINT:
        at = end + 1
        end, mantissa = _digits(text, at, mantissa)
        digits, exponent = digits + end - at, at - end
    if text[end] == _LOWER_E or text[end] == _UPPER_E:
        at = end + 2 if text[end + 1] == _MINUS or text[end + 1] == _PLUS else end + 1
        end, power = _digits(text, at, 0)
        exponent += -power if text[at - 1] == _MINUS else power
        if end == at:
            digits = 0
    if digits == 0 or not _ends_token(text[end]):
        return -1, 0.0
    if mantissa >= _EXACT_INTEGERS or abs(exponent) >= len(_EXACT_POWERS):
        return end, np.nan
    if exponent < 0:
        return end, sign * mantissa / _EXACT_POWERS[-exponent]
    return end, sign * mantissa * _EXACT_POWERS[exponent]


@kernel
def _copy_word(text: Bytes, start: int, end: int, words: Bytes, used: int) -> int:
    for at in range(start, end):
        words[used + at - start] = text[at]
    words[used + end - start] = _SPACE
    return used + end - start + 1


@entry
def scan(
    text: Bytes,
    indices: NDArray[np.int32],
    values: NDArray[np.float64],
    row_ends: NDArray[np.int64],
    row_lines: NDArray[np.int64],
    labels: Bytes,
    long_numbers: Bytes,
) -> tuple[int, int, int, int, int, int]:
    """Fill the buffers. Labels, and the values left as NaN, are copied out as words ending in a space.

    Returns where the first bad token starts (or -1), the lines passed, and the counts of values, rows,
    label bytes and long-number bytes written.
    """
    at = line = stored = rows = label_bytes = long_bytes = 0
    in_row = False
    while at < len(text):
        start = at
        if text[at] == _LINE_FEED:
            if in_row:
                row_ends[rows], row_lines[rows] = stored, line
                rows += 1
            at, line, in_row = at + 1, line + 1, False
        elif text[at] == _HASH:
            while text[at] != _LINE_FEED:
                at += 1
        elif _ends_token(text[at]):
            at += 1
        elif not in_row:
            while not _ends_token(text[at]) and text[at] != _COLON:
                at += 1
            if text[at] == _COLON:  # A pair already: the row has no label.
                at = start
            label_bytes = _copy_word(text, start, at, labels, label_bytes)
            in_row = True
        elif text[at] == _Q and text[at + 1] == _I and text[at + 2] == _D and text[at + 3] == _COLON:
            while not _ends_token(text[at]):
                at += 1
        else:
            colon, index = _digits(text, at, 0)
            if colon == start or text[colon] != _COLON or index > MAX_FEATURES:
                return start, line, 0, 0, 0, 0
            at, value = _decimal(text, colon + 1)
            if at < 0:
                return start, line, 0, 0, 0, 0
            if np.isnan(value):
                long_bytes = _copy_word(text, colon + 1, at, long_numbers, long_bytes)
            indices[stored], values[stored] = index, value
            stored += 1
    return -1, line, stored, rows, label_bytes, long_bytes
