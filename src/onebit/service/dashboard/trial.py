"""What an agent makes of a context that a visitor has typed. It changes and stores nothing."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from onebit.errors import InputError
from onebit.service.core import Service
from onebit.service.dashboard.wording import amount, label, reasons
from onebit.service.errors import Conflict, TooLarge
from onebit.service.events import Body

_MOST_ROWS = 20


class Row(NamedTuple):
    action: str
    value: str
    width: float
    """Of its bar, in per cent."""
    reasons: str


class Trial(NamedTuple):
    typed: str
    title: str = ""
    rows: tuple[Row, ...] = ()
    more: int = 0
    refusal: str = ""


async def try_context(service: Service, name: str, status: Body, typed: str) -> Trial:
    try:
        explained = await service.explain(name, context := _context_in(typed), 3)
        estimates = None
        with suppress(Conflict):  # The policy has none.
            estimates = {each["action"]: each["estimate"] for each in await service.estimate(name, context)}
    except (InputError, Conflict, TooLarge) as error:
        return Trial(typed, refusal=label(error, 400))
    is_share = estimates is not None and status["rewards"] != "amount"
    values = estimates or {each["action"]: each["score"] for each in explained}
    why = {each["action"]: reasons(each["reasons"]) for each in explained}
    most = 1 if is_share else max((abs(value) for value in values.values() if value), default=1)
    rows = tuple(
        Row(
            label(action),
            "untried" if value is None else amount(value, is_share=is_share),
            round(100 * max(value or 0, 0) / most, 1),
            why.get(action, ""),
        )
        for action, value in list(values.items())[:_MOST_ROWS]
    )
    title = "Chance of a yes" if is_share else "Expected amount" if estimates else "Score"
    return Trial(typed, title, rows, len(values) - len(rows))


def as_typed(context: Any) -> str:
    """It has no lone surrogate, which a page could not hold."""
    text = (
        context
        if isinstance(context, str)
        else ""
        if context is None
        else json.dumps(context, ensure_ascii=False)
    )
    return text.encode(errors="backslashreplace").decode()


def _context_in(typed: str) -> Any:
    """JSON if it is an object or an array, and otherwise text, which may well start with a bracket."""
    if not (text := typed.strip()).startswith(("{", "[")):
        return text or None
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.startswith("{"):
            raise InputError(f"It starts like JSON, but is not: {error}.") from None
        return text
