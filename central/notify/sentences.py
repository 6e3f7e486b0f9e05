"""Put alerts and doors' states into words, in which text from a log or a roster stays text."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from central.alert_changes import GROUNDS
from central.alert_kinds import SEVERITIES, AlertKind
from central.store.deliveries import ChangedAlert
from central.store.doors import DoorPeriod
from protocol.health import DOOR_STATES, OFF_STATES

MOST_LINES = 5  # of a burst; the rest are counted
LONGEST_QUOTE = 240
DEEDS = {
    AlertKind.WRONG_FACE: "someone other than its holder seems to have used {card}",
    AlertKind.TAILGATE: "someone followed others in without a swipe",
    AlertKind.UNBADGED: "someone came in alone without a swipe",
}
LOST_CARD = "someone used {card}, which is marked as lost,"
# What some chat service reads as a mention, a tag, a link, an emoji or emphasis.
_MARKUP = re.compile(r"[<>@\[\]{}*`~|\\$]|(?<![^\W_])_|_(?![^\W_])|[#&](?=[#\w])(?!\d)|:(?=[^\s\d])|\.(?=[^\W\d]{2})")
_FULL_WIDTH = 0xFEE0  # from an ASCII character to its full-width twin


class Notice(NamedTuple):
    title: str  # holds no text from outside
    text: str
    link: str
    urgent: bool
    video: str = ""  # a link into the recorder


@dataclass(frozen=True)
class Phrasing:
    timezone: ZoneInfo
    console_url: str
    names: bool = False  # whether holders are named
    plain: bool = False  # whether the destination shows text as it is, with no markup of its own

    def alerts(self, alerts: Sequence[ChangedAlert]) -> Notice:
        """One message, the gravest alerts first."""
        raised = [alert for alert in alerts if not alert.withdrawn]
        if len(alerts) == 1:
            title = f"Doorsight: {alerts[0].kind} alert{'' if raised else ' withdrawn'}"
            link = f"{self.console_url}/alert?{urlencode({'alert': alerts[0].name})}"
            return Notice(title, self._alert(alerts[0]), link, bool(raised), alerts[0].video_url)
        counts = Counter("withdrawn" if alert.withdrawn else alert.kind for alert in alerts)
        summary = f"{len(alerts)} alerts ({', '.join(f'{count} {kind}' for kind, count in counts.most_common())})"
        gravest = sorted(alerts, key=lambda each: (each.withdrawn, -SEVERITIES.index(each.severity), not each.badge))
        lines = _shortened([self._alert(alert) for alert in gravest])
        return Notice(f"Doorsight: {summary}", f"{summary}.\n{lines}", f"{self.console_url}/alerts", bool(raised))

    def doors(self, periods: Sequence[DoorPeriod]) -> Notice:
        """One message, in which doors that changed alike share a sentence."""
        zones = defaultdict(list)
        for period in sorted(periods, key=lambda each: (not each.ongoing, -DOOR_STATES.index(each.state))):
            zones[self._change(period)].append(self._quoted(period.zone))
        lines = [f"Door{'s' * (len(own) > 1)} {_shortened(own, ', ')}: {change}" for change, own in zones.items()]
        state = max((each.state for each in periods if each.ongoing), key=DOOR_STATES.index, default=periods[-1].state)
        urgent = state in OFF_STATES
        title = f"Doorsight: door {state if urgent else 'recovered'}"
        return Notice(title, _shortened(lines), f"{self.console_url}/doors", urgent)

    def store_failure(self, *, failing: bool) -> Notice:
        text = "Central can write to its store again."
        if failing:
            text = "Central cannot write to its store, so every door is blind. Check its disk."
        return Notice(
            f"Doorsight: central {'blind' if failing else 'recovered'}", text, f"{self.console_url}/", failing
        )

    def report(self, subject: str, text: str) -> Notice:
        lines = (self._quoted(line, len(line)) for line in text.splitlines())
        return Notice(subject, "\n".join(lines), f"{self.console_url}/report", False)

    def trial(self) -> Notice:
        return Notice("Doorsight: test", "This is a test. Alerts will arrive like this.", f"{self.console_url}/", False)

    def _alert(self, alert: ChangedAlert) -> str:
        place = f"at {self._quoted(alert.zone)} on {self._time(alert.time_s, '%H:%M:%S')}"
        if alert.withdrawn:
            ground = GROUNDS[alert.ground] if alert.ground else "Later evidence cleared it."
            return f"Withdrawn: the {alert.kind} alert {place}. {ground}"
        deed = DEEDS[AlertKind(alert.kind)]
        if alert.kind == AlertKind.WRONG_FACE:
            card = f"card {self._quoted(alert.badge)}" if alert.badge else "a card"
            card += f" ({self._quoted(alert.holder)})" if self.names and alert.holder else ""
            deed = (LOST_CARD if alert.lost else deed).format(card=card)
        notes = " The reader refused it." * alert.refused + " Was the card reissued?" * alert.asks_reissue
        return f"{alert.severity.capitalize()}: {deed} {place}.{notes}"

    def _change(self, period: DoorPeriod) -> str:
        since = self._time(period.since_s, "%H:%M")
        if period.state not in OFF_STATES:
            return f"recovered on {since}, and {period.state} again."
        if not period.ongoing:
            return (
                f"{period.state} from {since} to {self._time(period.until_s, '%H:%M')}. {self._quoted(period.reason)}"
            )
        return f"{period.state} since {since}. {self._quoted(period.reason)} {self._quoted(period.remedy)}".rstrip()

    def _time(self, time_s: float, clock: str) -> str:
        moment = datetime.fromtimestamp(time_s, self.timezone)
        return f"{moment:%a} {moment.day} {moment:%b} at {moment:{clock}}"

    def _quoted(self, text: str, longest: int = LONGEST_QUOTE) -> str:
        """On one line. Services have no escape in common, so each sign of markup becomes its look-alike."""
        text = "".join(letter if letter.isprintable() else " " for letter in text)
        text = text if len(text) <= longest else f"{text[:longest]}…"
        return text if self.plain else _MARKUP.sub(_look_alike, text)


def _look_alike(sign: re.Match[str]) -> str:
    # A full-width stop still separates the labels of a host name.
    return "\N{ONE DOT LEADER}" if sign[0] == "." else chr(ord(sign[0]) + _FULL_WIDTH)


def _shortened(items: Sequence[str], separator: str = "\n") -> str:
    more = [f"and {len(items) - MOST_LINES} more"] if len(items) > MOST_LINES else []
    return separator.join([*items[:MOST_LINES], *more])
