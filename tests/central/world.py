"""Small scripted sites as events, with made-up descriptors and no video."""

from zoneinfo import ZoneInfo

import numpy as np

from central.aggregation.aggregator import rebuild
from central.config.policy import Policy, Privacy
from central.store.events import store_events
from protocol.messages import VECTOR_DTYPE, Coverage, Descriptor, Signal, Track, event_name

START_S = 1_790_000_000.0  # a Monday, 14:13 UTC
POLICY = Policy(ZoneInfo("UTC"), Privacy(learn="everyone"))
DOORS = ("north", "south")
DIMENSIONS = 128


def badge(person):
    return str(4700 + person)


class World:
    """People are numbers. Each owns badge(person), whether or not they ever swipe it."""

    def __init__(self, seed=0, noise=0.8, start_s=START_S, model="made-up", delay_s=1.5):
        self.rng = np.random.default_rng(seed)
        self.looks = self.rng.normal(size=(200, DIMENSIONS))
        self.noise, self.model, self.delay_s = noise, model, delay_s
        self.start_s, self.now_s = start_s, start_s + 60
        self.events = []
        self.truth = {}  # track name: person

    def face(self, person, time_s, door="north", camera=None, usable=True, **fields):
        vector = self.looks[person] + self.noise * self.rng.normal(size=DIMENSIONS)
        descriptor = Descriptor(self.model, (vector / np.linalg.norm(vector)).astype(VECTOR_DTYPE).tobytes(), b"")
        track = Track(
            name=event_name("t", camera or door, time_s, int(person)),
            camera=camera or door,
            zone=door,
            start_s=time_s - 1,
            end_s=time_s + 1,
            time_s=time_s,
            box=(100, 100, 80, 80),
            quality=0.8,
            descriptor=descriptor if usable else None,
            **fields,
        )
        self.events.append(track)
        self.truth[track.name] = person
        return track

    def swipe(self, card, time_s, door="north", length_s=0, **fields):
        name = event_name("s", card, door, float(time_s), fields)
        self.events.append(Signal(name=name, badge=card, zone=door, start_s=time_s, end_s=time_s + length_s, **fields))
        return self.events[-1]

    def enter(self, *people, door="north", cards=None, hidden=(), unusable=()):
        """One group comes in, 100 s after the last. `cards` replaces what a person swipes; None is nothing."""
        tracks = []
        for place, person in enumerate(people):
            time_s = float(self.now_s + 0.8 * place)
            if card := (cards or {}).get(person, badge(person)):
                self.swipe(card, round(time_s - self.delay_s + self.rng.uniform(-1.5, 1.5)), door)
            if person not in hidden:
                tracks.append(self.face(person, time_s, door, usable=person not in unusable))
        self.now_s += 100
        return tracks

    def routine(self, people=range(12), rounds=6):
        """Everyone comes in once a round, in groups of one to three, at each door in turn."""
        for number in range(rounds):
            waiting = self.rng.permutation(list(people)).tolist()
            while waiting:
                size = self.rng.integers(1, 4)
                self.enter(*waiting[:size], door=DOORS[number % len(DOORS)])
                waiting = waiting[size:]
        return self

    def coverage(self, until_s=None):
        spans = {"zones": DOORS, "since_s": self.start_s, "until_s": until_s or self.now_s}
        return [Coverage(source=role, role=role, **spans) for role in ("camera", "swipe")]

    def store(self, db, box="box"):
        store_events(db, box, [*self.events, *self.coverage()], self.now_s)

    def conclude(self, db, policy=POLICY):
        self.store(db)
        rebuild(db, policy, self.now_s)


def links(db):
    """{track name: the ID that it owns}"""
    return dict(db.execute("SELECT name, badge FROM tracks JOIN track_verdicts ON track = id WHERE badge NOT NULL"))


def alerts(db):
    """{track name: (kind, ID, severity)} of the standing alerts"""
    rows = db.execute(
        "SELECT t.name, kind, badge, severity FROM alerts JOIN tracks t ON id = track WHERE withdrawn_s IS NULL"
    )
    return {name: tuple(rest) for name, *rest in rows}


def identity(db, card):
    return db.execute("SELECT * FROM identities WHERE badge = ? ORDER BY since_s DESC", (card,)).fetchone()


def persons(db, tracks):
    found = dict(db.execute("SELECT name, person FROM tracks JOIN track_verdicts ON track = id"))
    return [found[track.name] for track in tracks]


def owned(world, db, person):
    found = links(db)
    return {found.get(name) for name, who in world.truth.items() if who == person}


def correct(db, kind, track, card=None, other=None):
    query = """INSERT INTO corrections (kind, track, badge, other_track, made_by, made_s)
               SELECT ?, id, ?, (SELECT id FROM tracks WHERE name = ?), 'test', 0 FROM tracks WHERE name = ?"""
    db.execute(query, (kind, card, other, track))
