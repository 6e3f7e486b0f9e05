"""Classify a few new events with what the last rebuild learned, by the same association."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from central.config.policy import Policy
from central.inference.appearance import Gallery
from central.inference.arrays import NOBODY, take
from central.inference.assessment import Assessment
from central.inference.association import Posterior
from central.inference.batch import SiteModel
from central.inference.credentials import Credentials
from central.inference.evidence import Evidence
from central.inference.metric import Views
from central.inference.model import count_only, predict
from central.inference.people import Link, People, card_users, combine, person_name
from central.inference.results import EventResults
from central.inference.rounds import FittedModel
from central.inference.scene import Grouping, Scene
from central.inference.stage import Stage
from central.inference.timeline import Timeline
from central.inference.timing import Timing

MAX_NEWCOMERS = 4096  # strangers remembered between rebuilds, so that the next camera knows them


class OnlineClassifier:
    def __init__(self, site: SiteModel, credentials: Credentials, policy: Policy) -> None:
        """`credentials` are today's, for every linked badge: a link whose consent has ended since is dropped."""
        self._site, self._policy = site, policy
        self._galleries = {name: _LiveGallery(model, people, credentials) for name, model, people in site.models}
        self.cameras = dict(site.cameras)

    def classify(self, evidence: Evidence, now_s: float) -> EventResults:
        timeline = Timeline(evidence, self._policy, now_s)
        timing = Timing(timeline, self.cameras)
        stage, posterior, people = self._predict(timeline, timing)
        if stage.check_clocks(posterior, people):
            stage, posterior, people = self._predict(timeline, timing)
        assessment = Assessment(stage, posterior, people, self._site.threshold, self._site.takeovers)
        followed = take(np.isin(people.names, self._site.followed), posterior.person, False)
        return assessment.results(followed | assessment.followed())

    def _predict(self, timeline: Timeline, timing: Timing) -> tuple[Stage, Posterior, People]:
        stage, parts, everyone = Stage(timeline, timing, whole=False), [], People([], [], [])
        for name, gallery in self._galleries.items():
            if name in timeline.evidence.models:
                number = timeline.evidence.models.index(name)
                posterior, people = gallery.predict(timeline, stage.scene(number))
                parts.append((number, posterior, len(people.names)))
                everyone = everyone.then(people)
        parts = parts or [(NOBODY, count_only(stage.scene(NOBODY)), 0)]
        return stage, combine(timeline, timing.pairs, parts), everyone


class _LiveGallery:
    """One descriptor model's people, and the strangers who have come since they were learned."""

    def __init__(self, model: FittedModel, people: People, credentials: Credentials) -> None:
        self._model, self._names, self._stay = model, list(people.names), list(people.stay_in_view)
        current = {(each.badge, each.since_s): each for each in credentials.issues if each.learnable}
        self._links = [
            replace(link, credential=current[key])
            for link in people.links
            if (key := (link.credential.badge, link.credential.since_s)) in current
        ]
        self._by_period: dict[tuple[str, float], list[Link]] = defaultdict(list)
        for link in self._links:
            self._by_period[link.credential.badge, link.credential.since_s].append(link)
        self._link_person = np.array([link.person for link in self._links], int)
        self._staff = card_users(self._links).staff(len(self._names))
        spare, gallery = (0, MAX_NEWCOMERS), model.gallery
        self._directions = np.pad(gallery.directions, (spare, (0, 0)))
        self._figures = np.pad([gallery.length, gallery.signal, gallery.noise, model.passages], ((0, 0), spare))
        self._founders: dict[str, int] = {}

    def predict(self, timeline: Timeline, scene: Scene) -> tuple[Posterior, People]:
        """The people come with the links that these events can use, under this timeline's numbers for holders."""
        count, faces = len(self._names), scene.faces
        names = list(map(timeline.evidence.tracks.name_of, range(len(faces))))
        *figures, passages = self._figures[:, :count]
        model = replace(self._model, gallery=Gallery(self._directions[:count], *figures), passages=passages)
        views = Views.of(*model.view_model.view(faces.vectors, faces.hints(np.arange(len(faces)))), faces.covered)
        swiped = [
            replace(link, credential=credential)
            for credential in timeline.credentials.issues
            for link in self._by_period.get((credential.badge, credential.since_s), ())
        ]
        founded = Grouping(np.array([self._founders.get(name, NOBODY) for name in names], int), np.ones(len(names)))
        staff = np.pad(self._staff, (0, count - len(self._staff)))
        posterior = predict(model, scene, views, card_users(swiped), staff, founded)
        others = [self._links[each] for each in np.flatnonzero(np.isin(self._link_person, posterior.person)).tolist()]
        unswiped = [replace(link, credential=replace(link.credential, holder=scene.holders)) for link in others]
        for face in np.flatnonzero(faces.usable & ~faces.covered & (posterior.confidence < 0.5)).tolist():
            if founded.person[face] == NOBODY:
                self._remember(names[face], views, face)
            posterior.person[face], posterior.confidence[face] = self._founders.get(names[face], NOBODY), 1
        return posterior, People(list(self._names), unswiped + swiped, list(self._stay))

    def _remember(self, track: str, views: Views, face: int) -> None:
        if (person := len(self._names)) < len(self._directions):
            reliability = views.reliability[face]
            self._directions[person] = views[face]
            # Its share of the traffic comes out of that of people never seen, which must not run out.
            room = self._model.traffic - self._figures[3].sum()
            self._figures[:, person] = 1, reliability, 1 - reliability**2, min(1, room / 64)
            self._founders[track] = person
            self._names.append(person_name(track))
            self._stay.append(False)
