"""Replies, and the one shape of errors. The types only describe them, for the OpenAPI page."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NotRequired

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from onebit.errors import Error, quote
from onebit.service.errors import Conflict, NotFound, TooLarge, Unavailable
from onebit.service.events import encode

Name = str | int

ERROR_TYPES = Error, HTTPException, ClientDisconnect, Exception
_STATUSES: dict[type, int] = {NotFound: 404, Conflict: 409, TooLarge: 413, Unavailable: 503}
_LEADING_FIELD = re.compile(r"([a-z_]+)(?: or [a-z_]+)?: ")


class Problem(TypedDict):
    error: str
    field: str | None


_MEANINGS = {
    401: "The token is missing or wrong",
    403: "A foreign Host or Origin, or a route beyond the app token",
    404: "No such agent, decision or action",
    409: "It conflicts with what is stored, or with the agent's kind",
    413: "Past a limit",
    422: "A bad value",
    503: "The store cannot be used just now. Retry with the same id",
}
ERRORS: Any = {status: {"model": Problem, "description": text} for status, text in _MEANINGS.items()}


class Decision(TypedDict):
    """An action, the chance that it had of being drawn, and its chance of a yes or expected amount. For a
    tagger, each is a list. The action is null if a person is to decide."""

    id: str
    action: Name | list[Name] | None
    probability: float | list[float]
    estimate: float | list[float] | None
    version: int
    by: NotRequired[Literal["agent", "baseline"]]
    confirm: NotRequired[bool]


class Recorded(TypedDict):
    id: str
    action: Name | list[Name] | None
    probability: float | list[float] | None
    estimate: float | list[float] | None
    version: int


class Ranking(TypedDict):
    decisions: list[Decision]


class Prediction(TypedDict):
    action: Name | list[Name]


class Chance(TypedDict):
    action: Name
    estimate: float


class Estimates(TypedDict):
    """Best first. It is a list, since an object has no order and its keys cannot be integers."""

    estimates: list[Chance]


class Reason(TypedDict):
    field: str | int
    word: str | None
    push: float


class Explained(TypedDict):
    action: Name
    score: float | None
    reasons: list[Reason]


class Explanation(TypedDict):
    """Best first. A score that is not finite is null."""

    actions: list[Explained]


class Agents(TypedDict):
    agents: list[str]


class Created(TypedDict):
    name: str


class Health(TypedDict):
    status: Literal["ok"]


class Share(TypedDict):
    action: Name
    share: float


class Period(TypedDict):
    time: int
    feedback: int
    reward: float


class Stretch(TypedDict):
    """Some rewards in a row, from the one of number `start`. A tagger's `weight` is their tags."""

    start: int
    time: float
    feedback: int
    weight: int
    reward: float


class Lift(TypedDict):
    """The agent's mean reward less the baseline's. The 95% interval holds whenever one looks."""

    value: float
    low: float
    high: float


class Version(TypedDict):
    version: int
    time: float
    policy: str
    restored_from: int | None
    lift: Lift | None


class Versions(TypedDict):
    """Oldest first. The last is live."""

    versions: list[Version]


class Live(TypedDict):
    version: int


class Outcome(TypedDict):
    """Beside its status, it has the fields of the reply or the error that the call's own route gives."""

    status: int


class Outcomes(TypedDict):
    results: list[Outcome]


class Status(TypedDict):
    name: str
    kind: Literal["classifier", "tagger", "recommender", "experiment"]
    policy: str
    actions: list[Name]
    wait_seconds: float | None
    default_reward: Any
    max_error: float | None
    embedder: str | None
    rewards: Literal["chance", "amount"] | None
    max_mean_cost: float | None
    mean_cost: float | None
    max_pending: int
    version: int
    versions: list[Version]
    share: float | None
    lift: Lift | None
    done: NotRequired[bool]
    pending: int
    decisions: int
    handed_over: int
    feedback: int
    timeouts: int
    late: int
    dropped: int
    taught: int
    unheard: int
    inherited: int | None
    recent_decisions: int
    recent_reward: float | None
    recent_shares: list[Share]
    period_seconds: int
    history: list[Period]
    curve_step: int
    curve: list[Stretch]


class Estimate(TypedDict):
    mean: float | None
    low: float | None
    high: float | None


class ActionLift(TypedDict):
    value: float | None
    low: float | None
    high: float | None
    relative: float | None


class Aim(TypedDict):
    direction: Literal["max", "min"]
    guardrail: float | None
    low: float | None
    high: float | None
    epsilon: float


class Standing(TypedDict):
    action: Name
    on_front: bool
    samples: int
    objectives: dict[str, Estimate]
    verdict: Literal["better", "worse", "trade-off", "equivalent", "unsafe", "open"] | None
    lifts: dict[str, ActionLift] | None


class Result(TypedDict):
    summary: str
    front: list[Name]
    samples: int
    done: bool
    certain: bool
    note: str
    delta: float
    samples_needed: int | None
    outstanding: int
    lost: int
    refused: int
    control: Name | None
    budget: int | None
    objectives: dict[str, Aim]
    actions: list[Standing]


def reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """A JSON reply. It is ASCII, so that even a lone surrogate in an action's name can be sent."""
    return Response(encode(value), status, headers, "application/json")


def problem(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return reply(Problem(error=message, field=field), status, headers)


async def handle_error(request: Request, error: Exception) -> Response:
    """Turn any exception into the documented error reply."""
    if isinstance(error, Error):
        status = status_of(error)
        return problem(status, str(error), field_of(error), {"Retry-After": "1"} if status == 503 else None)
    if isinstance(error, HTTPException):
        path = request.scope["path"]
        # Starlette's own Allow header has the methods of only the first route with this path.
        routes = [
            each for each in request.app.routes if isinstance(each, Route) and each.path_regex.match(path)
        ]
        allowed = ", ".join(sorted({method for each in routes for method in each.methods or ()}))
        allowed = allowed or (error.headers or {}).get("Allow", "")
        hint = f"It takes {allowed}." if allowed else "The routes are at /docs."
        message = f"{error.detail}: {request.method} {quote(path)}. {hint}"
        return problem(error.status_code, message, None, {"Allow": allowed} if allowed else None)
    if isinstance(error, ClientDisconnect):
        return problem(400, "body: it was cut short.", "body")
    return problem(500, "The server has met a defect. Its log says more.")


def status_of(error: Error) -> int:
    return _STATUSES.get(type(error), 422)


def field_of(error: Error) -> str | None:
    """The field that an error concerns, which the service's messages begin with."""
    leading = _LEADING_FIELD.match(str(error))
    return getattr(error, "field", leading[1] if leading else None)
