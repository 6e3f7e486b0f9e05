import shutil
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from central.config.daemon import CentralSettings
from central.console.app import create_app
from central.console.server import serve
from central.operations import accounts
from tests.central.world import links
from tests.console.staged import CARD, OWNER
from tests.console.visits import PASSWORD
from tests.privacy.lobby import traces_on_disk

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, staged):
    """Signed out. The test fails if a script fails or the content policy blocks anything."""
    accounts.add_user(staged.context(), "officer", "admin", PASSWORD)
    app, faults = create_app(staged.folder, staged.policy), []
    with serve(app, CentralSettings(listen="127.0.0.1:0")) as url, browser.new_context(base_url=url) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
    assert faults == []


def click(scope, button):
    scope.get_by_role("button", name=button, exact=True).first.click()


def sign_in(page, address="/", password=PASSWORD):
    page.goto(address)
    page.get_by_label("Name", exact=True).fill("officer")
    page.get_by_label("Password").fill(password)
    click(page, "Sign in")
    page.wait_for_load_state()


def test_signing_in_leads_to_the_page_that_was_asked_for(page):
    sign_in(page, "/alerts", password="not the password")
    expect(page.get_by_role("alert")).to_have_text("Wrong name or password.")
    sign_in(page, "/alerts")
    expect(page.get_by_role("heading", level=1)).to_have_text("Alerts")
    click(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.goto("/alerts").status == 401


def test_who_has_been_using_a_stolen_card_takes_two_clicks(page, staged):
    sign_in(page)
    page.get_by_label("Card number or name").click()
    page.keyboard.type(CARD)
    click(page, "Find")
    users = page.locator("#users a")
    expect(users.locator(".tag")).to_have_text(["someone else", "owner"])
    assert staged.theft.name in users.first.locator("img").get_attribute("src")

    users.first.click()
    expect(page.locator(".versus figcaption b")).to_have_text(["Swiped the card", "Owns the card"])
    expect(page.locator(".versus img").last).to_have_js_property("naturalWidth", 112)
    click(page, "Confirm")
    expect(page.locator("#review .tag")).to_have_text("confirmed")
    page.get_by_label("Reason").fill("Case 12")
    click(page, "Hold")
    expect(page.locator("#hold")).to_contain_text("Case 12")
    click(page, "Release")
    expect(page.get_by_label("Reason")).to_be_visible()


def test_a_correction_and_its_undo_show_at_once(page, staged):
    track = staged.tracks_of(OWNER)[0].name
    sign_in(page, f"/track?track={track}")
    expect(page.locator("#who")).to_contain_text(CARD)
    click(page, "Not them")
    expect(page.locator("#who")).to_have_text("Not identified")
    assert track not in links(staged.db)
    click(page.locator("#corrections"), "Undo")
    expect(page.locator("#who")).to_contain_text(CARD)
    page.get_by_role("link", name="Corrections").click()
    expect(page.locator(".row .tag")).to_have_text("undone")


def test_erasure_needs_the_id_typed_and_leaves_nothing(page, staged):
    sign_in(page, f"/person?id={CARD}")
    page.get_by_role("link", name="Erase…").click()
    page.get_by_label("to confirm").fill("yes")
    click(page, "Erase for good")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was erased")
    page.go_back()
    page.get_by_label("to confirm").fill(CARD)
    click(page, "Erase for good")
    expect(page.get_by_role("heading", level=1)).to_have_text("Erased")
    assert traces_on_disk(staged.folder, [], staged.tracks_of(OWNER)) == []
    assert page.goto(f"/person?id={CARD}").status == 404
    page.goto("/audit")
    expect(page.locator(".row").first).to_contain_text("officer erase #")


def test_live_shows_a_new_passage_by_itself_and_fits_a_phone(page, staged):
    page.set_viewport_size({"width": 360, "height": 700})
    sign_in(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("Live")
    staged.world.face(3, time.time(), door="<script>alert(1)</script>" * 3)
    staged.world.store(staged.db)
    expect(page.locator("#live")).to_contain_text("<script>alert(1)</script>")
    for address in ("/", "/people", f"/person?id={CARD}", "/alerts", "/consent", "/audit"):
        page.goto(address)
        assert page.locator("html").bounding_box()["width"] == page.evaluate("document.body.scrollWidth") == 360
