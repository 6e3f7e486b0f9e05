"""An investigator's work: searching, following a face, correcting it, and handing an incident on."""

import csv
import re

from playwright.sync_api import expect

from central.operations.review import review
from tests.central.world import badge, links
from tests.console.browser.steps import button, click, download, follow, open_alone, shown, worked_in
from tests.console.office import REISSUED, TODAY, YESTERDAY
from tests.console.staged import CARD, OWNER


def find(page, text):
    page.get_by_label("Card number or name").fill(text)
    with page.expect_navigation():
        click(page, "Find")


def test_a_window_of_time_is_one_search_away(page):
    page.goto("/entries")
    page.get_by_label("Day", exact=True).fill(str(TODAY))
    page.get_by_label("From").fill("09:30")
    page.get_by_label("To", exact=True).fill("11:00")
    click(page, "Search")
    expect(page.locator(".row b")).to_have_text(["Not identified", "Swipe only", "Swipe only", "No face seen"])
    expect(page.locator("#gaps")).to_contain_text(f"No camera covered south from {shown(TODAY)}, 10:00:00 to 10:30:00")
    _, file = download(page, button(page, "CSV"))
    rows = list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))
    assert [row["kind"] for row in rows] == ["face", "swipe", "swipe", "body"]
    page.get_by_role("combobox", name="Door").select_option("north")
    page.get_by_label("State").select_option("Refused swipe")
    click(page, "Search")
    expect(page.locator(".row")).to_contain_text(["card 9999"])
    expect(page.locator("#gaps")).to_have_count(0)


def test_find_forgives_spelling_and_opens_only_whom_it_names(page):
    page.goto("/people")
    find(page, "manager cafe d'ete")
    expect(page.locator(".tile b")).to_have_text([f"Café d’Été Day Manager {badge(1)}"])
    find(page, "Cafe Manager")
    expect(page.locator(".tile code")).to_have_text([badge(1), badge(2)])
    find(page, f"holder l 0{CARD}")
    expect(page.locator("#users a .tag")).to_have_text(["someone else", "owner"])


def test_each_time_is_the_passages_own_and_carries_its_day(page, office):
    page.goto(f"/person?id={CARD}")
    owners = page.locator("#users a", has_text="owner").inner_text()
    expect(page.locator("h1 + p")).to_contain_text(f"Last seen {re.search(r'Last at [a-z]+, (.*)', owners)[1]}")
    expect(page.locator("#users a").first).to_contain_text("13:00:00")
    expect(page.locator(".observation b").first).to_have_text("13:00:00")
    page.locator("#users a").first.click()
    expect(page.locator("h1 + p")).to_have_text(f"{shown(TODAY)}, 13:00:00")
    follow(page, "Their journeys")
    expect(page.locator("figcaption b")).to_have_text(["13:00:00"])
    expect(page.locator("main")).to_contain_text("counts as a new person after midnight")
    page.goto(f"/track?track={office.tracks_of(OWNER)[-1].name}")
    expect(page.locator("#journey")).to_contain_text(shown(YESTERDAY))


def test_an_old_alert_opens_the_holder_of_its_time(page, office):
    page.goto(f"/alert?alert={office.alert_on(office.old_theft)}")
    follow(page, "This card")
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Holder K {REISSUED}")
    follow(page, "Erase…")
    expect(page.locator("dd").first).to_have_text("Holder K")
    find(page, REISSUED)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Second Holder")
    find(page, "Holder K")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Holder K")


def test_this_is_the_owner_names_who_said_so_and_can_be_undone(page, office):
    page.goto(f"/alert?alert={office.alert_on(office.theft)}")
    click(page, "This is the owner")
    expect(page.locator("#corrections")).to_contain_text("admin")
    worked_in(page, office)
    expect(page.locator("#faces")).to_contain_text(f"Holder L {CARD} was taken for someone else at their own card")
    expect(page.locator("#faces")).to_contain_text("Withdrawn. An operator corrected who this person is.")
    click(page, "Undo")
    worked_in(page, office)
    expect(page.locator("#review .tag")).to_have_text("open")


def test_merge_by_picture_then_split_and_undo_the_split(page, office):
    first, second = office.visits
    journey = page.locator(f"#journey img[src$={second.name}]")
    page.goto(f"/track?track={first.name}")
    click(page.locator("#similar .question").filter(has=page.locator(f"img[src$={second.name}]")), "Same")
    worked_in(page, office)
    expect(journey).to_be_visible()
    click(page.locator("#journey"), "Different")
    worked_in(page, office)
    expect(journey).to_have_count(0)
    click(page.locator("#corrections"), "Undo")
    worked_in(page, office)
    expect(journey).to_be_visible()


def test_joining_two_holders_is_asked_twice_and_any_split_parts_them(page, office):
    before = links(office.db)
    one = office.tracks_of(3)[0].name
    page.goto(f"/track?track={one}")
    choice = page.locator("#similar .question", has_text="Holder").first
    other = choice.locator("img").last.get_attribute("src").partition("=")[2]
    click(choice, "Same")
    expect(page.locator("#join figcaption code")).to_have_text([badge(3), before[other]])
    assert office.db.execute("SELECT count(*) FROM corrections").fetchone()[0] == 0
    click(page, "They are one person")
    worked_in(page, office)
    expect(page.locator("#corrections")).to_contain_text("One person")

    mine, theirs = (
        next(name for name in before if before[name] == before[face] and name != face) for face in (one, other)
    )
    fields = {"csrf": page.locator("[name=csrf]").first.input_value(), "kind": "split", "track": mine, "other": theirs}
    assert page.request.post("/correct", form=fields).ok
    office.catch_up()
    assert links(office.db) == before


def test_an_id_that_is_not_linked_says_what_it_needs(page, office):
    page.goto(f"/person?id={badge(20)}")
    needs = "Record a consent" if office.policy.privacy.learn == "listed" else "Pick the holder from the shortlist"
    follow(page.locator("#needs"), needs)
    if office.policy.privacy.learn == "everyone":
        click(page.locator("#faces"), "Confirm")
        worked_in(page, office)
        expect(page.locator("h1 .tag")).to_have_text("linked")
    else:
        expect(page.get_by_label("ID", exact=True)).to_have_value(badge(20))


def test_an_ambiguous_id_offers_to_merge_its_two_faces(page, office):
    office.db.execute("UPDATE identities SET state = 'ambiguous', person = NULL WHERE badge = ?", (CARD,))
    page.goto(f"/person?id={CARD}")
    click(page.locator("#similar"), "Merge")
    expect(page.locator("#corrections")).to_contain_text("One person")


def test_an_exported_incident_tells_its_story_with_no_other_file(page, office):
    alert = office.alert_on(office.theft)
    review(office.context("guard"), [alert], "confirmed", "open", "Told the holder")
    page.goto(f"/alert?alert={alert}")
    page.get_by_label("Reason").fill("Case 12")
    click(page, "Hold")
    expect(button(page, "Release")).to_be_visible()
    name, file = download(page, page.get_by_role("link", name="Export"))
    assert name == f"incident-{TODAY}-130000-north-{alert[:7]}.zip"
    open_alone(page, file, "incident.html")
    for text in ("Case 12", "Confirmed by guard", "Told the holder", "On file from"):
        expect(page.locator("main")).to_contain_text(text)
    for picture in (page.locator(".versus img").first, page.locator(".versus img").last):
        expect(picture).to_have_js_property("naturalWidth", 112)
