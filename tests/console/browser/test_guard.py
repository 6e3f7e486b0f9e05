"""A guard's shift: the doors, the inbox and the cards."""

import time
from copy import deepcopy

from playwright.sync_api import expect

from central.operations.review import review
from tests.central.world import badge
from tests.console.browser.steps import button, click, double_click, follow, shown, worked_in
from tests.console.office import FAILURE, TODAY, TOPIC, at, health
from tests.console.staged import CARD
from tests.console.visits import PASSWORD


def test_live_puts_each_doors_state_first_and_follows_it(page, office):
    office.db.execute("UPDATE doors SET caught = 0.87, false_per_1000 = 1.25")
    page.goto("/")
    south, north = page.locator(".door").all()
    expect(south).to_contain_text("south blind Camera south is silent. Run doorsight doctor", use_inner_text=True)
    expect(south).to_contain_text("Camera south is down")
    expect(south).not_to_contain_text("Catches")
    expect(north).to_contain_text("Catches about 87% of thefts")
    expect(north.locator(".sources > *")).to_have_text(["Camera north", "Reader", "17 entries today"])
    assert [text for text in (TOPIC, FAILURE) if text in page.locator("main").inner_text()] == []
    office.health = health(south_is_down=False)
    expect(south.locator("h3 .tag")).to_have_text("protected")
    office.health = health()
    follow(page, "See why")
    expect(page.locator("#boxes")).to_contain_text(FAILURE)


def test_a_theft_arrives_with_a_sound_and_the_focus_stays(page, office):
    page.goto("/")
    page.keyboard.press("j")
    page.keyboard.press("j")
    focused = page.locator("a.row:focus").get_attribute("href")
    expect(page.locator("#sound")).to_have_accessible_name("Sound is on")
    world = deepcopy(office.world)
    world.events, world.now_s = [], time.time() - 600
    world.enter(5, door="south")
    office.arrive(world)
    expect(page.locator("#entries .row").first).to_contain_text("Holder F")
    assert page.evaluate("tones") == 0
    world.enter(55, cards={55: badge(6)})
    office.arrive(world)
    expect(page.locator("#alerts .row").first).to_contain_text("swiped the card of Holder G")
    page.wait_for_function("() => tones > 0")
    expect(page.locator("a.row:focus")).to_have_attribute("href", focused)


def test_a_guard_clears_the_inbox_by_keyboard(page, office, become):
    become("guard")
    page.goto("/alerts")
    expect(page.locator("a.row", has_text="and 2 more alerts")).to_have_count(1)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".versus figcaption b")).to_have_text(["Swiped the card", "Owns the card"])
    expect(page.get_by_role("link", name="Export")).to_have_count(0)
    page.wait_for_load_state()
    page.keyboard.press("n")
    page.keyboard.type("Called desk")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(page.locator("#review blockquote p")).to_have_text("Called desk")
    page.keyboard.press("j")
    expect(page.locator("#related a.row")).to_have_count(2)
    page.wait_for_load_state()
    page.keyboard.press("Shift+D")
    expect(page.locator("#review .tag")).to_have_text("dismissed")
    page.keyboard.press("i")
    follow(page, "dismissed")
    expect(page.locator("a.row", has_text=f"Dismissed by guard on {shown(TODAY)}")).to_have_count(3)
    follow(page, "confirmed")
    expect(page.locator("a.row")).to_contain_text("guard: Called desk")


def test_a_double_click_decides_once_and_a_stale_page_overwrites_nobody(page, office):
    alert = office.alert_on(office.theft)
    page.goto(f"/alert?alert={alert}")
    double_click(page, "Confirm")
    expect(page.locator("#review .tag")).to_have_text("confirmed")
    click(page, "Reopen")
    expect(page.locator("#review .tag")).to_have_text("open")

    review(office.context("guard"), [alert], "confirmed", "open")
    page.get_by_label("Note").fill("Looks like the owner")
    click(page, "Dismiss")
    expect(page.locator(".refusal")).to_contain_text("Meanwhile guard confirmed it")
    expect(page.locator("#review .tag")).to_have_text("confirmed")
    expect(page.get_by_label("Note")).to_have_value("Looks like the owner")
    query = "SELECT actor, action FROM audit WHERE action IN ('confirm', 'dismiss', 'reopen')"
    assert [*map(tuple, office.db.execute(query))] == [("admin", "confirm"), ("admin", "reopen"), ("guard", "confirm")]


def test_a_lost_card_raises_an_alert_and_a_shared_one_none(page, office, become):
    become("guard")
    page.goto(f"/person?id={badge(6)}")
    click(page, "Mark lost")
    expect(page.locator("#card")).to_contain_text("Marked lost by guard")
    expect(button(page, "It is found")).to_be_visible()
    page.goto(f"/alert?alert={office.alert_on(office.theft)}")
    click(page, "Mark shared")
    worked_in(page, office)
    expect(page.locator("#card")).to_contain_text("Marked shared by guard")

    office.db.execute("UPDATE card_marks SET since_s = ? WHERE mark = 'lost'", (at(TODAY, "13:30"),))
    world = deepcopy(office.world)
    world.events, world.now_s = [], at(TODAY, "14:00")
    world.enter(6)
    world.enter(56, cards={56: CARD})
    world.enter(6, hidden=[6])
    office.arrive(world)
    page.goto(f"/alerts?day={TODAY}&from_time=13:30")
    expect(page.locator("a.row")).to_have_count(1)
    expect(page.locator("a.row")).to_contain_text("their own card after it was marked lost")
    page.goto("/")
    expect(page.locator("#entries .row").first).to_contain_text("lost card")


def test_signing_in_and_out(page, office, become):
    assert page.goto("/sign-in").ok
    expect(page.get_by_role("heading", level=1)).to_have_text("Live")
    page.goto("/people")
    become("guard")  # in another tab
    click(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.goto("/alerts").status == 401
    page.get_by_label("Name", exact=True).fill("guard")
    page.get_by_label("Password").fill("not the password")
    click(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("Wrong name or password.")
    expect(page.get_by_label("Name", exact=True)).to_have_value("guard")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Sign in")
    expect(page.get_by_role("heading", level=1)).to_have_text("Alerts")
