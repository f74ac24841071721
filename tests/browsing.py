"""A real browser and a real MLflow UI, both confined to this computer."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from helpers import COMMAND, wait_for
from sweeping import free_port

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


def scroll_to_row(page, heading):
    """Return a row of the compared metrics. MLflow builds only the cells that are in view."""
    search = """heading => {
        const cells = [...document.querySelectorAll('.ReactVirtualized__Grid [role=row] > div')];
        const first = cells.find(cell => cell.innerText.trim() === heading);
        const row = cells.filter(cell => first && cell.style.top === first.style.top);
        if (row.length > 1) return row.map(cell => cell.innerText).join(' ');
        const grid = [...document.querySelectorAll('.ReactVirtualized__Grid')].at(-1);
        if (grid) grid.scrollTop += 200;
    }"""
    return page.wait_for_function(search, arg=heading, polling=300, timeout=40_000).json_value()


@contextmanager
def serving_ui(folder):
    """Start ``concrete-bench ui`` and yield the address that it prints."""
    # Two tests that start at once would both find the usual port free.
    command = [*COMMAND, "ui", "--port", str(free_port())]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as ui:
        try:
            yield next(line.split()[-1] for line in ui.stdout if "http://" in line)
        finally:
            started = psutil.Process(ui.pid).children(recursive=True)
            ui.terminate()
    wait_for(lambda: not any(map(is_alive, started)), 30)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
