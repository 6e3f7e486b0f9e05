"""Text from a log or a roster stays text in what each service is sent. Nothing leaves the process."""

import json
from urllib.parse import parse_qs

import pytest
import requests

from tests.notify.outside import run

HOSTILE = "<!channel> <@U1> <at>all</at> @everyone #general *b* _i_ ~s~ `c` [x](https://example.org) :boom: &lt; {{x}}"
SIGNS = (
    "<!",
    "<@",
    "<at>",
    "@e",
    "#g",
    "*b",
    "_i_",
    "~s",
    "`c",
    "[x",
    "://example",
    "example.org)",
    ":boom",
    "&lt",
    "{{",
)
TOKEN = "a" * 32
URLS = {
    "Slack": "slack://T1/B1/{token}",
    "Slack, markdown": "slack://T1/B1/{token}?format=markdown&blocks=yes",
    "Teams": "workflows://127.0.0.1:443/flow/{token}",
    "Discord": "discord://1234567890/{token}",
    "Google Chat": "gchat://space/key/{token}",
    "Mattermost": "mmost://127.0.0.1/{token}",
    "Rocket.Chat": "rocket://abc%2F{token}@127.0.0.1/?mode=webhook",
    "Telegram": "tgram://123456789:{token}/12345",
    "Zulip": "zulip://bot@organisation/{token}",
    "ntfy": "ntfy://127.0.0.1/topic?format=markdown",
    "JSON, markdown": "json://127.0.0.1/?format=markdown",
}


@pytest.fixture
def posted(monkeypatch):
    """The bodies that Apprise would have posted, with JSON's and forms' escapes undone."""
    bodies = []

    def send(_session, request, **_):
        text = request.body.decode() if isinstance(request.body, bytes) else request.body
        bodies.append(json.dumps(json.loads(text) if text[0] == "{" else parse_qs(text), ensure_ascii=False))
        answer = requests.Response()
        answer.status_code, answer._content = 200, b"ok" if "slack" in request.url else b"{}"
        return answer

    monkeypatch.setattr(requests.Session, "send", send)
    return bodies


def send_hostile_alert(outside, url):
    lobby = outside.lobby
    lobby.roster(HOSTILE, HOSTILE)
    alert = lobby.alert(lobby.face(0, zone=HOSTILE), "wrong-face", HOSTILE)
    run(outside.sender(url, names=True), 0)
    return alert


@pytest.mark.parametrize("url", URLS.values(), ids=URLS)
def test_no_chat_is_sent_a_mention_a_tag_or_a_link_from_a_log(outside, posted, url):
    alert = send_hostile_alert(outside, url.format(token=TOKEN))
    (body,) = posted
    assert body.count("＠everyone") == 3 and f"https://central.example.org/alert?alert={alert}" in body
    assert [sign for sign in SIGNS if sign in body] == []


def test_a_program_is_sent_the_text_itself(outside, posted):
    send_hostile_alert(outside, "json://127.0.0.1/")
    assert posted[0].count(HOSTILE) == 3


def test_an_html_email_escapes_it(outside, mailbox):
    send_hostile_alert(outside, f"{mailbox.url}&format=html")
    page = mailbox.mails[0].get_body(("html",)).get_content()
    assert "&lt;at&gt;all" in page and "<at>" not in page


def test_ordinary_names_are_left_alone(outside, posted):
    zone = "Süd-Tor #2, R & D (west_wing): O'Neil's 1.5"
    outside.lobby.alert(outside.lobby.face(0, zone=zone), "wrong-face", "90:324")
    run(outside.sender("ntfy://127.0.0.1/topic"), 0)
    assert f"card 90:324 at {zone} on" in posted[0]
