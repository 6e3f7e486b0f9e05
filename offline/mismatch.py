"""Notice a badge log that does not go with the footage, and say what would make it fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from central.inference.parameters import Limit
from central.store.events import ZonedSpan
from protocol.errors import InputError

Spans = NDArray[np.float64]  # (n, 2): starts and ends, in order of start

# Differences between time zones, the likeliest first: whole hours, then halves, then quarters.
SHIFTS_S = sorted(range(-14 * 3600, 14 * 3600 + 1, 900), key=lambda s: (s % 3600 > 0, s % 1800 > 0, abs(s)))
APPROACH_S = 10  # how long before or after a clip a swipe can still be that of someone in it
DELAYS_S = np.arange(-60, 61, 4)  # the edges of the bins in which a face is looked for around a swipe
# Raising it makes a chance likeness of rhythm rarer, and misses a wrong time zone in shorter footage.
FEWEST_ECHOES = 10
MOST_SAMPLED = 2_000
MOST_NAMED = 8


@dataclass(frozen=True)
class LogSpans:
    """All of a site's signals."""

    names: str  # of the files, to begin a message with
    timezone: ZoneInfo
    spans: Mapping[str, Spans]  # by zone


def spans_by_zone(rows: Iterable[ZonedSpan]) -> dict[str, Spans]:
    zones: dict[str, list[tuple[float, float]]] = {}
    for zone, start_s, end_s in rows:
        zones.setdefault(zone, []).append((start_s, end_s))
    return {zone: np.array(sorted(spans), np.float64) for zone, spans in zones.items()}


def check_footage(logs: LogSpans, footage: Mapping[str, Spans]) -> list[str]:
    """Refuse logs that miss all the footage by mistake. Return remarks on lesser gaps."""
    if not logs.spans:
        return [f"{logs.names}: no swipes, so no ID can be linked."]
    shared = sorted(logs.spans.keys() & footage.keys())
    if not shared:
        raise InputError(
            f"{logs.names}: no row is in a camera's zone. The log has {_named(logs.spans)}; the cameras have "
            f"{_named(footage)}. Give each camera the log's name as its `zone`, or map the names with `zones`."
        )
    remarks = _check_times(logs, {zone: footage[zone] for zone in shared})
    if unswiped := footage.keys() - logs.spans.keys():
        remarks.append(f"{logs.names}: no row is in {_named(unswiped)}. The log has {_named(logs.spans)}.")
    return remarks


def shifted_from_faces(logs: LogSpans, tracks: Mapping[str, Spans]) -> str | None:
    """A message if faces follow swipes only once the log is moved to another time zone.

    Footage with no gaps meets a log in any time zone, so only the faces can tell. A small shift is a wrong clock,
    which inference allows for.
    """
    swipes = {zone: _sampled_instants(logs.spans[zone]) for zone in logs.spans.keys() & tracks.keys()}
    if sum(map(len, swipes.values())) < FEWEST_ECHOES:
        return None
    echoes = [sum(_echoes(swipes[zone] + shift_s, tracks[zone]) for zone in swipes) for shift_s in SHIFTS_S]
    best = int(np.argmax(echoes))
    if abs(SHIFTS_S[best]) <= Limit.delay_s or echoes[best] < max(FEWEST_ECHOES, 2 * sorted(echoes)[-2]):
        return None
    moment_s = next(iter(tracks.values()))[0, 0]
    return f"{logs.names}: the swipes do not match the faces. {_advice(SHIFTS_S[best], moment_s, logs.timezone)}"


def _check_times(logs: LogSpans, footage: Mapping[str, Spans]) -> list[str]:
    def inside(shift_s: float, margin_s: float) -> int:
        return sum(_count_inside(logs.spans[zone] + shift_s, footage[zone], margin_s) for zone in footage)

    if inside(0, APPROACH_S):
        return []
    logged, filmed = np.vstack([logs.spans[zone] for zone in footage]), np.vstack(list(footage.values()))
    message = (
        f"{logs.names}: no swipe falls within the footage. The log runs {_period(logged, logs.timezone)}; "
        f"the footage runs {_period(filmed, logs.timezone)}."
    )
    shift_s = max(SHIFTS_S, key=lambda shift_s: inside(shift_s, APPROACH_S))
    if inside(0, Limit.delay_s) >= inside(shift_s, APPROACH_S) > 0:  # a wrong clock explains it as well
        return [message]
    if 2 * inside(shift_s, APPROACH_S) > inside(0, max(SHIFTS_S)):
        raise InputError(f"{message} {_advice(shift_s, filmed.min(), logs.timezone)}")
    if logged.min() > filmed.max() or logged.max() < filmed.min():
        raise InputError(f"{message} Export the log for those times, or check `day_order` and the clips' start times.")
    return [message]  # such as a short clip of someone who came in without a badge


def _count_inside(signals: Spans, footage: Spans, margin_s: float) -> int:
    begun = np.searchsorted(footage[:, 0] - margin_s, signals[:, 1], side="right")
    latest_end = np.append(-np.inf, np.maximum.accumulate(footage[:, 1]))[begun]
    return int(np.count_nonzero(latest_end + margin_s >= signals[:, 0]))


def _sampled_instants(spans: Spans) -> NDArray[np.float64]:
    instants = spans[spans[:, 0] == spans[:, 1], 0]
    return np.asarray(instants[:: len(instants) // MOST_SAMPLED + 1])


def _echoes(swipes_s: NDArray[np.float64], tracks: Spans) -> float:
    """How many more swipes have a face at the commonest delay than at an ordinary one."""
    met = np.count_nonzero(np.diff(np.searchsorted(tracks[:, 0], DELAYS_S[:, None] + swipes_s), axis=0), axis=1)
    return float(met.max() - met.mean())


def _advice(shift_s: int, moment_s: float, zone: ZoneInfo) -> str:
    offset, shift = datetime.fromtimestamp(moment_s, zone).utcoffset() or timedelta(), timedelta(seconds=shift_s)
    return (
        f"They would fit {abs(shift_s) / 3600:g} h {'later' if shift_s > 0 else 'earlier'}, so check the time zones. "
        f"If the log is written in {_utc(offset - shift)}, give its [[signals]] table a `timezone` of its own; "
        f"if the clips are named in {_utc(offset + shift)}, change the site's `timezone`, now {zone}."
    )


def _utc(offset: timedelta) -> str:
    return str(timezone(offset)) if abs(offset) <= timedelta(hours=14) else "another time zone"


def _period(spans: Spans, zone: ZoneInfo) -> str:
    first, last = (datetime.fromtimestamp(time_s, zone) for time_s in (spans.min(), spans.max()))
    return f"from {first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S %Z}"


def _named(zones: Iterable[str]) -> str:
    names = sorted(zones)
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(repr, names[:MOST_NAMED])) + more
