"""Every test runs in four settings, among which each pair of screen, `learn` and rebuild occurs.

The browser, the servers and the staged offices are shared. Each test gets the office's store as it was staged.
"""

import shutil
import sqlite3
from contextlib import ExitStack
from typing import NamedTuple

import pytest
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST
from playwright.sync_api import expect, sync_playwright

from central.config.daemon import CentralSettings
from central.console.app import create_app
from central.console.guard import COOKIE
from central.console.server import serve
from central.operations import accounts, concluding
from tests.console.office import Office, health
from tests.console.visits import PASSWORD

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}
# Pages ask for news eight times as often, and each tone that they play is counted.
PAGE_SETUP = """
const wait = setTimeout, start = OscillatorNode.prototype.start;
window.setTimeout = (work, ms) => wait(work, ms === 2000 ? 250 : ms);
window.tones = 0;
OscillatorNode.prototype.start = function (time) { window.tones++; start.call(this, time); };
"""
expect.set_options(timeout=20_000)


class Setting(NamedTuple):
    screen: str
    learn: str
    rebuilds: str


SETTINGS = [
    Setting("desktop", "everyone", "prompt"),
    Setting("phone", "everyone", "delayed"),
    Setting("desktop", "listed", "delayed"),
    Setting("phone", "listed", "prompt"),
]


@pytest.fixture(scope="package", params=SETTINGS, ids="-".join)
def setting(request):
    return request.param


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="package")
def offices(tmp_path_factory):
    """For each `learn`: the office, its console's address, and a copy of its store."""
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(CHEAPEST))
        staged = {}
        for learn in ("everyone", "listed"):
            office = Office(tmp_path_factory.mktemp(learn), learn)
            for role in ("admin", "guard"):
                accounts.add_user(office.context(), role, role, PASSWORD)
            app = create_app(office.folder, office.policy, health=lambda office=office: office.health)
            url = stack.enter_context(serve(app, CentralSettings(listen="127.0.0.1:0")))
            office.db.backup(copy := sqlite3.connect(":memory:"))
            staged[learn] = office, url, copy
        yield staged


@pytest.fixture
def office(offices, setting, monkeypatch):
    office, _, copy = offices[setting.learn]
    copy.backup(office.db)
    for file in office.folder.iterdir():  # the ledger of erasures and withdrawals
        if file.is_file() and not file.name.startswith("central.db"):
            file.unlink()
    office.health, office.delayed = health(), setting.rebuilds == "delayed"
    if office.delayed:
        monkeypatch.setattr(concluding, "QUICK_TRACKS", 10)
    return office


@pytest.fixture(scope="package")
def tab(browser, offices, setting):
    with browser.new_context(base_url=offices[setting.learn][1], **SCREENS[setting.screen]) as context:
        context.add_init_script(PAGE_SETUP)
        page = context.new_page()
        page.faults = []
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: page.faults.append(error.message))
        page.on("console", lambda message: "Content Security" in message.text and page.faults.append(message.text))
        page.on("response", lambda response: response.status >= 500 and page.faults.append(response.url))
        yield page


@pytest.fixture
def become(tab, office, offices, setting):
    def become(user):
        secret = accounts.sign_in(office.context(), user, PASSWORD, "test")
        tab.context.add_cookies([{"name": COOKIE, "value": secret, "url": offices[setting.learn][1]}])

    return become


@pytest.fixture
def page(tab, become):
    """Signed in as an administrator. The test fails if a script or the server does, or the page is too wide."""
    become("admin")
    tab.faults.clear()
    yield tab
    width = tab.evaluate("document.documentElement.scrollWidth")
    tab.goto("/healthz")
    tab.evaluate("sessionStorage.clear()")
    assert (tab.faults, width) == ([], tab.viewport_size["width"])
