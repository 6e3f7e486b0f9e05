"""Simulate a month of door traffic: who passed where and when, and with whose badge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from central.inference.arrays import Bools, Floats, Ints

START_S = 1_772_409_600.0  # 2026-03-02 00:00 UTC
DAYS, RUSHES_A_DAY, RUSH_S = 30, 5, 7200
FIRST_RUSH_S = 7 * 3600
GROUP_SIZES = (1, 1, 1, 2, 2, 3)
FOLLOWING_S = 0.9
USUAL_DOORS = 3
NO_BADGE = -1
# Shares of passages.
VISITING, ROAMING, UNSEEN, BORROWING, TAILGATING, WITH_COMPANION = 0.03, 0.05, 0.08, 0.003, 0.05, 0.6
COMPANIONS = 0.1  # the share of staff who often walk with one particular colleague


@dataclass(frozen=True)
class Size:
    ids: int
    cameras: int  # one at each door
    tracks: int


@dataclass(frozen=True)
class Traffic:
    """Passages in order of time. People below `Size.ids` own the badge of their number; the rest are visitors."""

    person: Ints
    door: Ints
    start_s: Floats
    swiped: Ints  # the badge's number, or NO_BADGE
    swipe_s: Floats
    seen: Bools


def simulate_traffic(size: Size, rng: np.random.Generator) -> Traffic:
    person, rush, door = _visits(size, round(size.tracks / (1 - UNSEEN)), rng)
    order = _queue(person, rush, door, size, rng)
    person, rush, door = person[order], rush[order], door[order]
    group = _groups(rush * size.cameras + door, rng)
    place = np.arange(len(group)) - np.searchsorted(group, group)
    rush_s = START_S + rush // RUSHES_A_DAY * 86_400 + FIRST_RUSH_S + rush % RUSHES_A_DAY * RUSH_S
    start_s = rush_s + RUSH_S * (0.05 + 0.9 * rng.beta(3, 3, group[-1] + 1))[group] + place * FOLLOWING_S
    swipe_s = np.round(start_s - rng.uniform(0.5, 4, size.cameras)[door] + rng.normal(0, 0.8, len(door)))
    seen = rng.permutation(len(person)) < size.tracks
    columns: tuple[NDArray[Any], ...] = person, door, start_s, _swiped(person, place, size, rng), swipe_s, seen
    by_time = np.argsort(start_s)
    return Traffic(*(column[by_time] for column in columns))


def _visits(size: Size, count: int, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Nobody comes twice in one rush, so nobody is in two places. Some staff come always and some seldom."""
    rushes, guests = DAYS * RUSHES_A_DAY, round(count * VISITING)
    keenness = rng.beta(2, 1, size.ids)
    chosen = np.argsort(rng.random((rushes, size.ids)) / keenness, axis=None)[: count - guests]
    rush, person = np.divmod(chosen, size.ids)
    usual = rng.integers(size.cameras, size=(size.ids, USUAL_DOORS))
    habit = np.where(rng.random((rushes, size.ids)) < ROAMING, -1, rng.integers(USUAL_DOORS, size=(rushes, size.ids)))
    door = np.where(
        habit[rush, person] < 0, rng.integers(size.cameras, size=len(rush)), usual[person, habit[rush, person]]
    )
    visitor, call = np.divmod(np.arange(guests), 2)  # each passes two doors
    guest_rush = rng.integers(rushes - 1, size=guests)[visitor] + call
    guest_door = rng.integers(size.cameras, size=guests)
    return np.append(person, size.ids + visitor), np.append(rush, guest_rush), np.append(door, guest_door)


def _queue(person: Ints, rush: Ints, door: Ints, size: Size, rng: np.random.Generator) -> Ints:
    """Order passages by rush and door, and at random within. A companion may move to just behind their colleague."""
    turn = rng.random(len(person))
    passage = np.full((DAYS * RUSHES_A_DAY, size.ids), -1)
    staff = np.flatnonzero(person < size.ids)
    passage[rush[staff], person[staff]] = staff
    leaders, followers = passage[:, : round(size.ids * COMPANIONS / 2) * 2].reshape(-1, 2).T
    together = (leaders >= 0) & (followers >= 0) & (rng.random(len(leaders)) < WITH_COMPANION)
    door[followers[together]], turn[followers[together]] = door[leaders[together]], turn[leaders[together]]
    return np.lexsort((turn, door, rush))


def _groups(queue: Ints, rng: np.random.Generator) -> Ints:
    """Cut each queue into groups, and number them."""
    cuts = np.repeat(np.arange(len(queue)), rng.choice(GROUP_SIZES, len(queue)))[: len(queue)]
    return np.cumsum((np.diff(cuts, prepend=0) > 0) | (np.diff(queue, prepend=queue[0]) > 0))


def _swiped(person: Ints, place: Ints, size: Size, rng: np.random.Generator) -> Ints:
    swiped = np.where(rng.random(len(person)) < BORROWING, rng.integers(size.ids, size=len(person)), person)
    return np.where((swiped >= size.ids) | ((place > 0) & (rng.random(len(person)) < TAILGATING)), NO_BADGE, swiped)
