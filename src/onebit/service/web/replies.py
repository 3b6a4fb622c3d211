"""What the service answers. The types only describe replies, for the OpenAPI page."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NotRequired

from starlette.responses import Response
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from onebit.errors import Error, InputError
from onebit.service.events import encode
from onebit.service.refusals import Conflict, NotFound, TooLarge, Unavailable

Name = str | int

_STATUSES = {InputError: 422, NotFound: 404, Conflict: 409, TooLarge: 413, Unavailable: 503}
_LEADING_FIELD = re.compile(r"([a-z_]+)(?: or [a-z_]+)?: ")


class Problem(TypedDict):
    error: str
    field: str | None


class Decision(TypedDict):
    """A tagger's has a list of names, and a probability for each."""

    id: str
    action: Name | list[Name]
    probability: float | list[float]


class Recorded(TypedDict):
    id: str
    action: Name | list[Name]
    probability: float | list[float] | None


class Ranking(TypedDict):
    decisions: list[Decision]


class Prediction(TypedDict):
    action: Name | list[Name]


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


class Status(TypedDict):
    name: str
    kind: Literal["classifier", "tagger", "recommender", "experiment"]
    policy: str
    actions: list[Name]
    wait_seconds: float | None
    default_reward: Any
    done: NotRequired[bool]
    pending: int
    decisions: int
    feedback: int
    timeouts: int
    late: int
    dropped: int
    recent_reward: float | None
    recent_shares: list[Share]
    period_seconds: int
    history: list[Period]


class Estimate(TypedDict):
    mean: float | None
    low: float | None
    high: float | None


class Standing(TypedDict):
    action: Name
    on_front: bool
    samples: int
    objectives: dict[str, Estimate]


class Result(TypedDict):
    front: list[Name]
    samples: int
    done: bool
    certain: bool
    note: str
    delta: float
    actions: list[Standing]


def reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """In ASCII, so that even a lone surrogate in a name from a model file can be sent."""
    return Response(encode(value), status, headers, "application/json")


def problem(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return reply(Problem(error=message, field=field), status, headers)


def refusal(error: Error) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
    return problem(status, str(error), field_of(error), {"Retry-After": "1"} if status == 503 else None)


def field_of(error: Error) -> str | None:
    """The service's messages begin with the field that they concern."""
    leading = _LEADING_FIELD.match(str(error))
    return getattr(error, "field", leading[1] if leading else None)
