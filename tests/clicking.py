"""The app in a real process, and a user who works it with the mouse."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil

from browsing import browser_page, is_alive
from helpers import COMMAND, SAMPLES, wait_for


@contextmanager
def serving_app(folder, *options, command=COMMAND, env=None):
    """Start ``concrete-bench app``, and yield its address and its process.

    Afterwards, whatever it started must be gone, and it must have printed no traceback.
    """
    arguments = [*command, "app", "--no-browser", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(arguments, cwd=folder, env=env, **pipes) as app:
        try:
            yield next(line.split()[-1] for line in app.stdout if "http://" in line), app
        finally:
            started = psutil.Process(app.pid).children(True) if app.poll() is None else []
            app.terminate()
        assert "Traceback" not in app.communicate(timeout=30)[0]
    wait_for(lambda: not any(map(is_alive, started)), 30)


@contextmanager
def using_app(address):
    """Yield a user in a new browser, which must load nothing from elsewhere and meet no fault."""
    with browser_page() as (page, errors, requests):
        user = User(page, address)
        yield user
        assert "This could not be done" not in user.text
    assert [url for url in requests if not url.startswith((address, "data:", "blob:"))] == []
    # Streamlit first looks for its server under a screen's own path.
    assert [error for error in errors if "status of 404" not in error] == []


def from_a_workbook_to_a_design(user):
    """With no key pressed. Return the commands that were shown on the way."""
    user.drop(SAMPLES / "reading/thesis.xlsx")
    user.press("Use this table")
    commands = user.commands
    user.press("Compare models")
    user.press("Start")
    user.see("Verdict for thesis", 600)
    user.wait()
    commands += user.commands
    user.press("Design a mix")
    user.choose("Strength", "C12/15")
    user.choose("CO₂ factor of Bagasse ash (kg/m³)", "0.05")
    user.press("Design the mix")
    return commands + user.commands


class User:
    def __init__(self, page, address):
        self.page, self.address = page, address
        page.set_viewport_size({"width": 1280, "height": 900})
        page.goto(address)
        page.get_by_role("link", name="4 Design").wait_for()
        self.wait()

    def wait(self):
        """Until the screen is drawn, and has stayed so for a moment."""
        for _ in range(2):
            self.page.wait_for_timeout(350)
            self.page.wait_for_selector("[data-test-script-state=notRunning]")
            self.page.wait_for_selector("[data-testid=stSkeleton]", state="detached")

    def see(self, text, seconds=90):
        self.page.get_by_text(text).locator("visible=true").first.wait_for(timeout=seconds * 1000)

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text()

    def go_to(self, screen):
        self.page.get_by_role("link", name=re.compile(rf"\d {screen}")).click()
        self.wait()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.wait()

    def click(self, text):
        self.page.get_by_text(text, exact=True).locator("visible=true").click()
        self.wait()

    def drop(self, file):
        self.page.locator("input[type=file]").set_input_files(file)
        self.page.wait_for_timeout(600)
        self.wait()

    def list(self, title):
        return self.page.get_by_role("combobox", name=title, exact=True)

    def choose(self, title, option):
        """A long list holds only the options in view, so it is scrolled with the wheel."""
        self.list(title).click()
        wanted = self.page.get_by_role("option", name=option, exact=isinstance(option, str))
        self.page.get_by_role("listbox").hover()
        for distance in [0, -5000, *[200] * 40]:
            self.page.mouse.wheel(0, distance)
            self.page.wait_for_timeout(150)
            if wanted.count():
                break
        wanted.first.click()
        self.wait()

    def box(self, title):
        return self.page.get_by_role("spinbutton", name=title, exact=True)

    def type(self, title, number):
        self.box(title).fill(str(number))
        self.box(title).press("Enter")
        self.wait()

    def download(self, name, folder):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name, exact=True).first.click()
        path = Path(folder, download.value.suggested_filename)
        download.value.save_as(path)
        return path

    @property
    def commands(self):
        blocks = self.page.locator("pre code").locator("visible=true")
        blocks.first.wait_for()
        return blocks.all_inner_texts()

    def table(self, header):
        """Give the rows of the first table with this header, the headers first."""
        table = self.page.locator("table", has=self.page.locator("th", has_text=header)).first
        return [row.locator("th, td").all_inner_texts() for row in table.locator("tr").all()]
