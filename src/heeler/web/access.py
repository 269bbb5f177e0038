"""Who may ask: every request needs a token, one of our own host names, and no foreign origin."""

import secrets
import socket
from collections.abc import Iterable

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from heeler.web.tokens import Tokens


class Access:
    def __init__(self, app: ASGIApp, run_token: str, lasting: Tokens, hosts: Iterable[str]) -> None:
        self._app, self._run_token, self._lasting = app, run_token.encode(), lasting
        own = socket.gethostname()
        names = ("localhost", own, f"{own.partition('.')[0]}.local", *hosts)
        self._hosts = {_without_port(name) for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if refusal := self._refusal(request):
            status, words = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
            await JSONResponse({"error": words}, status, challenge)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # A foreign name that resolves to this computer is how a web site would get past the browser's rules.
        if _without_port(host) not in {*self._hosts, request.scope["server"][0]}:
            return 403, "Heeler does not answer to this host name. Add it to page.hosts if it is yours."
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return 403, "Pages from other origins may not call Heeler."
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")
        is_runs = secrets.compare_digest(token.encode(errors="replace"), self._run_token)
        request.state.lasting_token = None if is_runs else token
        if not (is_runs or self._lasting.has(token)):
            return 401, "The token is missing, old or revoked. Open the address that Heeler printed."
        return None


def _without_port(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return name if colon and port.isdecimal() else host.lower()
