"""From a request's bytes to checked values, or to a refusal that names the field."""

import json
import math
from collections.abc import Iterable
from typing import Any, TypeVar, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails
from starlette.requests import Request

from onebit.agents.agent import KINDS
from onebit.errors import InputError, quote, suggest
from onebit.limits import MAX_NESTING
from onebit.service.refusals import TooLarge
from onebit.service.web import bodies

Value = TypeVar("Value")

MAX_BODY_BYTES = 2**20

_NAME = TypeAdapter[str](bodies.AgentName)
_WAITING = TypeAdapter(bodies.Waiting)
_SETTINGS = {get_args(each.model_fields["kind"].annotation)[0]: each for each in get_args(bodies.Settings)}


class FieldError(InputError):
    """For a field whose name the client chose, and which so cannot be told from the message."""

    def __init__(self, path: Iterable[object], problem: str) -> None:
        self.field = ".".join(str(part)[:80] for part in path) or "body"
        super().__init__(f"{self.field}: {problem}")


def agent_name(request: Request) -> str:
    try:
        return _NAME.validate_python(request.path_params["name"])
    except ValidationError:
        raise InputError(
            "name: it takes up to 100 letters, digits, _, . and -, and starts with a letter or a digit."
        ) from None


async def read_bytes(request: Request, limit: int) -> bytes:
    declared = request.headers.get("content-length", "")
    size, chunks = int(declared) if declared.isdecimal() and len(declared) < 30 else 0, []
    if size <= limit:
        size = 0
        async for chunk in request.stream():
            if (size := size + len(chunk)) > limit:
                break
            chunks.append(chunk)
    if size > limit:
        raise TooLarge(f"body: it may take {limit / 2**20:,g} MiB.")
    return b"".join(chunks)


async def read_body(request: Request, shape: TypeAdapter[Value]) -> Value:
    """Whatever its content type says, since `curl -d` calls JSON a form."""
    raw = await read_bytes(request, MAX_BODY_BYTES)
    given = _parse(raw, ()) if raw.strip() else {}
    if type(given) is not dict:
        raise FieldError((), f"it must be a JSON object, not {quote(given)}.")
    return _validate(given, shape)


def read_waiting(request: Request) -> bodies.Waiting:
    """From the query, each value being JSON."""
    given = {
        key: _parse(text, (key,)) if key in bodies.Waiting.model_fields else text
        for key, text in request.query_params.items()
    }
    return _validate(given, _WAITING)


def _parse(text: bytes | str, path: tuple[str, ...]) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise FieldError(path, f"it may be nested {MAX_NESTING} deep.") from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise FieldError(path, f"it is not JSON. {error}.") from None
    except ValueError:
        raise FieldError(path, "a number has too many digits.") from None
    _check_values({path[0]: value} if path else value, ())
    return value


def _check_values(holder: Any, path: tuple[object, ...]) -> None:
    """Python reads NaN, Infinity and 1e999, which the store's JSON cannot hold."""
    if type(holder) not in (dict, list):
        return
    if len(path) > MAX_NESTING:
        raise FieldError(path[:1], f"it may be nested {MAX_NESTING} deep.")
    for key, value in holder.items() if type(holder) is dict else enumerate(holder):
        kind = type(value)
        if kind is float:
            if not math.isfinite(value):
                raise FieldError((*path, key), "numbers must be finite. In a context, null means missing.")
        elif kind is dict or kind is list:
            _check_values(value, (*path, key))


def _validate(given: dict[str, Any], shape: TypeAdapter[Value]) -> Value:
    try:
        return shape.validate_python(given)
    except ValidationError as error:
        # A misspelt field is also a missing one, and the misspelling says more.
        first = min(error.errors(include_url=False), key=lambda each: each["type"] != "extra_forbidden")
        raise _explain(first, shape) from None


def _explain(error: ErrorDetails, shape: TypeAdapter[Any]) -> FieldError:
    path = list(error["loc"])
    model, problem = shape.core_schema.get("cls"), error["type"]
    if problem == "union_tag_not_found":
        return FieldError(["kind"], f"it is required. {suggest('', KINDS)}")
    if problem == "union_tag_invalid":
        kind = error["input"]["kind"]
        return FieldError(["kind"], f"there is no {quote(kind)}. {suggest(str(kind)[:80], KINDS)}")
    if model is None:  # A union by kind, which puts the kind first.
        model = _SETTINGS[path.pop(0)] if path else bodies.Body
    if path[:1] == ["objectives"]:
        del path[2:3]  # Pydantic's tag for the form that the objective takes.
    if problem == "extra_forbidden":
        fields = (model if len(path) == 1 else bodies.Objective).model_fields
        return FieldError(path, f"there is no such field. {suggest(str(path[-1])[:80], fields)}")
    if problem == "missing":
        return FieldError(path, "it is required.")
    if problem == "string_pattern_mismatch":
        return FieldError(path, "it may hold no control characters.")
    return FieldError(path, f"{error['msg'].replace('Input', 'it', 1)}. It is {quote(error['input'])}.")
