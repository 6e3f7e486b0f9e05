"""Score what `run` or `export` wrote against a table of the passages that really happened."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from evaluation.counts import Counts
from formats.tables.cells import key
from formats.tables.header import Columns
from formats.tables.table import Row, read_table
from protocol.errors import InputError

TRUTH_COLUMNS = ("camera", "start", "end", "x", "person", "owns", "alert")
ALERT_KINDS = ("wrong-face", "tailgate", "unbadged")
SLACK_S = 0.5


@dataclass(frozen=True)
class Appearance:
    """A true passage, or a track."""

    camera: str
    start_s: float
    end_s: float
    x: float | None  # of the face's centre, in pixels
    person: str
    badge: str
    alerts: frozenset[str]


def score_site(truth: Path, results: Path) -> dict[str, Counts]:
    """Count passages found, faces given the right ID, pairs of passages joined in a journey, and alerts."""
    passages, tracks = _read_truth(truth), _read_tracks(results)
    pairs = _pair_up(passages, tracks)
    if tracks and not pairs:
        raise InputError(f"{truth}: no passage meets a track in {results}. Check the cameras' names and the offsets.")
    return {
        "passages": Counts(len(pairs), len(tracks), len(passages)),
        "links": Counts(
            sum(passage.badge == track.badge != "" for passage, track in pairs),
            *(sum(bool(one.badge) for one in side) for side in (tracks, passages)),
        ),
        "journeys": Counts(
            _couples((passage.person, track.person) for passage, track in pairs if passage.person and track.person),
            *(_couples(one.person for one in side if one.person) for side in (tracks, passages)),
        ),
        **{
            f"{kind} alerts": Counts(
                sum(kind in passage.alerts & track.alerts for passage, track in pairs),
                *(sum(kind in one.alerts for one in side) for side in (tracks, passages)),
            )
            for kind in ALERT_KINDS
        },
    }


def score_rows(scores: Mapping[str, Counts]) -> list[dict[str, object]]:
    return [
        {"measure": name, "true": counts.wanted, "reported": counts.given, "right": counts.right}
        | {"precision": counts.precision, "recall": counts.recall}
        for name, counts in scores.items()
    ]


def _pair_up(passages: Sequence[Appearance], tracks: Sequence[Appearance]) -> list[tuple[Appearance, Appearance]]:
    """One track a passage: of those whose best face falls within it, the nearest across the picture."""
    tracks = sorted(tracks, key=lambda track: track.start_s)
    paired: dict[int, int] = {}
    taken: set[int] = set()
    for _, passage, track in sorted(_possible_pairs(passages, tracks)):
        if passage not in paired and track not in taken:
            paired[passage] = track
            taken.add(track)
    return [(passages[passage], tracks[track]) for passage, track in paired.items()]


def _possible_pairs(passages: Sequence[Appearance], tracks: Sequence[Appearance]) -> Iterator[tuple[float, int, int]]:
    times_s = [track.start_s for track in tracks]
    for number, passage in enumerate(passages):
        first, last = bisect_left(times_s, passage.start_s - SLACK_S), bisect_right(times_s, passage.end_s + SLACK_S)
        for index, track in enumerate(tracks[first:last], first):
            if track.camera == passage.camera:
                yield 0 if passage.x is None or track.x is None else abs(passage.x - track.x), number, index


def _couples(labels: Iterable[Hashable]) -> int:
    return sum(math.comb(count, 2) for count in Counter(labels).values())


def _read_truth(path: Path) -> list[Appearance]:
    passages = []
    for row in _rows(path, TRUTH_COLUMNS, optional=("x", "alert")):
        if (alert := row["alert"].lower()) not in ("", *ALERT_KINDS):
            raise InputError(f"{row.place}: {alert!r} is no alert. Write one of {', '.join(ALERT_KINDS)}, or nothing.")
        times_s, x = (_time_s(row, "start"), _time_s(row, "end")), _number(row, "x") if row["x"] else None
        if times_s[1] < times_s[0]:
            raise InputError(f"{row.place}: `end` is before `start`. Correct the times.")
        passages.append(
            Appearance(key(row["camera"]), *times_s, x, key(row["person"]), row.id("owns"), frozenset([alert]))
        )
    return passages


def _read_tracks(results: Path) -> list[Appearance]:
    alerts = {(row["track"], row["kind"]) for row in _rows(results / "alerts.csv", ("track", "kind"))}
    tracks = []
    for row in _rows(results / "tracks.csv", ("track", "camera", "time", "x", "width", "person", "id")):
        time_s, x = _time_s(row, "time"), _number(row, "x") + _number(row, "width") / 2
        kinds = frozenset(kind for kind in ALERT_KINDS if (row["track"], kind) in alerts)
        tracks.append(Appearance(key(row["camera"]), time_s, time_s, x, row["person"], row.id(), kinds))
    return tracks


def _rows(path: Path, names: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    return read_table(path, Columns({name: [name] for name in names}, [name for name in names if name not in optional]))


def _time_s(row: Row, column: str) -> float:
    advice = f"{row.place}: `{column}` is {row[column]!r}. Write it with its offset, as 2026-03-02T08:00:05+01:00."
    try:
        time = datetime.fromisoformat(row[column])
    except ValueError as error:
        raise InputError(advice) from error
    if time.tzinfo is None:
        raise InputError(advice)
    return time.timestamp()


def _number(row: Row, column: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(row[column])):
            return number
    raise InputError(f"{row.place}: `{column}` is {row[column]!r}. Write a number of pixels.")
