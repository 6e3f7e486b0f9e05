"""Three days at two doors, with one of everything that the console shows. Central draws the conclusions itself."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from central.aggregation.aggregator import rebuild
from central.config.policy import Privacy
from central.monitoring.health import BoxHealth, DoorHealth, DoorSource, SiteHealth
from central.privacy import consent
from central.privacy.audit import AuditContext
from central.store.database import open_store
from central.store.events import store_events
from protocol.health import BoxStatus, SourceHealth
from protocol.messages import Coverage
from tests.central.world import DOORS, POLICY, World, badge
from tests.console.staged import OWNER, THIEF, pictured

# It is about 15:00 at the site, whenever the tests run.
ZONE = ZoneInfo(f"Etc/GMT{(datetime.now(UTC).hour - 15 + 12) % 24 - 12:+d}")
TODAY = datetime.now(ZONE).date()
YESTERDAY = TODAY - timedelta(days=1)
FIRST_HOLDER, STRANGER, VISITOR, VISITOR_IN_A_HAT, NEWCOMER = 10, 60, 61, 62, 20
REISSUED = badge(FIRST_HOLDER)
NAMES = {person: f"Holder {letter}" for person, letter in enumerate("ABCDEFGHIJKL")}
NAMES |= {1: "Café d’Été Day Manager", 2: "Deputy Cafe Managers"}
TOPIC = "mqtt://tele/reader-7/SENSOR"
FAILURE = "[Errno 111] Connection refused"


def at(day, clock):
    return datetime.fromisoformat(f"{day}T{clock}").replace(tzinfo=ZONE).timestamp()


def health(south_is_down=True):
    reader, state = DoorSource("box", TOPIC, True), "failing" if south_is_down else "running"
    north = DoorHealth(
        zone="north",
        state="protected",
        counts_bodies=True,
        cameras=(DoorSource("box", "north", True),),
        readers=(reader,),
    )
    south = DoorHealth(
        zone="south",
        state="blind" if south_is_down else "protected",
        reason="Camera south is silent." if south_is_down else "",
        remedy="Run `doorsight doctor` on box box.",
        counts_bodies=False,
        cameras=(DoorSource("box", "south", not south_is_down),),
        readers=(reader,),
    )
    status = BoxStatus(state="online", instance="i", sources=(SourceHealth(name="south", role="camera", state=state),))
    box = BoxHealth("box", "online", 0, None, status, (f"south: {FAILURE}",) if south_is_down else ())
    return SiteHealth(boxes=(box,), doors=(south, north))


class Office:
    def __init__(self, folder, learn):
        self.folder, self.db = folder, open_store(folder)
        self.policy = replace(POLICY, timezone=ZONE, privacy=Privacy(learn=learn))
        self.world = World(start_s=at(YESTERDAY - timedelta(days=1), "08:00"))
        self._stage()
        self._enrol()
        self.arrive(self.world)

    def context(self, actor="shell:test"):
        return AuditContext(self.db, self.folder, self.policy, actor, time.time())

    def arrive(self, world):
        """Store a world's events, and conclude. The south camera was off from 10:00 to 10:30 today."""
        start_s, now_s = self.world.start_s, time.time() + 3600
        spans = [("swipe", DOORS, start_s, now_s), ("camera", ("north",), start_s, now_s)]
        spans += [
            ("camera", ("south",), start_s, at(TODAY, "10:00")),
            ("camera", ("south",), at(TODAY, "10:30"), now_s),
        ]
        coverage = [
            Coverage(source=f"{role}-{zones[0]}", role=role, zones=zones, since_s=since_s, until_s=until_s)
            for role, zones, since_s, until_s in spans
        ]
        store_events(self.db, "box", [*(pictured(world, each) for each in world.events), *coverage], time.time())
        self.catch_up()

    def catch_up(self):
        rebuild(self.db, self.policy, time.time())

    def alert_on(self, track):
        query = "SELECT alerts.name FROM alerts JOIN tracks ON id = track WHERE tracks.name = ?"
        return self.db.execute(query, (track.name,)).fetchone()[0]

    def tracks_of(self, person):
        return [event for event in self.world.events if self.world.truth.get(event.name) == person]

    def _stage(self):
        world = self.world.routine()
        world.now_s = at(YESTERDAY, "08:00")
        world.routine(rounds=4)
        (self.old_theft,) = world.enter(THIEF + 1, cards={THIEF + 1: REISSUED})
        world.now_s = at(TODAY, "08:00")
        world.routine(people=[*range(FIRST_HOLDER), OWNER], rounds=2)
        world.enter(NEWCOMER, 3)
        self.body = world.face(70, at(TODAY, "09:40"), usable=False, face="none")
        world.swipe(badge(4), at(TODAY, "09:39:59"))
        world.swipe(badge(5), at(TODAY, "10:15"), "south")
        world.swipe("9999", at(TODAY, "10:45"), result="refused")
        world.looks[VISITOR_IN_A_HAT] += 0.35 * world.looks[VISITOR]
        self.visits = [
            world.face(each, at(TODAY, clock)) for each, clock in ((VISITOR, "11:00"), (VISITOR_IN_A_HAT, "11:40"))
        ]
        self.prowls = [world.face(STRANGER, at(TODAY, clock), "south") for clock in ("12:00", "12:20", "12:40")]
        world.now_s = at(TODAY, "13:00")
        (self.theft,) = world.enter(THIEF, cards={THIEF: badge(OWNER)})

    def _enrol(self):
        rows = [(badge(person), 0, name) for person, name in NAMES.items()]
        rows.append((REISSUED, at(YESTERDAY, "11:00"), "Second Holder"))
        self.db.executemany("INSERT INTO roster (badge, since_s, name, holder) VALUES (?, ?, ?, '')", rows)
        for person in NAMES if self.policy.privacy.learn == "listed" else ():
            consent.add(self.context(), consent.Grant(badge(person), self.world.start_s))
