import csv
import re
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from central.export import report
from central.export.results import write_results
from central.store.database import open_store
from tests.central.world import World, badge

HOSTILE = "=<script>alert(1)</script>"


@pytest.fixture
def db(tmp_path):
    """A routine, then a borrowed badge, a tailgater, an ID seen once and a refused swipe."""
    world = World(noise=0.4).routine(rounds=8)
    world.enter(1, cards={1: badge(2)})
    world.enter(3, 50, cards={50: None})
    world.enter(51, cards={51: HOSTILE})
    world.swipe("0999", world.now_s - 30, result="refused")
    with closing(open_store(tmp_path / "state")) as db:
        db.execute("INSERT INTO roster (badge, since_s, name, holder) VALUES (?, 0, '<b>Holder A', '')", (badge(2),))
        world.conclude(db)
        db.execute("UPDATE faces SET thumbnail = CAST('picture' AS BLOB)")
        yield db


def written(db, folder, name):
    write_results(db, folder, ZoneInfo("Asia/Kolkata"), ["<i>a note"])
    text = (folder / name).read_text(encoding="utf-8")
    return list(csv.reader(text.splitlines())) if name.endswith(".csv") else text


def test_the_tables_have_their_fixed_columns(db, tmp_path):
    assert [",".join(written(db, tmp_path, f"{name}.csv")[0]) for name in ("tracks", "identities", "alerts")] == [
        "track,camera,start,end,time,x,y,width,height,person,id,confidence,face,entered",
        "id,state,observations,noise,confidence,reason",
        "time,zone,kind,id,track,alert,severity,chance,name,review,reviewer,note",
    ]


def test_a_borrower_keeps_their_own_id_and_the_alert_names_the_one_swiped(db, tmp_path):
    time, _, kind, swiped, track, *_ = written(db, tmp_path, "alerts.csv")[1]
    assert (kind, swiped) == ("wrong-face", badge(2)) and time.endswith("+05:30")
    assert [row[10] for row in written(db, tmp_path, "tracks.csv") if row[0] == track] == [badge(1)]


def test_a_track_says_whether_it_had_a_face_and_when_it_came_in(db, tmp_path):
    db.execute("UPDATE tracks SET face = 'none' WHERE id = 1")
    db.execute("UPDATE track_verdicts SET entered_s = iif(track = 1, 0.25, NULL)")
    assert {tuple(row[-2:]) for row in written(db, tmp_path, "tracks.csv")[1:]} == {
        ("none", "1970-01-01T05:30:00.250+05:30"),
        ("clear", ""),
    }


def test_withdrawn_alerts_are_left_out(db, tmp_path):
    db.execute("UPDATE alerts SET withdrawn_s = 1 WHERE kind = 'wrong-face'")
    assert [row[2] for row in written(db, tmp_path, "alerts.csv")[1:]] == ["tailgate"]
    assert re.findall("<h3>(Wrong face|Tailgating)", written(db, tmp_path, "report.html")) == ["Tailgating"]


def test_an_alert_carries_its_holder_review_and_notes(db, tmp_path):
    theft = "FROM alerts WHERE kind = 'wrong-face'"
    db.execute(f"INSERT INTO reviews (alert, status, made_by, made_s) SELECT name, 'dismissed', 'officer', 0 {theft}")
    db.execute(f"INSERT INTO notes (alert, text, made_by, made_s) SELECT name, '=lent', 'officer', 0 {theft}")
    db.execute("UPDATE alerts SET chance = iif(kind = 'wrong-face', 0.987654, NULL)")
    assert [row[-5:] for row in written(db, tmp_path, "alerts.csv")[1:]] == [
        ["0.9877", "<b>Holder A", "dismissed", "officer", "'=lent"],
        ["", "", "", "", ""],
    ]


def test_the_report_opens_with_the_summary_and_links_to_the_video(db, tmp_path):
    db.execute(
        """INSERT INTO track_videos (track, url, file, offset_s)
           SELECT track, 'https://nvr.example.org/?a=1&b="', '<i>.mp4', 83 FROM alerts"""
    )
    db.execute("UPDATE identities SET caught = 0.9, advice = 'Light the door.'")
    page = written(db, tmp_path, "report.html")
    assert page.index("entries at 2 doors") < page.index("<svg") < page.index("<img")
    assert 'href="https://nvr.example.org/?a=1&amp;b=&#34;"' in page and "&lt;i&gt;.mp4 at 1:23" in page
    assert "About 90% of its thefts would be caught." in page and "Light the door." in page


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("refused = 1", "its owner&#39;s, and was refused"),
        ("lost = 1", "after it was marked lost"),
        ("badge = NULL", "a holder who has been erased"),
    ],
)
def test_a_wrong_face_says_what_became_of_the_card(db, tmp_path, change, words):
    db.execute(f"UPDATE alerts SET {change} WHERE kind = 'wrong-face'")
    assert words in written(db, tmp_path, "report.html")


def test_a_shared_card_is_shown_as_such(db, tmp_path):
    db.execute("UPDATE identities SET state = 'shared', person = NULL WHERE badge = ?", (badge(2),))
    assert [row[1] for row in written(db, tmp_path, "identities.csv") if row[0] == badge(2)] == ["shared"]
    assert written(db, tmp_path, "report.html").count(">shared</span>") == 1


def test_a_reissued_card_has_one_row_for_its_latest_holder(db, tmp_path):
    db.execute(
        """INSERT INTO identities (badge, since_s, state, observations, noise, confidence, reason, last_seen_s)
           VALUES (?, 99, 'learning', 1, 0, 0, 'New.', 99)""",
        (badge(2),),
    )
    assert [row[1] for row in written(db, tmp_path, "identities.csv") if row[0] == badge(2)] == ["learning"]


def test_users_text_stays_text(db, tmp_path):
    page = written(db, tmp_path, "report.html")
    assert not re.search("<script|<b>Holder|<i>", page)
    assert "&lt;script&gt;" in page and "&lt;b&gt;Holder A" in page and "&lt;i&gt;a note" in page
    assert f"'{HOSTILE}" in [row[0] for row in written(db, tmp_path, "identities.csv")]


def test_the_report_shows_the_evidence_and_fetches_nothing(db, tmp_path):
    page = written(db, tmp_path, "report.html")
    (reason,) = db.execute("SELECT reason FROM identities WHERE badge = ?", (HOSTILE,)).fetchone()
    for text in ("the owner</figcaption>", "came with", "met 8 of the ID's 9 swipes", "Refused swipes", reason[:20]):
        assert text in page
    assert set(re.findall(r'(?:src|href)="(#|data:|[^"]*)', page)) == {"#", "data:"}


def test_a_long_section_is_cut_and_says_so(db, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_CARDS", 5)
    page = written(db, tmp_path, "report.html")
    assert page.count("Who was there") == 5 and "Showing 5 of 12" in page


def test_an_empty_store_gives_empty_tables_and_a_report(tmp_path):
    with closing(open_store(tmp_path / "state")) as db:
        assert len(written(db, tmp_path, "tracks.csv")) == 1
        assert "0 passages" in written(db, tmp_path, "report.html")
