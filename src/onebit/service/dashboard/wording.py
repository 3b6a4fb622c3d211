"""Names, shares and times as the dashboard writes them."""

from datetime import UTC, datetime
from typing import Any

from onebit.agents.explanations import Reason
from onebit.text import counted, printable, style_for

_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60))


def label(name: object, most: int = 80) -> str:
    r"""Invisible characters are spelt out. A long name loses its middle, as names often differ at the end.

    >>> print(label("a\u202eb"), label("abcdefghij", 7), label(""))
    a\u202eb abcd…ij ''
    """
    text = str(name)
    if len(text) > most:
        tail = most // 3
        text = f"{text[: most - tail - 1]}…{text[-tail:]}"
    return printable(text) if text.strip(" ") else repr(text)


def percent(share: float) -> str:
    """
    >>> percent(0.8126), percent(0.00042), percent(0)
    ('81.3%', '0.042%', '0.0%')
    """
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def labels(action: object) -> str:
    """An action, or a tagger's list of them."""
    return label(", ".join(map(str, action)) or "none") if isinstance(action, list) else label(action)


def reasons(given: list[dict[str, Any]]) -> str:
    """
    >>> print(reasons([{"field": "text", "word": "twice", "push": 0.5}]))
    'text' 'twice' +0.50
    """
    return ", ".join(label(Reason(**each), 60) for each in given)


def amount(value: float, *, is_share: bool) -> str:
    return percent(value) if is_share else format(value, style_at(abs(value)))


def style_at(size: float) -> str:
    """The format for measurements of about this size."""
    return style_for(size, 3 if size <= 10 else 2 if size <= 100 else 1)


def duration(seconds: float) -> str:
    """
    >>> duration(1), duration(0.5), duration(600), duration(8192)
    ('1 second', '0.5 seconds', '10 minutes', '2 hours')
    """
    for unit, size in _UNITS:
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return "1 second" if seconds == 1 else f"{seconds:.3g} seconds"


def moment(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S")
