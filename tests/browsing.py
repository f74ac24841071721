"""A real browser and a real MLflow UI, both confined to this computer."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from helpers import COMMAND, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@contextmanager
def browser_page():
    """Yield a page, with the lists that collect its errors and its requests."""
    from playwright.sync_api import sync_playwright

    errors, requests = [], []
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback])
        page = browser.new_page(viewport={"width": 2200, "height": 1200})
        page.set_default_timeout(90_000)
        page.on("console", lambda m: errors.append(m.text) if m.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        yield page, errors, requests


@contextmanager
def serving_ui(folder):
    """Start ``concrete-bench ui`` and yield the address that it prints."""
    with subprocess.Popen([*COMMAND, "ui"], cwd=folder, stdout=subprocess.PIPE, text=True) as ui:
        try:
            yield next(line.split()[-1] for line in ui.stdout if "http://" in line)
        finally:
            started = psutil.Process(ui.pid).children(recursive=True)
            ui.terminate()
    wait_for(lambda: not any(map(_is_alive, started)), 30)


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
