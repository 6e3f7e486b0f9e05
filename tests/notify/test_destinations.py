"""[[notify]] destinations, against a real SMTP server and a mock web service."""

import json
import sqlite3

import pytest

from central.notify.senders import FULL_ATTEMPTS, MESSAGES_A_PAUSE, PAUSE_S, REFUSED
from central.notify.webhook import DeliveryError
from central.store.videos import store_video
from protocol.settings import Broker
from protocol.video import VideoLink
from tests.notify.outside import run
from tests.privacy.lobby import DAY_S, START_S
from tests.services.processes import doorsight, write_site

HOUR_S = 3600  # START_S is a Monday, 03:40 in the lobby's time zone


@pytest.fixture
def url(web):
    return f"json://{web.address}/"


def texts(web):
    return [json.loads(post.body)["message"] for post in web.posts]


def theft(outside, at_s=0, badge="4711", zone="north"):
    return outside.lobby.alert(outside.lobby.face(at_s, zone=zone), "wrong-face", badge)


@pytest.mark.parametrize(("names", "card"), [(False, "4711"), (True, "4711 (<b>Holder</b> Bcc: a@example.org)")])
def test_an_email_is_a_sentence_and_a_link_and_names_the_holder_only_if_asked(outside, mailbox, names, card):
    outside.lobby.roster("4711", "<b>Holder</b>\nBcc: a@example.org")
    alert = theft(outside)
    run(outside.sender(mailbox.url, names=names), 0)
    (mail,) = mailbox.mails
    assert (mail["Subject"], mail.get_content_type()) == ("Doorsight: wrong-face alert", "text/plain")
    assert mail.get_content().splitlines() == [
        f"High: someone other than its holder seems to have used card {card} at north on Mon 2 Feb at 03:40:00.",
        f"https://central.example.org/alert?alert={alert}",
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("refused = 1", "03:40:00. The reader refused it."),
        ("lost = 1", "someone used card 4711, which is marked as lost, at north"),
        ("asks_reissue = 1", "Was the card reissued?"),
        ("badge = NULL", "seems to have used a card at north"),
    ],
)
def test_a_message_says_what_is_special_about_the_card_and_links_to_the_video(outside, web, url, change, words):
    outside.lobby.revise(theft(outside), change)
    store_video(outside.lobby.db, 1, VideoLink(url="https://nvr.example.org/play?t=(1)"))
    run(outside.sender(url), 0)
    assert words in texts(web)[0] and texts(web)[0].endswith("\nhttps://nvr.example.org/play?t=%281%29")


def test_a_withdrawal_says_why_and_goes_only_where_the_alert_went(outside, web, url):
    told = theft(outside)
    run(outside.sender(url), 0)
    for alert in (told, theft(outside, 60)):
        outside.lobby.revise(alert, "withdrawn_s = 1, ground = 'late-swipe'")
    run(outside.sender(url), 100)
    assert texts(web)[1].splitlines()[0] == (
        "Withdrawn: the wrong-face alert at north on Mon 2 Feb at 03:40:00. This person's swipe arrived late."
    )


@pytest.mark.parametrize(
    ("choices", "sent"),
    [
        ({}, {"theft", "night", "noon"}),
        ({"severity": "low"}, {"theft", "night", "noon", "slight"}),
        ({"kinds": ("wrong-face",)}, {"theft"}),
        ({"doors": ("Night",)}, {"night"}),
        ({"hours": ("sun-thu 18:00-07:00",)}, {"theft", "night"}),
    ],
)
def test_a_destination_chooses_severity_kinds_doors_and_hours(outside, web, url, choices, sent):
    lobby = outside.lobby
    theft(outside, zone="theft")
    for zone, at_s, severity in (("night", 0, "high"), ("noon", 8 * HOUR_S, "medium"), ("slight", 0, "low")):
        lobby.alert(lobby.face(at_s, zone=zone), severity=severity)
    run(outside.sender(url, **choices), 9 * HOUR_S)
    (text,) = texts(web)
    assert {zone for zone in ("theft", "night", "noon", "slight") if f" at {zone} " in text} == sent


def test_a_burst_is_one_message_and_more_of_it_waits_but_a_stolen_card_does_not(outside, web, url):
    lobby, sender = outside.lobby, outside.sender(url)
    for second in range(20):
        lobby.alert(lobby.face(second), "tailgate")
    run(sender, 20)
    assert texts(web)[0].startswith("20 alerts (20 tailgate).") and "and 15 more" in texts(web)[0]
    lobby.alert(lobby.face(23), "tailgate")
    run(sender, 24)
    assert len(web.posts) == 1
    theft(outside, 26)
    run(sender, 27)
    assert "card 4711" in texts(web)[1].splitlines()[1]


def test_a_stream_of_thefts_is_paced_and_none_is_lost(outside, web, url):
    sender = outside.sender(url)
    for number in range(8):
        theft(outside, 2 * number, badge=f"card-{number}")
        run(sender, 2 * number)
    assert len(web.posts) == MESSAGES_A_PAUSE
    run(sender, PAUSE_S + 2)
    assert [" ".join(texts(web)).count(f"card-{number} ") for number in range(8)] == [1] * 8


def test_messages_outlast_an_outage_of_days_and_a_restart(outside, web, url):
    alert = theft(outside)
    web.statuses = [503]
    with pytest.raises(DeliveryError):
        run(outside.sender(url), 0)
    outside.door(HOUR_S, "blind")
    outside.door(2 * HOUR_S, "protected")
    for _ in range(2):
        run(outside.sender(url), 3 * DAY_S)
    _, doors, delivered = texts(web)
    assert alert in delivered
    assert "Door north: blind from Mon 2 Feb at 04:40 to Mon 2 Feb at 05:40. Box lobby was stopped." in doors
    assert "Door north: recovered on Mon 2 Feb at 05:40" in doors


def test_a_message_that_is_always_refused_gives_way_to_its_link(outside, web, url):
    alert, sender = theft(outside), outside.sender(url)
    web.statuses = [400] * FULL_ATTEMPTS
    for at_s in range(FULL_ATTEMPTS - 1):
        with pytest.raises(DeliveryError):
            run(sender, at_s)
    for at_s in (100, 200):
        run(sender, at_s)
    assert texts(web)[FULL_ATTEMPTS:] == [f"{REFUSED}\nhttps://central.example.org/alert?alert={alert}"]
    assert "400" in sender.missed


def test_a_full_disk_does_not_repeat_a_message(outside, web, url):
    theft(outside)
    sender = outside.sender(url)
    sender.step(START_S)
    outside.lobby.db.execute("PRAGMA query_only = ON")
    for at_s in (1, 100, 200):
        with pytest.raises(sqlite3.OperationalError):
            run(sender, at_s)
    outside.lobby.db.execute("PRAGMA query_only = OFF")
    run(sender, 300)
    assert len(web.posts) == 1


@pytest.mark.parametrize(
    ("choices", "titles"),
    [
        ({}, ["blind", "impaired", "recovered"]),
        ({"kinds": ("blind", "impaired")}, ["impaired", "blind", "impaired", "recovered"]),
    ],
)
def test_doors_that_go_blind_together_and_their_recovery_are_one_message_each(outside, web, url, choices, titles):
    sender = outside.sender(url, **choices)
    for step, state in enumerate(("learning", "protected", "impaired", "blind", "blind", "impaired", "protected")):
        for zone in ("north", "south"):
            outside.door(60 * step, state, zone)
        run(sender, 60 * step)
    assert [json.loads(post.body)["title"] for post in web.posts] == [f"Doorsight: door {each}" for each in titles]
    assert all(text.startswith("Doors north, south: ") for text in texts(web))


def test_a_night_guard_hears_at_dusk_of_the_door_that_is_still_blind(outside, web, url):
    sender = outside.sender(url, hours=("18:00-03:00",))
    run(sender, 0)
    for at_hours, state, zone in ((6, "blind", "north"), (6, "blind", "south"), (7, "protected", "south")):
        outside.door(at_hours * HOUR_S, state, zone)
        run(sender, at_hours * HOUR_S)
    assert web.posts == []
    run(sender, 15 * HOUR_S)
    assert [text.partition(" since")[0] for text in texts(web)] == ["Door north: blind"]


def test_one_bad_address_does_not_repeat_the_mail_to_the_others(outside, mailbox):
    theft(outside)
    sender = outside.sender(f"{mailbox.url},nobody@example.org")
    for at_s in (0, 100):
        run(sender, at_s)
    assert len(mailbox.mails) == 1 and "nobody@example.org" in sender.missed


def test_the_weekly_report_goes_once_on_monday_morning(outside, mailbox):
    for at_s in (0, HOUR_S, 4 * HOUR_S, DAY_S):
        run(outside.sender(mailbox.url, weekly_report=True, kinds=()), at_s)
        assert len(mailbox.mails) == (at_s > HOUR_S)
    (page,) = mailbox.mails[0].iter_attachments()
    assert page.get_filename() == "report.html" and "<html" in page.get_content()


def test_the_command_tries_each_destination_and_repeats_no_secret(tmp_path, web, url, mailbox):
    urls = {"mail": f"\ufeff# the guards\r\n{mailbox.url}\r\n", "chat": f"{url}secret", "typo": "slakc://secret/a/b"}
    for name, text in urls.items():
        (tmp_path / name).write_text(text)
    config = write_site(tmp_path, Broker(), tables="".join(f'[[notify]]\nurl_file = "{name}"\n' for name in urls))
    web.statuses = [404]
    result = doorsight("notify", "--test", "--config", config)
    assert [line.split(".")[0] for line in result.stdout.splitlines()] == ["mail: sent", "chat: FAILED", "typo: FAILED"]
    assert (result.returncode, len(mailbox.mails)) == (1, 1)
    assert "404" in result.stdout and "secret" not in result.stdout + result.stderr
