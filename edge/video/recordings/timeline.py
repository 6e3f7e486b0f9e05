"""Arrange a camera's recordings so that each moment is watched once."""

import filecmp
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from edge.video.recordings.names import camera_label
from edge.video.recordings.recording import Recording
from edge.video.tracking.camera_tracker import MAX_GAP_S
from protocol.errors import InputError

# Names give whole seconds, so recordings that follow each other may seem to overlap by this much.
ROUNDING_S = 1.0
# A source is refused as several cameras' if this share of its recordings lie mostly within others.
MIXED_SHARE = 0.25
# Short recordings are watched as one up to this length, as each cut splits the passages under way.
# Raising it cuts fewer, and leaves fewer pieces to spread over the cores.
CHAIN_S = 120.0
ONE_CAMERA = 'Give each camera its own [[camera]], with a pattern such as source = "recordings/**/*north*".'


def without_overlaps(recordings: Sequence[Recording]) -> list[Recording]:
    """In order of time. People seen twice would be counted twice, and reported as tailgaters."""
    _check_labels(recordings)
    kept: list[Recording] = []
    doubled: list[tuple[Recording, Recording]] = []
    for each in sorted(recordings, key=lambda each: (each.start_s, -each.duration_s)):
        shared_s = min(kept[-1].end_s, each.end_s) - each.start_s if kept else 0
        if shared_s <= ROUNDING_S:
            kept.append(each)
        elif not each.frames and filecmp.cmp(kept[-1].path, each.path, shallow=False):
            continue
        elif shared_s <= each.duration_s / 2:
            kept.append(replace(each, since_s=kept[-1].end_s))
        else:
            doubled.append((each, kept[-1]))
    if len(doubled) > MIXED_SHARE * len(recordings):
        raise InputError(f"{doubled[0][1].path} and {doubled[0][0].path} show the same time. {ONE_CAMERA}")
    left_out = (
        replace(each, problem=f"{each.path}: left out, as {other.path} shows that time.") for each, other in doubled
    )
    return [*kept, *left_out]


def paired(large: Sequence[Recording], small: Sequence[Recording]) -> list[Recording]:
    """Each large recording with the small ones of its time, and the small ones alone for times that have no large.

    Both are in order of time and without overlaps.
    """
    starts_s, ends_s = [each.start_s for each in small], [each.end_s for each in small]

    def between(since_s: float, until_s: float) -> Sequence[Recording]:
        return small[bisect_right(ends_s, since_s + ROUNDING_S) : bisect_left(starts_s, until_s - ROUNDING_S)]

    found = [replace(each, small=tuple(between(each.start_s, each.end_s))) for each in large]
    for since_s, until_s in _gaps(large):
        parts = (
            replace(each, since_s=max(since_s, each.since_s), until_s=until_s) for each in between(since_s, until_s)
        )
        found += [each for each in parts if each.end_s - each.watched_from_s > MAX_GAP_S]
    return found


def linked(recordings: Sequence[Recording]) -> list[Recording]:
    """In order of time, each knowing whether it continues the one before."""
    ordered = sorted(recordings, key=lambda each: each.watched_from_s)
    return ordered[:1] + [
        replace(later, joined=abs(earlier.end_s - later.watched_from_s) < MAX_GAP_S)
        for earlier, later in pairwise(ordered)
    ]


def chained(recordings: Sequence[Recording]) -> list[Recording]:
    """With short videos that follow each other made sequels of the first. They must be in order of time."""
    chains: list[list[Recording]] = []
    for each in recordings:
        if chains and _continues(chains[-1][-1], each) and each.end_s - chains[-1][0].watched_from_s <= CHAIN_S:
            chains[-1].append(each)
        else:
            chains.append([each])
    return [replace(first, sequels=tuple(rest)) for first, *rest in chains]


def _continues(earlier: Recording, later: Recording) -> bool:
    alike = not any(each.problem or each.frames for each in (earlier, later)) and bool(earlier.small) == bool(
        later.small
    )
    return alike and abs(earlier.end_s - later.watched_from_s) <= ROUNDING_S


def _gaps(recordings: Sequence[Recording]) -> Iterator[tuple[float, float]]:
    """One that declares no length is taken to last until the next."""
    ends_s = [-math.inf, *(each.end_s if each.duration_s else math.inf for each in recordings)]
    starts_s = [*(each.start_s for each in recordings), math.inf]
    return ((end_s, start_s) for end_s, start_s in zip(ends_s, starts_s, strict=True) if start_s > end_s)


def _check_labels(recordings: Sequence[Recording]) -> None:
    paths = {label: each.path for each in recordings if (label := camera_label(each.path, each.name))}
    if len(paths) > 1:
        first, second, *_ = paths.values()
        raise InputError(f"{first} and {second} are from different cameras. {ONE_CAMERA}")
