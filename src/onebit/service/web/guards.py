"""Access control: a token, or without one a loopback Host; and no Origin of another site.

Starlette's TrustedHostMiddleware answers in plain text and cannot match 127.0.0.0/8. FastAPI's HTTPBearer and
HTTPBasic guard only routes, which would leave /docs and its assets open.
"""

import base64
import hashlib
import hmac
import ipaddress
import re
from functools import lru_cache

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from onebit.errors import InputError
from onebit.service.web.bodies import BATCHED
from onebit.service.web.replies import problem

_HOST = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([^:\[\]]+))(?::[0-9]*)?")
_APP_VERBS = *BATCHED, "batch"
_APP_ROUTE = re.compile(rf"/v1/agents/[^/]+/({'|'.join(_APP_VERBS)})")
_READS = ("GET", "HEAD")


def is_loopback(host: str) -> bool:
    """Judge by the spelling alone. What a name resolves to is up to whoever owns the name."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_tokens(token: str | None, app_token: str | None) -> None:
    for variable, given in ("ONEBIT_TOKEN", token), ("ONEBIT_APP_TOKEN", app_token):
        if given is not None and not re.fullmatch(r"[!-~]+", given):
            raise InputError(f"{variable} must be printable ASCII with no spaces, and not empty.")
    if app_token is not None and token in (None, app_token):
        raise InputError("ONEBIT_APP_TOKEN limits nothing unless ONEBIT_TOKEN is set too, to another secret.")


class Guards:
    def __init__(self, app: ASGIApp, token: str | None, app_token: str | None) -> None:
        self._app = app
        self._digest, self._app_digest = (
            _digest(each.encode()) if each else None for each in (token, app_token)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if self._digest is None:
            if not _names_loopback(host):
                message = "Host: without ONEBIT_TOKEN, the service answers only to a loopback address."
                return problem(403, message, "Host")
        elif scope["path"] == "/healthz":
            return None
        elif refusal := self._unauthorised(scope, headers.get(b"authorization", b""), self._digest):
            return refusal
        elif scope["method"] in _READS:
            return None
        # Also with a token, since a browser resends a Basic password whichever page asks.
        is_question = scope["method"] == "POST" and scope["path"] == "/"  # The dashboard's form only reads.
        if origin is not None and not is_question and origin.lower().partition(b"://")[2] != host.lower():
            return problem(403, "Origin: pages of other sites may not use the service.", "Origin")
        return None

    def _unauthorised(self, scope: Scope, authorization: bytes, full: bytes) -> Response | None:
        given = _digest(_credential(authorization))
        if hmac.compare_digest(given, full):
            return None
        if not (self._app_digest and hmac.compare_digest(given, self._app_digest)):
            return _challenge()
        if scope["method"] == "POST" and _APP_ROUTE.fullmatch(scope["path"]):
            return None
        message = (
            f"Authorization: the app token is only for {', '.join(_APP_VERBS)}. This needs ONEBIT_TOKEN."
        )
        return problem(403, message, "Authorization")


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    found = _HOST.fullmatch(host.decode("latin-1"))
    return found is not None and is_loopback(found[1] or found[2])


def _digest(token: bytes) -> bytes:
    """Digests have one length, so a comparison does not give away the token's."""
    return hashlib.sha256(token).digest()


def _credential(authorization: bytes) -> bytes:
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(value.strip(), validate=True).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


def _challenge() -> Response:
    message = "Authorization: send 'Bearer' and the token. In a browser, give the token as the password."
    response = problem(401, message, "Authorization")
    for scheme in ("Bearer", "Basic"):
        response.headers.append("WWW-Authenticate", f'{scheme} realm="onebit"')
    return response
