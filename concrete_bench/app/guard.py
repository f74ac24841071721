"""Keep other sites out of the app, and the app's pages from loading anything of theirs."""

from __future__ import annotations

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from concrete_bench.system.ports import HOST

_OWN_NAMES = (HOST, "localhost")
_POLICY = (
    "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; frame-ancestors 'none'"
)


class ThisComputerOnly:
    """Any site that is open in the browser could call on our port, under its own name too.

    Streamlit has a check of its own, but asks a service on the internet for our address first.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        if scope["type"] == "lifespan" or _is_our_own(Headers(scope=scope)):
            await self._app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Open the app's own address.", 403)(scope, receive, send)


def _is_our_own(headers: Headers) -> bool:
    host, origin = headers.get("host", ""), headers.get("origin")
    is_ours = host.partition(":")[0] in _OWN_NAMES
    # An image or a link on another site sends no origin, but the browser owns up to it here.
    is_foreign = headers.get("sec-fetch-site") == "cross-site"
    return is_ours and not is_foreign and origin in (None, f"http://{host}")
