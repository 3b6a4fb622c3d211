"""Parses and validates requests. An error names the field at fault."""

import json
import math
import re
from collections.abc import Callable, Coroutine, Iterable
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from onebit.errors import InputError, quote, suggest
from onebit.limits import MAX_NESTING
from onebit.service.core import Service
from onebit.service.errors import TooLarge
from onebit.service.web import bodies
from onebit.service.web.replies import reply

MAX_BODY_BYTES = 2**20
_NAME_RULE = "it takes up to 100 letters, digits, _, . and -, and starts with a letter or a digit."


class FieldError(InputError):
    """An error that carries its field's path, since a path that the client chose may hold any text."""

    def __init__(self, path: Iterable[object], problem: str) -> None:
        self.field = ".".join(str(part)[:80] for part in path) or "body"
        super().__init__(f"{self.field}: {problem}")


def _service(request: Request) -> Any:
    return request.app.state.service


TheService = Annotated[Service, Depends(_service)]


class DirectRoute(APIRoute):
    """A route that FastAPI documents from its signature, but calls without dependency injection.

    Injection takes 80 us a request. FastAPI's own parser would also accept NaN and a body of any size, and
    refuse the JSON that `curl -d` calls a form. An endpoint takes the service, then any of the path's
    parameters, `body` and `request`.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        hints = get_type_hints(self.endpoint)

        async def handle(request: Request) -> Response:
            arguments = dict(request.path_params)
            if "name" in arguments and not re.fullmatch(bodies.AGENT_NAME, arguments["name"]):
                raise FieldError(["name"], _NAME_RULE)
            if "body" in hints:
                raw = await read_bytes(request, MAX_BODY_BYTES)
                arguments["body"] = validate(_parse(raw, ()) if raw.strip() else {}, hints["body"])
            if "request" in hints:
                arguments["request"] = request
            result = await self.endpoint(_service(request), **arguments)
            if result is None:
                return Response(status_code=204)
            return result if isinstance(result, Response) else reply(result)

        return handle


async def read_bytes(request: Request, limit: int) -> bytes:
    """Read a body of limited size. Starlette's own limit would answer in plain text."""
    declared = request.headers.get("content-length", "")
    too_large = f"body: it may take {limit / 2**20:,g} MiB."
    if declared.isdecimal() and float(declared) > limit:
        raise TooLarge(too_large)
    size, chunks = 0, []
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise TooLarge(too_large)
        chunks.append(chunk)
    return b"".join(chunks)


def read_running(request: Request) -> dict[str, Any]:
    """The settings that the query gives, each value being JSON."""
    given = {
        key: _parse(text, (key,)) if key in bodies.Running.model_fields else text
        for key, text in request.query_params.items()
    }
    return validate(given, bodies.Running).model_dump(exclude_unset=True)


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


def validate(given: Any, shape: Any) -> bodies.Body:
    if type(given) is not dict:
        raise FieldError((), f"it must be a JSON object, not {quote(given)}.")
    model: type[bodies.Body] = shape if isinstance(shape, type) else _settings_model(given)
    try:
        return model.model_validate(given)
    except ValidationError as error:
        # A misspelt field is also a missing one, and the misspelling says more.
        first = min(error.errors(include_url=False), key=lambda each: each["type"] != "extra_forbidden")
        raise _explain(first, model) from None


def _settings_model(given: dict[str, Any]) -> type[bodies.Body]:
    if (kind := str(given.get("kind", ""))) not in bodies.SETTINGS_BY_KIND:
        problem = f"there is no {quote(given['kind'])}" if "kind" in given else "it is required"
        raise FieldError(["kind"], f"{problem}. {suggest(kind[:80], bodies.SETTINGS_BY_KIND)}")
    return bodies.SETTINGS_BY_KIND[kind]


def _explain(error: ErrorDetails, model: type[bodies.Body]) -> FieldError:
    path, problem = list(error["loc"]), error["type"]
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
