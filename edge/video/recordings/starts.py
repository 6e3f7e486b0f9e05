"""Decide when each of a camera's recordings starts. Where the evidence allows two answers, it gives none."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from itertools import accumulate

from edge.video.recordings.names import TIME_OF_DAY, NamedStart, PathTimes, looks_timed
from edge.video.recordings.recording import Recording
from edge.video.settings import Camera
from protocol.errors import InputError

# How near to a time in a name the container's must be to confirm it. It must stay under half an hour.
CONFIRMING_S = 900.0
NAME_IT = "Put the date and time in its name, as in 2026-11-02_08-00-00"
NO_START = f"when it starts is unknown. {NAME_IT}, or give the camera start = 2026-11-02T08:00:00 in site.toml."
UNREAD = f"its path seems to hold a time that cannot be read. {NAME_IT}, or put it in a folder named for its date."


def dated(recordings: Sequence[Recording], times: PathTimes, camera: Camera, site_zone: tzinfo) -> list[Recording]:
    """Each with its start, or else its problem. Those that have a start already keep it."""
    neighbours = Counter(each.path.parent for each in recordings)
    found = [
        each if each.start_s else _dated(each, times, alone=neighbours[each.path.parent] == 1) for each in recordings
    ]
    if camera.start is None or not found:
        return found
    return _from_start(found, camera.start.replace(tzinfo=camera.start.tzinfo or camera.timezone or site_zone))


def _dated(recording: Recording, times: PathTimes, *, alone: bool) -> Recording:
    path = recording.path
    named = times.in_name(path.name) if recording.frames else times.start(path)
    if not named and alone and "/" in recording.name:
        named = times.in_name(path.parent.name)  # a folder for each event
    if named:
        return _chosen(recording, named)
    if TIME_OF_DAY.search(path.stem) and not times.days_in(path.stem):
        return replace(recording, problem=f"{path}: {UNREAD}")
    if recording.created_s is None:
        return replace(recording, problem=f"{path}: {NO_START}")
    created = datetime.fromtimestamp(recording.created_s, UTC).date()
    if min((abs((day - created).days) for day in times.days_in(path.stem)), default=0) > 1:
        return replace(recording, problem=f"{path}: its name and its container give different days. {NAME_IT}.")
    return replace(recording, start_s=recording.created_s)


def _chosen(recording: Recording, named: NamedStart) -> Recording:
    """The container's creation time chooses among several readings of a name."""
    times_s = named.times_s
    if len(times_s) > 1 and recording.created_s:
        times_s = tuple(time_s for time_s in times_s if abs(time_s - recording.created_s) <= CONFIRMING_S)
    if len(times_s) == 1:
        return replace(recording, start_s=times_s[0])
    return replace(recording, problem=f"{recording.path}: {named.doubt}")


def _from_start(recordings: list[Recording], start: datetime) -> list[Recording]:
    """`start` is the first recording's. Dated ones keep their spacing; those with plain names follow end to end."""
    starts_s = [each.start_s for each in recordings]
    if len(set(starts_s) - {0.0}) < len(recordings) and not _any_timed(recordings):
        starts_s = list(accumulate((each.duration_s for each in recordings[:-1]), initial=0.0))
    elif undated := [each for each in recordings if each.problem]:
        problem = str(undated[0].problem).replace(NO_START, UNREAD)
        raise InputError(f"{problem} `start` cannot place recordings that may have gaps between them.")
    shift_s = start.timestamp() - min(starts_s)
    return [
        replace(each, start_s=time_s + shift_s, problem=None) for each, time_s in zip(recordings, starts_s, strict=True)
    ]


def _any_timed(recordings: Sequence[Recording]) -> bool:
    """The folders that all share do not count, as they cannot tell one recording from the next."""
    shared = os.path.commonpath([each.path for each in recordings])
    return any(looks_timed(str(each.path.relative_to(shared))) for each in recordings)
