"""Many calls in one request, each answered as its own route would."""

from typing import Any

from onebit.errors import Error, quote, suggest
from onebit.service.calls import Call
from onebit.service.core import Service
from onebit.service.web import bodies, replies
from onebit.service.web.reading import FieldError, validate


async def results(service: Service, name: str, given: list[Any]) -> list[dict[str, Any]]:
    read = list(map(_read, given))
    outcomes = iter(await service.batch(name, [each[1] for each in read if not isinstance(each, Error)]))
    return [
        _result(None, each) if isinstance(each, Error) else _result(each[0], next(outcomes)) for each in read
    ]


def _read(given: Any) -> tuple[bodies.Verb, Call[Any]] | Error:
    try:
        if type(given) is not dict or len(given) != 1:
            raise FieldError(["calls"], 'each is an object with one key, as in {"choose": {}}.')
        ((verb, fields),) = given.items()
        if verb not in bodies.BATCHED:
            raise FieldError(["calls"], f"a batch has no {quote(verb)}. {suggest(verb[:80], bodies.BATCHED)}")
        body: Any = validate(fields, bodies.BATCHED[verb])
        return body, body.call()
    except Error as error:
        return error.with_traceback(None)


def _result(body: bodies.Verb | None, outcome: Any) -> dict[str, Any]:
    if body is None or isinstance(outcome, Error):
        return {
            "status": replies.status_of(outcome),
            "error": str(outcome),
            "field": replies.field_of(outcome),
        }
    return {"status": 204} if (reply := body.reply(outcome)) is None else {"status": 200, **reply}
