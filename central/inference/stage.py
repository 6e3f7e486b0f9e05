"""Put the timeline and its timing together: the scenes that they make, and which tracks can be judged."""

import numpy as np

from central.inference.arrays import NOBODY, Bools, take, totals
from central.inference.association import Posterior
from central.inference.clock import STRANGER
from central.inference.completeness import Completeness
from central.inference.people import People, card_users
from central.inference.scene import Faces, Scene
from central.inference.timeline import Timeline
from central.inference.timing import Timing

RECORDED_AROUND_S = 3.0  # a swipe counts as missing only if the record is complete this long on each side


class Stage:
    """With `whole`, nothing more will arrive, so every track is closed."""

    def __init__(self, timeline: Timeline, timing: Timing, *, whole: bool) -> None:
        self.timeline, self.timing, tracks = timeline, timing, timeline.evidence.tracks
        swipe_s = timeline.passage_s - timing.delay_s
        around_s = swipe_s - RECORDED_AROUND_S, swipe_s + RECORDED_AROUND_S
        wait_s = np.array([camera.wait_s for camera in timing.latest()])[tracks.camera]
        closed_s = np.array([record.closed_s for record in timeline.records])[tracks.zone]
        self.closed: Bools = (tracks.end_s + wait_s <= closed_s) | whole
        logged = timeline.ask(lambda record, *stretch: record.recorded("swipe", *stretch), tracks.zone, *around_s)
        doubtful = timeline.ask(Completeness.doubtful, tracks.zone, tracks.start_s, tracks.end_s)
        self.on_record: Bools = logged & ~doubtful
        excused = timeline.in_open_hours | timeline.ask(Completeness.swipes_may_be_missing, tracks.zone, *around_s)
        self.owes: Bools = self.on_record & timing.in_step & ~excused

    def scene(self, model: int, *, learning: bool = False) -> Scene:
        """In `learning`, a track owes nothing if its swipe may be yet to come, or have expired."""
        timeline, tracks = self.timeline, self.timeline.evidence.tracks
        faces = Faces(
            vectors=timeline.evidence.vectors.get(model, np.zeros((len(tracks), 0))),
            usable=(tracks.model == model) & (model != NOBODY),
            quality=tracks.quality,
            covered=tracks.hidden,
            owes=self.owes & self.closed & ~tracks.retained if learning else self.owes,
            together=timeline.together,
            place=np.where(tracks.crossed, NOBODY, tracks.zone),
            time_s=timeline.passage_s,
        )
        return Scene(faces, timeline.reads, self.timing.pairs, timeline.corrections)

    def check_clocks(self, posterior: Posterior, people: People) -> bool:
        """Whether, now that people are known, a clock turns out to have moved. If so, the timing has changed."""
        timeline, pairs = self.timeline, self.timing.pairs
        # One person may have several looks and IDs, so both go by name.
        same = np.unique(np.array(people.names, str), return_inverse=True)[1]
        owners, owner = card_users(people.links, owners_only=True), np.full(len(timeline.reads.consented) + 1, NOBODY)
        owner[owners.holder] = same[owners.person]
        person = take(same, posterior.person, STRANGER)
        person = np.where(np.isin(person, owner), person, STRANGER)
        person[timeline.evidence.tracks.model == NOBODY] = NOBODY
        unswiped = totals(pairs.face, posterior.owned, len(person)) < 0.5
        return self.timing.check_clocks(owner[timeline.reads.holder], person, unswiped)
