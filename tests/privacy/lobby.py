"""A store whose conclusions the test states itself, so that each rule can be tried on an exact case."""

import random
from dataclasses import replace
from zoneinfo import ZoneInfo

from central.config.policy import Policy, Privacy
from central.privacy.audit import AuditContext
from central.privacy.tombstones import surviving
from central.store.alerts import log_change, pin_owner
from central.store.database import open_store, transaction
from central.store.events import store_events
from protocol.messages import Descriptor, Signal, Track, event_name

START_S = 1_770_000_000
DAY_S = 86_400


class Lobby:
    def __init__(self, folder, learn="everyone"):
        self.folder, self.db = folder, open_store(folder)
        self.db.execute("PRAGMA synchronous = OFF")
        self.policy = Policy(ZoneInfo("Europe/Berlin"), Privacy(learn=learn))
        self.traffic = []
        self._random = random.Random(1)

    def context(self, at_s=DAY_S, **privacy):
        policy = replace(self.policy, privacy=Privacy(learn=self.policy.privacy.learn, **privacy))
        return AuditContext(self.db, self.folder, policy, "officer", START_S + at_s)

    def ingest(self, events, at_s=0):
        with transaction(self.db):
            return store_events(self.db, "box", surviving(self.db, events), START_S + at_s)

    def face(self, at_s, person=None, owns=None, zone="north", stored_s=None, hidden=False):
        """Faces and swipes in the same minute and zone share an observation."""
        time_s, draw = START_S + at_s, self._random.randbytes
        track = Track(
            name=event_name("t", draw(8)),
            camera=zone,
            zone=zone,
            start_s=time_s - 1,
            end_s=time_s + 1,
            time_s=time_s,
            box=(0, 0, 80, 80),
            quality=0.9,
            face="none" if hidden else "clear",
            descriptor=None if hidden else Descriptor("test", draw(self._random.choice((256, 600))), draw(200)),
            thumbnail=draw(self._random.randint(100, 3000)),
        )
        if self._store(track, at_s if stored_s is None else stored_s):
            verdict = (self.row(track), f"{zone}{at_s // 60}", person, owns)
            self.db.execute(
                "INSERT INTO track_verdicts (track, observation, person, badge) VALUES (?, ?, ?, ?)", verdict
            )
        return track

    def swipe(self, at_s, badge, by=None, zone="north"):
        time_s = START_S + at_s
        signal = Signal(name=event_name("s", badge, time_s), badge=badge, zone=zone, start_s=time_s, end_s=time_s)
        if self._store(signal, at_s):
            verdict = (self.row(signal), f"{zone}{at_s // 60}", by and self.row(by))
            self.db.execute(
                "INSERT INTO swipe_verdicts (signal, observation, track, confidence) VALUES (?, ?, ?, 0.9)", verdict
            )
        return signal

    def identity(self, badge, state, faces=(), since_s=0, person=None):
        row = (badge, since_s, state, person, START_S)
        self.db.execute(
            """REPLACE INTO identities
               (badge, since_s, state, person, observations, noise, confidence, reason, last_seen_s)
               VALUES (?, ?, ?, ?, 3, 0, 0.99, '', ?)""",
            row,
        )
        for rank, face in enumerate(faces):
            self.db.execute("INSERT INTO candidates VALUES (?, ?, ?, ?, 0.9)", (badge, since_s, rank, self.row(face)))

    def owner(self, badge, times_s, person=None, since_s=0):
        """Someone who swipes their own card at each time, and whose first two faces are its profile."""
        person = person or f"p{self._random.getrandbits(32)}"
        faces = [self.face(at_s, person, badge) for at_s in times_s]
        for at_s, face in zip(times_s, faces, strict=True):
            self.swipe(at_s, badge, face)
        self.identity(badge, "linked", faces[:2], since_s, person)
        return faces

    def alert(self, face, kind="unbadged", badge=None, severity="high"):
        name = event_name("a", face.name)
        self.db.execute(
            """INSERT INTO alerts (name, time_s, zone, kind, badge, track, severity, raised_s, revision, incident)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?2, 0, ?1)""",
            (name, face.time_s, face.zone, kind, badge, self.row(face), severity),
        )
        pin_owner(self.db, name)
        log_change(self.db, name, "raised", face.time_s)
        return name

    def revise(self, alert, change):
        self.db.execute(f"UPDATE alerts SET {change} WHERE name = ?", (alert,))
        log_change(self.db, alert, "withdrawn" if change.startswith("withdrawn_s") else "revised", START_S)

    def roster(self, badge, name, holder="", since_s=0):
        self.db.execute("INSERT INTO roster VALUES (?, ?, NULL, ?, ?)", (badge, since_s, name, holder))

    def row(self, event):
        table = "tracks" if isinstance(event, Track) else "signals"
        row = self.db.execute(f"SELECT id FROM {table} WHERE name = ?", (event.name,)).fetchone()
        return row and row[0]

    def kept(self, *events):
        return [self.row(event) is not None for event in events]

    def faces_kept(self, *tracks):
        query = """SELECT 1 FROM faces LEFT JOIN vectors USING (track)
                   WHERE track = ? AND (length(thumbnail) OR vector NOT NULL)"""
        return [self.db.execute(query, (self.row(track),)).fetchone() is not None for track in tracks]

    def column(self, query):
        return [row[0] for row in self.db.execute(query)]

    def _store(self, event, at_s):
        self.traffic.append(event)
        return self.ingest([event], at_s)


def traces_on_disk(folder, badges, tracks):
    """The IDs, and the pieces of descriptors and thumbnails, that any file in a folder still holds."""
    content = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    blobs = [track.thumbnail for track in tracks]
    blobs += [
        blob for track in tracks if track.descriptor for blob in (track.descriptor.vector, track.descriptor.filter)
    ]
    needles = [badge.encode() for badge in badges] + [blob[-80:-40] for blob in blobs if len(blob) >= 80]
    return [needle for needle in needles if needle in content]
