"""Who walks through which door, with whom, and whose badge they swipe."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import count, cycle
from string import ascii_uppercase
from zoneinfo import ZoneInfo

from demo.orl import PHOTOS_EACH
from demo.staging import Walk

TIMEZONE = ZoneInfo("Europe/Berlin")
DAYS, STAFF = 4, 12
GROUP_SIZES = (1, 2, 2, 3)
LANES = (0.26, 0.5, 0.74)
GROUP_GAP_S, FOLLOWING_S = 15, 0.7
ROUNDS_BETWEEN_THEFTS = 3  # in the live script, where a round of the staff takes about two minutes


@dataclass(frozen=True)
class StagedDoor:
    name: str
    hour: int  # at which its clip starts each day
    light: float
    delay_s: float  # from a swipe until the face comes into view


@dataclass(frozen=True)
class Actor:
    role: str
    face: int  # an index into orl.people()
    owns: str = ""
    swipes: str = ""


@dataclass(frozen=True)
class StagedPassage:
    actor: Actor
    walk: Walk
    swipe_s: float
    alert: str  # the kind that it should raise, if any


@dataclass(frozen=True)
class StagedScene:
    door: StagedDoor
    start: datetime
    passages: tuple[StagedPassage, ...]

    @property
    def duration_s(self) -> float:
        return self.passages[-1].walk.start_s + GROUP_GAP_S

    def at(self, time_s: float) -> datetime:
        return self.start + timedelta(seconds=time_s)


DOORS = (StagedDoor("front", 8, 1.0, 1.0), StagedDoor("lab", 13, 0.8, 2.0))


def write_script(faces: int, seed: int = 0) -> list[StagedScene]:
    """Staff pass both doors every day, in changing groups, up to yesterday. The last two days bring the incidents."""
    first_day = datetime.combine(datetime.now(TIMEZONE).date(), time(), TIMEZONE) - timedelta(days=DAYS)
    rng = random.Random(seed)
    *staff, newcomer, visitor, borrower, tailgater = _cast(faces, rng)
    photos: Counter[int] = Counter()
    scenes = []
    for day in range(DAYS):
        for door in DOORS:
            groups = list(_groups(staff, rng))
            if day == DAYS - 2:  # a visitor is shown round
                min(groups, key=len).append(visitor)
            elif day == DAYS - 1 and door == DOORS[0]:
                min(groups, key=len).append(tailgater)
                groups.append([newcomer])
            elif day == DAYS - 1:
                groups[1][0] = replace(borrower, swipes=groups[1][0].owns)
            start = first_day + timedelta(days=day, hours=door.hour)
            scenes.append(StagedScene(door, start, tuple(_passages(groups, door, photos, rng))))
    return scenes


def write_live_script(faces: int, seed: int = 0) -> Iterator[tuple[StagedDoor, list[StagedPassage]]]:
    """The same people for ever, a group at a time at each door in turn. The second to come has a stolen card."""
    rng = random.Random(seed)
    *staff, _, _, thief, _ = _cast(faces, rng)
    photos = Counter({actor.face: DAYS * len(DOORS) for actor in staff})
    turns = zip(count(0, GROUP_GAP_S), cycle(DOORS))
    for round_number in count():
        victim, *others = rng.sample(staff, len(staff))
        groups = list(_groups(others, rng))
        if round_number % ROUNDS_BETWEEN_THEFTS == 0:
            groups.insert(1, [replace(thief, swipes=victim.owns)])
        for group, (turn_s, door) in zip(groups, turns, strict=False):
            yield door, list(_walk_in(group, turn_s, door, photos, rng))


def _cast(faces: int, rng: random.Random) -> list[Actor]:
    badges = [f"{number:05}" for number in rng.sample(range(100, 9000), STAFF + 1)]
    roles = [(f"Holder {letter}", badge) for letter, badge in zip(ascii_uppercase, sorted(badges), strict=False)]
    roles += [("Visitor", ""), ("Borrower", ""), ("Tailgater", "")]
    chosen = rng.sample(range(faces), len(roles))
    return [Actor(role, face, badge, badge) for (role, badge), face in zip(roles, chosen, strict=True)]


def _groups(staff: Sequence[Actor], rng: random.Random) -> Iterator[list[Actor]]:
    waiting = rng.sample(staff, len(staff))
    while waiting:
        size = rng.choice(GROUP_SIZES)
        yield waiting[:size]
        del waiting[:size]


def _passages(
    groups: list[list[Actor]], door: StagedDoor, photos: Counter[int], rng: random.Random
) -> Iterator[StagedPassage]:
    for turn, group in enumerate(groups):
        yield from _walk_in(group, turn * GROUP_GAP_S, door, photos, rng)


def _walk_in(
    group: list[Actor], turn_s: float, door: StagedDoor, photos: Counter[int], rng: random.Random
) -> Iterator[StagedPassage]:
    """`photos` counts each face's passages, so that all of a person's photos are shown before any is repeated."""
    arrival_s = 5 + turn_s + rng.uniform(0, 2)
    for place, (actor, lane) in enumerate(zip(group, rng.sample(LANES, len(group)), strict=True)):
        start_s = round(arrival_s + place * FOLLOWING_S, 1)
        walk = Walk(actor.face, start_s, photos[actor.face] % PHOTOS_EACH, lane)
        photos[actor.face] += 1
        alert = "tailgate" if not actor.swipes else "wrong-face" if actor.swipes != actor.owns else ""
        yield StagedPassage(actor, walk, start_s - door.delay_s + rng.gauss(0, 0.4), alert)
