import html
import io
import re
import zipfile

from central.console.app import create_app
from central.monitoring.health import BoxHealth, DoorHealth, DoorSource, SiteHealth
from central.operations.review import review
from central.privacy import consent, holds
from central.store.videos import store_video
from protocol.health import BoxStatus, SourceHealth
from protocol.video import VideoLink
from tests.console.office import health
from tests.console.visits import signed_in, with_token
from tests.privacy.lobby import DAY_S, START_S

ADD_DOOR = "INSERT INTO doors (zone, delay_s, spread_s, passages, trusted, withheld) VALUES (?, 0, 1, 30, 1, 7)"
MARKUP = "<script>x</script>\"'><b id=m>/../&{{7*7}}"


def crawl(client):
    """Every page, picture and download that links lead to from Live."""
    queue, answers = ["/"], {}
    for address in queue:
        if address not in answers:
            answers[address] = client.get(address)
            queue += map(html.unescape, re.findall(r'(?:href|src)="(/[^"]*)"', answers[address].text))
    return answers


def stage_theft(lobby, badge="4711", zone="north"):
    lobby.owner(badge, [0, 600])
    thief = lobby.face(1200, "thief", zone=zone)
    lobby.swipe(1200, badge, thief, zone=zone)
    return thief, lobby.alert(thief, "wrong-face", badge)


def test_every_page_of_an_empty_site_opens(app, lobby):
    answers = crawl(signed_in(app, lobby.context(), "admin"))
    assert {"/people", "/alerts", "/corrections", "/consent", "/audit"} < answers.keys()
    assert {answer.status_code for answer in answers.values()} == {200}


def test_live_tells_of_a_doors_withheld_alerts(lobby):
    app = create_app(lobby.folder, lobby.policy, health=health)
    lobby.db.execute(ADD_DOOR, ("north",))
    assert "7 alerts withheld" in signed_in(app, lobby.context(), "viewer").get("/").text


def test_markup_stays_text_on_every_page(lobby):
    thief, alert = stage_theft(lobby, MARKUP, zone=MARKUP)
    lobby.roster(MARKUP, MARKUP)
    lobby.db.execute("UPDATE tracks SET name = ? || id", (MARKUP,))
    lobby.db.execute(ADD_DOOR, (MARKUP,))
    lobby.db.execute("INSERT INTO corrections VALUES (1, 'is', 1, ?1, NULL, ?1, 0, NULL)", (MARKUP,))
    consent.add(lobby.context(), consent.Grant(MARKUP))
    holds.hold(lobby.context(), alert, MARKUP)
    review(lobby.context(), [alert], "confirmed", "open", MARKUP)
    status = BoxStatus(
        state="online", instance="i", sources=(SourceHealth(name=MARKUP, role="camera", state="failing"),)
    )
    sources = (DoorSource(MARKUP, MARKUP, False, MARKUP),)
    door = DoorHealth(
        zone=MARKUP,
        state="blind",
        remedy=f"`{MARKUP}`",
        reason=MARKUP,
        counts_bodies=True,
        cameras=sources,
        readers=sources,
    )
    site = SiteHealth((MARKUP,), (BoxHealth(MARKUP, "online", 0, None, status, (MARKUP,)),), doors=(door,))
    admin = signed_in(create_app(lobby.folder, lobby.policy, health=lambda: site), lobby.context(), "admin")

    answers = crawl(admin)
    assert {answer.status_code for answer in answers.values()} == {200}
    pages = {address: answer.text for address, answer in answers.items() if "html" in answer.headers["Content-Type"]}
    for path in ("/people", "/consent", "/audit", "/alerts", "/person", "/entries", "/roster"):
        pages[f"{path} typed"] = admin.get(path, params=dict.fromkeys(("q", "id", "status", "door"), f"{MARKUP}?")).text
    export = admin.get("/api/v1/alert/export", params={"alert": alert})
    pages["incident"] = zipfile.ZipFile(io.BytesIO(export.content)).read("incident.html").decode()
    export = admin.get("/api/v1/person/export", params={"id": MARKUP})
    pages["export"] = zipfile.ZipFile(io.BytesIO(export.content)).read("person.html").decode()
    table = {"file": (f"{MARKUP}.csv", f"id,name,{MARKUP}\n1{MARKUP},{MARKUP},x\n")}
    for path in ("/consent/upload", "/roster/upload"):
        pages[path] = admin.post(path, data={"csrf": admin.csrf}, files=table).text
    assert [address for address, page in pages.items() if "<script>x" in page or "<b id=m" in page] == []
    showing = {address.partition("?")[0] for address, page in pages.items() if "&lt;script&gt;x" in page}
    assert showing >= {"/", "/people", "/person", "/track", "/journeys", "/alert", "/erase", "/audit", "incident"}
    assert showing >= {"/doors", "/entries", "/roster", "/consent/upload", "/roster/upload", "export"}
    assert thief.thumbnail in [answer.content for answer in answers.values()]


def test_a_viewer_is_shown_no_link_that_they_may_not_follow(app, lobby):
    stage_theft(lobby)
    answers = crawl(signed_in(app, lobby.context(), "viewer"))
    assert {answer.status_code for answer in answers.values()} == {200}
    assert {action for answer in answers.values() for action in re.findall(r'"post" action="(.*?)"', answer.text)} == {
        "/sign-out"
    }


def test_with_thumbnails_off_no_picture_is_served(lobby):
    thief, _ = stage_theft(lobby)
    admin = signed_in(create_app(lobby.folder, lobby.context(thumbnails=False).policy), lobby.context(), "admin")
    answers = [answer for address, answer in crawl(admin).items() if "/person/export" not in address]
    assert not any(b"<img" in answer.content or thief.thumbnail in answer.content for answer in answers)
    assert admin.get("/api/v1/face", params={"track": thief.name}).status_code == 404


def test_the_api_says_who_has_been_using_a_card_and_the_audit_log_says_who_asked(app, lobby):
    thief, alert = stage_theft(lobby)
    lobby.swipe(1800, "4711", lobby.face(1800, "unmatched"))
    lobby.swipe(2400, "4711")
    api = with_token(app, lobby.context(), "admin")

    def users():
        return [(user["standing"], user["swipes"]) for user in api.get("/api/v1/person?id=4711").json()["users"]]

    assert users() == [("someone else", 1), ("owner", 2), ("unsure", 1)]
    incident = api.get("/api/v1/alert", params={"alert": alert}).json()["alert"]
    assert (incident["passage"]["track"], incident["owner"]["id"]) == (thief.name, "4711")
    api.put("/api/v1/alert/review", params={"alert": alert}, json={"status": "dismissed"})
    assert users() == [("owner", 2), ("unsure", 1), ("unsure", 1)]
    assert [len(api.get(f"/api/v1/alerts?status={shelf}").json()) for shelf in ("open", "dismissed")] == [0, 1]
    log = [(entry["actor"], entry["action"]) for entry in api.get("/api/v1/audit?id=4711").json()]
    assert log == [("token:admin", action) for action in ("look up", "dismiss", "look up", "look up")]


def test_an_unlisted_id_shows_no_face_and_takes_no_correction(app, lobby):
    face = lobby.face(0, "p")
    lobby.swipe(0, "4711", face)
    lobby.identity("4711", "unlisted")
    admin = signed_in(app, lobby.context(), "admin")
    assert "<img" not in admin.get("/person?id=4711").text
    assert [passage["swiped"] for passage in admin.get("/api/v1/passages").json()] == [None]
    claim = {"kind": "is", "track": face.name, "id": "4711"}
    refusal = with_token(app, lobby.context(), "admin").post("/api/v1/corrections", json=claim)
    assert (refusal.status_code, "no recorded consent" in refusal.json()["detail"]) == (400, True)


def test_a_reissued_card_shows_each_holder_apart(app, lobby):
    lobby.roster("4711", "Holder A")
    lobby.roster("4711", "Holder B", since_s=START_S + 3 * DAY_S)
    lobby.owner("4711", [0, 600])
    api = with_token(app, lobby.context(), "viewer")
    latest = api.get("/api/v1/person?id=4711").json()
    earlier = api.get("/api/v1/person", params={"id": "4711", "held_on": latest["other_holders"][0]["held_on"]}).json()
    assert (latest["holder"]["name"], latest["state"], latest["swipes"]) == ("Holder B", "unseen", 0)
    assert (earlier["holder"]["name"], earlier["state"], earlier["swipes"]) == ("Holder A", "linked", 2)
    assert [(row["name"], row["face"]) for row in api.get("/api/v1/people").json()] == [("Holder B", None)]


def test_the_audit_log_names_no_later_holder_for_an_earlier_ones_alert(app, lobby):
    lobby.roster("4711", "Holder A")
    _, alert = stage_theft(lobby)
    lobby.roster("4711", "Holder B", since_s=START_S + 3 * DAY_S)
    api = with_token(app, lobby.context(), "admin")
    api.get("/api/v1/alert", params={"alert": alert})
    api.get("/api/v1/person?id=4711&held_on=2026-02-02")
    entries = api.get("/api/v1/audit?q=holder a").json()
    assert [(entry["name"], entry["alert"]) for entry in entries] == [("Holder A", None), ("Holder A", alert)]


def test_an_alert_gives_its_chance_its_video_and_its_question(app, lobby):
    thief, alert = stage_theft(lobby)
    lobby.db.execute("UPDATE alerts SET chance = 0.64, refused = TRUE, asks_reissue = TRUE")
    store_video(lobby.db, lobby.row(thief), VideoLink(url="https://nvr.invalid/play?camera=3&t=1"))
    admin = signed_in(app, lobby.context(), "admin")
    page = admin.get("/alert", params={"alert": alert}).text
    wanted = ("about 64%", "tried the card of", 'href="https://nvr.invalid/play?camera=3&amp;t=1"', "card reissued?")
    assert [text for text in wanted if text not in page] == []
    form = admin.get(html.unescape(re.search(r'href="([^"]*)">Name its new holder', page)[1])).text
    assert 'name="id" value="4711"' in form and 'name="since" value="2026-02-02"' in form


def test_a_shared_id_lists_its_regulars_and_a_linked_one_its_protection(app, lobby):
    lobby.owner("4711", [0])
    for at_s, person in ((600, "first"), (1200, "second")):
        lobby.swipe(at_s, "van", lobby.face(at_s, person))
    lobby.identity("van", "shared")
    lobby.db.execute("UPDATE swipe_verdicts SET verified = TRUE")
    lobby.db.execute("UPDATE identities SET caught = 0.42, false_per_1000 = 2.6, advice = 'Add light.'")
    viewer = signed_in(app, lobby.context(), "viewer")
    assert [user["standing"] for user in viewer.get("/api/v1/person?id=van").json()["users"]] == ["regular"] * 2
    assert "Shared by several people" in viewer.get("/person?id=van").text
    page = viewer.get("/person?id=4711").text
    assert [text for text in ("<b>42%</b> of thefts", "3 swipes in 1,000", "Add light.") if text not in page] == []


def test_a_row_of_the_roster_keeps_its_time_of_day_when_only_its_name_changes(app, lobby):
    lobby.roster("4711", "Holder A", since_s=START_S)
    api = with_token(app, lobby.context(), "admin")
    change = {"id": "4711", "name": "Holder B", "since": "2026-02-02", "until": "2026-06-30", "replaces_s": START_S}
    api.put("/api/v1/roster", json=change)
    (row,) = api.get("/api/v1/roster").json()
    assert (row["since_s"], row["current"]["name"], row["in_file"]["name"]) == (START_S, "Holder B", "Holder A")
    assert "to Tue 30 Jun 2026" in signed_in(app, lobby.context(), "admin").get("/roster").text


def test_only_the_file_that_was_previewed_is_recorded(app, lobby):
    admin = signed_in(app, lobby.context(), "admin")

    def upload(table, previewed=""):
        fields = {"csrf": admin.csrf, "previewed": previewed}
        return admin.post("/consent/upload", data=fields, files={"file": ("list.csv", table)}).text

    digest = re.search(r'name="previewed" value="(\w+)"', upload("id\n1\n"))[1]
    upload("id\n2\n", digest)
    assert lobby.column("SELECT badge FROM consents") == []
    upload("id\n1\n", digest)
    assert lobby.column("SELECT badge FROM consents") == ["1"]


def test_the_preview_of_an_erasure_is_a_look_up(app, lobby):
    lobby.owner("4711", [0])
    admin = signed_in(app, lobby.context(), "admin")
    for path in ("/erase", "/api/v1/person/erasure"):
        admin.get(f"{path}?id=4711")
    assert [entry["action"] for entry in admin.get("/api/v1/audit?id=4711").json()] == ["look up"] * 2


def test_openapi_describes_every_operation_and_its_token(app, lobby):
    description = with_token(app, lobby.context(), "viewer").get("/api/v1/openapi.json").json()
    operations = [operation for path in description["paths"].values() for operation in path.values()]
    assert len(operations) > 20
    assert all(operation["description"] and operation["security"] for operation in operations)
    assert "users" in description["components"]["schemas"]["Person"]["properties"]
