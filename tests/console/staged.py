"""A site whose conclusions central draws itself: twelve regulars, and a stranger with card 4711."""

import time
from functools import cache

import cv2
import msgspec
import numpy as np

from central.privacy.audit import AuditContext
from central.store.database import open_store
from models.descriptor import Describer
from protocol.messages import Track
from tests.central.world import POLICY, World, badge

OWNER, THIEF = 11, 50
CARD = badge(OWNER)


class Staged:
    def __init__(self, folder, policy=POLICY):
        self.folder, self.policy, self.db = folder, policy, open_store(folder)
        self.world = World(start_s=time.time() - 86_400).routine()
        (self.theft,) = self.world.enter(THIEF, cards={THIEF: CARD})
        self.world.events = [pictured(self.world, event) for event in self.world.events]
        self.world.conclude(self.db, policy)

    def context(self, days_later=0):
        return AuditContext(self.db, self.folder, self.policy, "shell:test", time.time() + days_later * 86_400)

    def tracks_of(self, person):
        return [event for event in self.world.events if self.world.truth.get(event.name) == person]


def pictured(world, event):
    if not isinstance(event, Track):
        return event
    packed, jpeg = _picture(world.truth[event.name], int(event.time_s - world.start_s))
    descriptor = event.descriptor and msgspec.structs.replace(event.descriptor, filter=packed)
    return msgspec.structs.replace(event, descriptor=descriptor, thumbnail=jpeg)


@cache
def _picture(person, passage):
    """A filter and a thumbnail. Each person is a pattern of blotches, with fresh noise at every passage."""
    blotches = cv2.resize(np.random.default_rng(person).uniform(0, 255, (14, 14)), (112, 112))
    crop = (blotches + np.random.default_rng(passage).normal(0, 8, (112, 112))).clip(0, 255).astype("uint8")
    return Describer().describe([crop], [1]).filter, cv2.imencode(".jpg", crop)[1].tobytes()
