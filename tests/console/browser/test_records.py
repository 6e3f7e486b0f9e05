"""The work of a manager and of a data-protection officer."""

from playwright.sync_api import expect

from tests.central.world import badge
from tests.console.browser.steps import click, double_click, download, follow, open_alone, shown, worked_in
from tests.console.office import TODAY
from tests.console.staged import CARD, OWNER
from tests.privacy.lobby import traces_on_disk


def choose(page, text):
    page.get_by_text("Upload a table").click()
    page.get_by_label("CSV or XLSX").set_input_files(
        {"name": "list.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )
    click(page, "Preview")


def test_the_report_names_nobody(page, become):
    become("guard")
    page.goto("/report")
    report = page.frame_locator("iframe").locator("body")
    expect(report).to_contain_text("at 2 doors")
    expect(report).not_to_contain_text("Holder")
    assert page.locator("iframe").bounding_box()["height"] >= report.bounding_box()["height"]
    name, file = download(page, page.get_by_role("link", name="Download"))
    assert name.endswith(f"-to-{TODAY}.html") and "at 2 doors" in file.read_text()


def test_a_consent_list_is_previewed_before_it_is_recorded(page, office):
    last_day = TODAY.replace(year=TODAY.year + 1, month=6, day=30)
    page.goto("/consent")
    choose(page, f"Card,Department,Until,Parking\n{badge(20)},Stores,{last_day},no\n88,Stores,,no\n,Stores,,no\n")
    page.get_by_label("“Parking” has no bearing").check()
    click(page, "Preview")
    expect(page.locator("#preview dd")).to_contain_text(
        ["“Card” as id", "“Parking”, and 1 row with no ID", "88", "2 added"]
    )
    assert not office.db.execute("SELECT 1 FROM consents WHERE badge = '88'").fetchone()
    click(page, "Record 2 changes")
    expect(page.get_by_role("heading", level=1)).to_have_text("Consent: recorded")
    follow(page, "Back to the list")
    expect(page.locator(".row", has_text=badge(20))).to_contain_text(f"to {shown(last_day)}")


def test_a_refused_form_keeps_its_input(page):
    page.goto("/consent")
    typed = {"ID": "77", "First day, if not today": "2031-02-01", "Last day, if any": "2031-01-01"}
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)
    click(page, "Record")
    expect(page.locator(".refusal")).to_contain_text("would end before it starts")
    assert {label: page.get_by_label(label, exact=True).input_value() for label in typed} == typed
    page.get_by_label("Last day").fill("2031-03-01")
    click(page, "Record")
    expect(page.locator(".row", has_text="77")).to_contain_text("to Sat 1 Mar 2031")
    expect(page.locator(".refusal")).to_have_count(0)


def test_the_roster_is_uploaded_and_edited(page, office):
    page.goto("/roster")
    choose(page, f"id;name;floor\n{badge(20)};New Holder;2\n{CARD};Holder L;1\n")
    expect(page.locator("#preview dd")).to_contain_text(["“name” as name", "“floor”", "None", "1 added 1 unchanged"])
    click(page, "Record 1 change")
    follow(page, "Back to the list")
    follow(page.locator(".row", has_text="New Holder"), "Edit")
    page.get_by_label("Name", exact=True).fill("Renamed Holder")
    click(page, "Save")
    worked_in(page, office)
    follow(page, "Renamed Holder")
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Renamed Holder {badge(20)}")


def test_a_persons_export_is_readable_and_the_audit_log_finds_it_by_name(page, office):
    page.goto(f"/alert?alert={office.alert_on(office.theft)}")
    follow(page, "This card")
    _, file = download(page, page.get_by_role("link", name="Export data"))
    open_alone(page, file, "person.html")
    expect(page.locator("main")).to_contain_text("Holder L")
    expect(page.locator("img")).to_have_count(len(office.tracks_of(OWNER)))
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 112)

    page.goto("/audit")
    page.get_by_label("Filter by").fill("l holder")
    click(page, "Filter")
    expect(page.locator(".row").first).to_contain_text(f"admin export person Holder L {CARD}")
    follow(page, "Wrong face at north")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Wrong face at north")


def test_erasure_shows_whom_it_takes_and_survives_a_double_click(page, office):
    page.goto(f"/erase?id={CARD}")
    expect(page.locator("dd").first).to_have_text("Holder L")
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 112)
    page.get_by_label("to confirm").fill("yes")
    click(page, "Erase for good")
    expect(page.locator(".refusal")).to_contain_text("Nothing was erased")
    page.get_by_label("to confirm").fill(CARD)
    fields = {"csrf": page.locator("[name=csrf]").first.input_value(), "id": CARD, "typed": CARD}
    double_click(page, "Erase for good")
    expect(page.get_by_role("heading", level=1)).to_have_text("Erased")
    assert "<h1>Erased</h1>" in page.request.post("/erase", form=fields).text()
    assert traces_on_disk(office.folder, [], office.tracks_of(OWNER)) == []
    page.goto(f"/alert?alert={office.alert_on(office.theft)}")
    expect(page.locator("#faces")).to_contain_text("a card whose holder has been erased")
