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
from starlette.middleware import Middleware

from concrete_bench.app.guard import ThisComputerOnly
from concrete_bench.app.links import routes
from concrete_bench.app.screens.frame import draw
from concrete_bench.app.workspace import Workspace
from concrete_bench.report.items import PALETTE
from concrete_bench.system.ports import HOST, is_answering
from concrete_bench.tables.grid import MAX_BYTES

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


def serve(workspace: Workspace, port: int, opens_browser: bool) -> NoReturn:
    def screens() -> None:
        draw(workspace)

    app = st.App(screens, routes=routes(workspace), middleware=[Middleware(ThisComputerOnly)])
    threading.Thread(target=_announce, args=(port, opens_browser), daemon=True).start()
    if hasattr(signal, "SIGHUP"):  # The terminal is closed.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        with suppress(KeyboardInterrupt):
            app.run(config=_SETTINGS | {"server.port": port})
    finally:
        with suppress(KeyboardInterrupt):  # The commands end with this process in any case.
            workspace.close()
    with suppress(OSError):
        print("Stopped.", flush=True)
    # Python would wait for a screen that is still designing a mix.
    os._exit(0)


def _announce(port: int, opens_browser: bool) -> None:
    while not is_answering(port, "/_stcore/health"):
        time.sleep(0.1)
    address = f"http://{HOST}:{port}"
    print(f"Working in {Path.cwd()}\nThe app is at {address}\nStop with Ctrl-C.", flush=True)
    if opens_browser:
        webbrowser.open(address)
