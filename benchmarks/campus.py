"""A simulated campus: events with no video behind them, a store that holds them, and the truth."""

import sqlite3
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from benchmarks.likeness import LIKENESSES, draw_vectors
from benchmarks.traffic import NO_BADGE, START_S, Size, Traffic, simulate_traffic
from central.config.policy import Policy, Privacy
from central.store.database import SCHEMA, open_store
from central.store.events import store_events
from demo import orl
from evaluation.counts import Counts
from models.arrays import Floats
from models.descriptor import Describer
from protocol.messages import Coverage, Descriptor, Event, Signal, Track, event_name

FULL, TENTH, HUNDREDTH = Size(5000, 50, 500_000), Size(500, 5, 50_000), Size(50, 2, 5000)
POLICY = Policy(ZoneInfo("UTC"), Privacy(learn="everyone"))
BOX = "campus"
PASSAGE_S = 2.0
UNUSABLE_QUALITY = 0.35  # about one track in twenty-five falls below it, and has no descriptor
Kind = Literal["builtin", "neural"]


@dataclass(frozen=True)
class Campus:
    size: Size
    kind: Kind
    traffic: Traffic
    vectors: Floats  # (passages, dimensions)
    quality: Floats

    def events(self) -> Iterator[Event]:
        """Tracks and swipes by time of passage, and after each hour the sources' word that it is complete."""
        hours = (self.traffic.start_s - START_S) // 3600
        for hour, passages in groupby(range(len(hours)), hours.tolist().__getitem__):
            for passage in passages:
                yield from self.passage_events(passage)
            yield from self.coverage(START_S + (hour + 1) * 3600 - 10)
        yield from self.coverage(float(self.traffic.start_s[-1]) + 3600)

    def passage_events(self, passage: int) -> Iterator[Signal | Track]:
        zone, swiped = door_name(self.traffic.door[passage]), self.traffic.swiped[passage]
        if swiped != NO_BADGE:
            time_s = float(self.traffic.swipe_s[passage])
            yield Signal(name=event_name("s", passage), badge=badge(swiped), zone=zone, start_s=time_s, end_s=time_s)
        if self.traffic.seen[passage]:
            yield self._track(passage, zone)

    def coverage(self, until_s: float) -> Iterator[Coverage]:
        zones = tuple(map(door_name, range(self.size.cameras)))
        yield Coverage(source="cameras", role="camera", zones=zones, since_s=START_S, until_s=until_s)
        yield Coverage(source="readers", role="swipe", zones=zones, since_s=START_S, until_s=until_s)

    def score_links(self, db: sqlite3.Connection) -> Counts:
        """Tracks given their owner's ID, against all that were given one and all whose person has one."""
        seen = np.flatnonzero(self.traffic.seen).tolist()
        people = zip(seen, self.traffic.person[seen].tolist(), strict=True)
        owns = {event_name("t", passage): badge(person) for passage, person in people if person < self.size.ids}
        given = db.execute("SELECT name, badge FROM tracks JOIN track_verdicts ON track = id WHERE badge NOT NULL")
        verdicts = [owns.get(name) == linked for name, linked in given]
        return Counts(sum(verdicts), len(verdicts), len(owns))

    def _track(self, passage: int, zone: str) -> Track:
        start_s, quality = float(self.traffic.start_s[passage]), float(self.quality[passage])
        packed, thumbnail = _stand_ins(self.traffic.person[passage] % len(orl.people()), passage % orl.PHOTOS_EACH)
        descriptor = Descriptor(f"simulated-{self.kind}", self.vectors[passage].tobytes(), packed)
        return Track(
            name=event_name("t", passage),
            camera=zone,
            zone=zone,
            start_s=start_s,
            end_s=start_s + PASSAGE_S,
            time_s=start_s + PASSAGE_S / 2,
            box=(passage % 3 * 200, 100, 120, 120),
            quality=quality,
            descriptor=descriptor if quality > UNUSABLE_QUALITY else None,
            thumbnail=thumbnail,
        )


def simulate(size: Size, kind: Kind = "neural", seed: int = 0) -> Campus:
    rng = np.random.default_rng(seed)
    traffic = simulate_traffic(size, rng)
    return Campus(size, kind, traffic, *draw_vectors(LIKENESSES[kind], traffic.person, traffic.door, rng))


def stored(cache_folder: Path, size: Size, kind: Kind = "neural") -> Path:
    """The state folder of a store with that campus's events, built unless it is there. It may hold no conclusions."""
    recipe = [size, LIKENESSES[kind], *map(Path.read_bytes, sorted(SCHEMA.glob("*.sql")))]
    folder = cache_folder / f"campus-{size.tracks}-{kind}-{zlib.crc32(repr(recipe).encode()):08x}"
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=cache_folder))
        with closing(open_store(draft)) as db:
            for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -300000"):
                db.execute(f"PRAGMA {pragma}")
            store_events(db, BOX, simulate(size, kind).events(), time.time())
        draft.rename(folder)
    return folder


def badge(person: int) -> str:
    return f"{person:06}"


def door_name(door: int) -> str:
    return f"door-{door:02}"


@cache
def _stand_ins(person: int, photo: int) -> tuple[bytes, bytes]:
    """A filter and a thumbnail of the real size. Many people share each, so only the vectors tell who is who."""
    crop = cv2.resize(orl.people()[person][photo], (112, 112))
    return Describer().describe([crop], [1]).filter, cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, 65))[
        1
    ].tobytes()
