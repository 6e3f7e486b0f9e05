"""From a stolen card's passage to an e-mail and a chat message, through a real broker and central, in real time."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np
from msgspec.structs import replace

from benchmarks.campus import BOX, HUNDREDTH, PASSAGE_S, POLICY, Campus, badge, simulate
from benchmarks.harness import Bench, Figure
from benchmarks.mosquitto import MOSQUITTO, Mosquitto, wait_until
from benchmarks.receivers import mail_server, web_service
from benchmarks.service import running_central
from central.aggregation.aggregator import rebuild
from central.store.database import open_store
from central.store.events import store_events
from edge.uplink import Uplink
from protocol.messages import Signal, Track

TRACKER_LAG_S = 1.5  # a box ends a track, and vouches for that time, this long after the person has gone
VOUCH_INTERVAL_S = 0.25
THEFT_INTERVAL_S = 12.0
DESTINATION = '[[notify]]\nurl_file = "{}"\nkinds = ["wrong-face"]\n'


def measure(bench: Bench) -> Iterator[Figure]:
    if not MOSQUITTO:
        print("notifications: skipped, because Mosquitto is not installed", file=sys.stderr)
        return
    campus, folder, mosquitto = simulate(HUNDREDTH), bench.scratch / "central", Mosquitto(bench.scratch)
    with closing(open_store(folder / "state")) as db:
        store_events(db, BOX, campus.events(), time.time())
        rebuild(db, POLICY, time.time())
    with ExitStack() as stack:
        mosquitto.start()
        stack.callback(mosquitto.kill)
        mailbox, chat = stack.enter_context(mail_server()), stack.enter_context(web_service())
        (folder / "mail").write_text(mailbox.url)
        (folder / "chat").write_text(f"mmost://{chat.address}/token")
        tables = DESTINATION.format("mail") + DESTINATION.format("chat")
        stack.enter_context(running_central(folder, mosquitto.settings, tables))
        uplink = stack.enter_context(Uplink(BOX, mosquitto.settings, bench.scratch / "outbox"))
        passed_s = [_steal(campus, number, uplink) for number in range(4 if bench.quick else 20)]
        wait_until(lambda: mailbox.mails and chat.posts)
    for name, arrived_s in (("e-mail", mailbox.times_s), ("chat message", [post.time_s for post in chat.posts])):
        delays_s = [time_s - max(each for each in passed_s if each < time_s) for time_s in arrived_s]
        yield Figure(f"passage to {name}, median of {len(delays_s)}", float(np.median(delays_s)), "s")
        yield Figure(f"passage to {name}, longest", max(delays_s), "s")


def _steal(campus: Campus, number: int, uplink: Uplink) -> float:
    """A visitor comes in with a regular's card. Return when they left the camera's view."""
    traffic, started_s = campus.traffic, time.time()
    passage = np.flatnonzero((traffic.person >= campus.size.ids) & traffic.seen & (campus.quality > 0.7))[number]
    *_, track = campus.passage_events(int(passage))
    assert isinstance(track, Track)
    start_s = started_s + 4
    times = {"start_s": start_s, "time_s": start_s + PASSAGE_S / 2, "end_s": start_s + PASSAGE_S}
    track = replace(track, name=f"thief-{number}", **times)
    swipe_s = start_s - float(np.median((traffic.start_s - traffic.swipe_s)[traffic.door == traffic.door[passage]]))
    swipe = Signal(name=f"theft-{number}", badge=badge(number), zone=track.zone, start_s=swipe_s, end_s=swipe_s)
    due: list[tuple[float, Signal | Track]] = [(swipe_s, swipe), (track.end_s + TRACKER_LAG_S, track)]
    while (now_s := time.time()) < started_s + THEFT_INTERVAL_S:
        events = [due.pop(0)[1]] if due and due[0][0] <= now_s else []
        uplink.send("door", [*events, *campus.coverage(min(now_s, start_s) if due else now_s - VOUCH_INTERVAL_S)])
        time.sleep(VOUCH_INTERVAL_S)
    return track.end_s
