"""Requests to one served agent: a hard deadline, retries, and replies turned into onebit's errors."""

import json
import logging
import os
import re
import threading
import time
import weakref
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

import httpx

from onebit.errors import Error, InputError, Unavailable, UnknownDecision, quote

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.5
_USABLE = 0.95
"""Of the timeout. The rest is for answering in the service's place."""
_PATIENCE = 0.1
"""Of the timeout: in an outage, how long to wait for news from a request that is already trying."""
_ENDINGS = "/feedback", "/cancel", "/expire"
_ALWAYS_REPLIED = {"": "kind", "/choose": "id", "/record": "id", "/rank": "decisions", "/batch": "results"}
_ALWAYS_REPLIED |= {"/predict": "action", "/estimate": "estimates", "/explain": "actions"}
"""A field of each reply that has a body, which tells it from a gateway's own."""
_BAD_REQUESTS = 400, 413, 414

_log = logging.getLogger(__name__)


class Misdirected(InputError):
    """The token or the agent's name is wrong. The same request may be taken once that is mended."""


class Defect(Unavailable):
    """The service failed on this very request."""


class Unsent(Unavailable):
    """The request has certainly not reached the service."""


@dataclass(frozen=True, slots=True)
class Call:
    method: str
    path: str
    body: bytes = b""
    repeated: int | None = None
    """The status with which the service refuses a repeat of it, if it does."""


@dataclass(frozen=True, slots=True)
class Address:
    url: httpx.URL
    """Of the agent."""
    headers: dict[str, str]

    def __repr__(self) -> str:
        return str(self.url.copy_with(userinfo=b""))


def address_of(url: object, name: object, token: object) -> Address:
    """Errors do not quote the URL or the token, which may hold secrets."""
    try:
        base = httpx.URL(str(url))
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host or base.query or base.fragment:
        raise InputError("url must be the service's address, such as 'http://127.0.0.1:8000', with no query.")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise InputError(f"name must be an agent's, of letters, digits, _, . and -, not {quote(name)}.")
    if token is not None and not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
        raise InputError("token must be printable ASCII with no spaces, and not empty.")
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    return Address(httpx.URL(f"{str(base).rstrip('/')}/v1/agents/{name}"), headers)


def longer(pause: float) -> float:
    return min(max(2 * pause, _FIRST_PAUSE), _LONGEST_PAUSE)


class Transport:
    """Safe to share between threads."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._http = httpx.Client(
            headers=address.headers,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=100),
            # A proxy from the environment would be shown the token, and could not reach this machine anyway.
            trust_env=not re.fullmatch(r"localhost|127\.[\d.]+|::1", address.url.host),
        )
        weakref.finalize(self, _close_if_own, self._http, os.getpid()).atexit = False
        self._news, self._trying = threading.Condition(), 0
        self.is_down = False
        """Whether a call has given up since the service last answered."""

    def close(self) -> None:
        self._http.close()

    def call(self, call: Call, timeout: float, *, has_fallback: bool = False) -> Any:
        """Retries within the timeout. In an outage, a call that has a fallback tries once at most."""
        deadline, is_hasty = time.monotonic() + _USABLE * timeout, has_fallback and self.is_down
        if is_hasty:
            with self._news:
                if not self._news.wait_for(lambda: not (self.is_down and self._trying), _PATIENCE * timeout):
                    raise Unsent(f"{self.address} is not answering.")
        may_have_arrived, pause = False, 0.0
        while True:
            try:
                return self._attempt_until(deadline, call, may_have_arrived)
            except Defect as error:
                _log.warning("%s: %s", self.address, error)
                raise
            except Unavailable as error:
                may_have_arrived |= not isinstance(error, Unsent)
                pause = longer(pause)
                if is_hasty or time.monotonic() + 2 * pause > deadline:
                    self._note_outage(error)
                    raise (Unavailable if may_have_arrived else Unsent)(str(error)) from error.__cause__
            time.sleep(pause)

    def attempt(self, call: Call, timeout: float, is_repeat: bool = False) -> Any:
        """One try. The timeout is on each step of it, not on the whole."""
        with self._news:
            self._trying += 1
        answered = False
        try:
            response = self._send(call, timeout)
            reply = (
                None if is_repeat and response.status_code == call.repeated else self._read(call, response)
            )
            answered = True
            return reply
        except (InputError, UnknownDecision):
            answered = True
            raise
        finally:
            with self._news:
                self._trying -= 1
                self.is_down &= not answered
                self._news.notify_all()

    def attempt_all(self, calls: Sequence[Call], timeout: float) -> list[Error | None]:
        """One try at some calls in a batch. Gives each one's refusal, if it had one."""
        listed = b",".join(b'{"%s":%s}' % (call.path[1:].encode(), call.body) for call in calls)
        results = self.attempt(Call("POST", "/batch", b'{"calls":[%s]}' % listed), timeout)["results"]
        return [
            _refusal(call, each["status"], each["error"], each["field"]) if "error" in each else None
            for call, each in zip(calls, results, strict=True)
        ]

    def _attempt_until(self, deadline: float, call: Call, is_repeat: bool) -> Any:
        """In a thread, since httpx's timeouts bound neither a lookup of the host nor a trickling reply."""
        outcome, seconds = Future[Any](), max(deadline - time.monotonic(), 0.001)

        def run() -> None:
            try:
                outcome.set_result(self.attempt(call, seconds, is_repeat))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, name="onebit-request", daemon=True).start()
        if not wait([outcome], max(deadline - time.monotonic(), 0)).done:
            raise Unavailable(f"{self.address} did not answer in time.")
        return outcome.result()

    def _note_outage(self, error: Unavailable) -> None:
        with self._news:
            was_down, self.is_down = self.is_down, True
        if not was_down:
            _log.warning("%s", error)

    def _send(self, call: Call, timeout: float) -> httpx.Response:
        try:
            url = f"{self.address.url}{call.path}"
            return self._http.request(call.method, url, content=call.body, timeout=timeout)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unsent(f"Cannot reach {self.address}: {error}.") from error
        except httpx.HTTPError as error:
            raise Unavailable(f"{self.address} did not answer: {error or type(error).__name__}.") from error

    def _read(self, call: Call, response: httpx.Response) -> Any:
        status = response.status_code
        if status == 204:
            return None
        if status == 200 and response.headers.get("Content-Type") == "application/octet-stream":
            return response.content
        try:
            reply = json.loads(response.content)
        except ValueError:
            reply = None
        if isinstance(reply, dict) and status == 200 and _ALWAYS_REPLIED.get(call.path) in reply:
            return reply
        if isinstance(reply, dict) and reply.keys() >= {"error", "field"}:
            raise _refusal(call, status, reply["error"], reply["field"])
        foreign = f"Something other than onebit answered {status} for {self.address}."
        raise InputError(foreign) if status in _BAD_REQUESTS else Unavailable(foreign)


def _close_if_own(http: httpx.Client, process: int) -> None:
    """A forked child may have its parent's locks, held for good."""
    if os.getpid() == process:
        http.close()


def _refusal(call: Call, status: int, message: str, field: str | None) -> Error:
    """The error that a local agent would raise."""
    if status >= 500:
        return Defect(message) if status == 500 else Unavailable(message)
    if status == 401 or field in ("name", "Host"):
        return Misdirected(message)
    if call.path in _ENDINGS and (status in (404, 409) or field == "id"):
        return UnknownDecision(message)
    return InputError(message)
