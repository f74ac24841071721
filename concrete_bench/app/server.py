"""Serve the app to this computer alone, until Ctrl-C."""

from __future__ import annotations

import os
import signal
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from concrete_bench.app.links import routes
from concrete_bench.app.ports import HOST, is_answering
from concrete_bench.app.screens.frame import draw
from concrete_bench.app.workspace import Workspace
from concrete_bench.importer.grid import MAX_BYTES
from concrete_bench.report.interface import PALETTE

# These win over any settings that the user keeps for other Streamlit apps.
_SETTINGS = {
    "browser.gatherUsageStats": False,
    "browser.serverAddress": HOST,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "error",
    # Otherwise a screen is drawn again while the last drawing is still under way.
    "runner.fastReruns": False,
    "server.address": HOST,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_BYTES // 10**6,
    "theme.base": "light",
    "theme.primaryColor": PALETTE[0],
}

_OWN_NAMES = (HOST, "localhost")
_POLICY = (
    "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; frame-ancestors 'none'"
)


def serve(workspace: Workspace, port: int, opens_browser: bool) -> NoReturn:
    """Serve the app until Ctrl-C or a signal, then stop its commands and end the process."""

    def screens() -> None:
        draw(workspace)

    app = st.App(screens, routes=routes(workspace), middleware=[Middleware(ThisComputerOnly)])
    threading.Thread(target=_announce, args=(port, opens_browser), daemon=True).start()
    if hasattr(signal, "SIGHUP"):  # The terminal is closed.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        with suppress(KeyboardInterrupt):
            app.run(config=_known(_SETTINGS) | {"server.port": port})
    finally:
        with suppress(KeyboardInterrupt):  # The commands end with this process in any case.
            workspace.close()
    with suppress(OSError):
        print("Stopped.", flush=True)
    # A normal exit would wait for any screen that is still designing a mix.
    os._exit(0)


def _known(settings: dict[str, object]) -> dict[str, object]:
    """Return the settings that this version of Streamlit has. It would not start with others."""
    known = {}
    for name, value in settings.items():
        with suppress(RuntimeError):
            st.get_option(name)
            known[name] = value
    return known


def _announce(port: int, opens_browser: bool) -> None:
    """Wait until the app answers, then print its address and perhaps open a browser."""
    while not is_answering(port, "/_stcore/health"):
        time.sleep(0.1)
    address = f"http://{HOST}:{port}"
    print(f"Working in {Path.cwd()}\nThe app is at {address}\nStop with Ctrl-C.", flush=True)
    if opens_browser:
        webbrowser.open(address)


class ThisComputerOnly:
    """Middleware that refuses requests for other hosts or from other sites.

    Any site that is open in the browser could call our port, even under its own host name.
    Streamlit has a check of its own, but that first asks a service on the internet for our address.
    Responses also get a Content-Security-Policy.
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
    """Return whether a request is for the loopback host, and comes from no other site."""
    host, origin = headers.get("host", ""), headers.get("origin")
    is_ours = host.partition(":")[0] in _OWN_NAMES
    # An image or a link on another site sends no origin, but this header shows it.
    is_foreign = headers.get("sec-fetch-site") == "cross-site"
    return is_ours and not is_foreign and origin in (None, f"http://{host}")
