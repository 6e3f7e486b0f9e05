"""Judge a few new observations with what the last rebuild learned, by the same assignment."""

from collections.abc import Mapping

import numpy as np

from central.config.policy import Policy
from central.inference.arrays import NOBODY, Floats, Ints
from central.inference.assignment import Judged, assign, by_timing, likeness
from central.inference.conclusions import Link, Memory, Verdicts
from central.inference.credentials import Credentials
from central.inference.evidence import Evidence
from central.inference.gallery import Gallery, nearest_people, score, search_templates
from central.inference.observations import Observations
from central.inference.scene import Grouping, Owners, Scene
from central.inference.verdicts import Verdict, person_name

# Strangers remembered between rebuilds, so that the next camera knows them.
MAX_NEWCOMERS = 4096


class Judge:
    def __init__(self, memories: Mapping[str, Memory], policy: Policy) -> None:
        self._policy = policy
        self._galleries = {model: _LiveGallery(memory) for model, memory in memories.items()}
        self.delays = {camera: delay for memory in memories.values() for camera, delay in memory.delays}

    def judge(self, evidence: Evidence, now_s: float) -> Verdicts:
        seen = Observations(evidence, self._policy, now_s, self.delays, whole=False)
        verdict = Verdict(seen, self._policy)
        known = [
            (number, self._galleries[name]) for number, name in enumerate(evidence.models) if name in self._galleries
        ]
        for model, gallery in known:
            judged = gallery.judge(seen.scene(model), evidence, seen.credentials)
            verdict.add(judged, gallery.names, gallery.links_of(judged.assignment.person), gallery.learned)
        if not known:
            verdict.add(by_timing(seen.scene(NOBODY)), [], [])
        return verdict.finish()


class _LiveGallery:
    """One model's people, and the strangers that have come since they were learned."""

    def __init__(self, memory: Memory) -> None:
        self._known, self.names = memory.knowledge, list(memory.names)
        self.learned = frozenset(memory.names)
        self._by_issue = {(link.issue.badge, link.issue.since_s): link for link in memory.links}
        self._by_person: dict[int, list[Link]] = {}
        for link in memory.links:
            self._by_person.setdefault(link.person, []).append(link)
        gallery, spare = self._known.gallery, ((0, MAX_NEWCOMERS), (0, 0))
        self._templates, self._sizes = np.pad(gallery.templates, spare), np.pad(gallery.sizes, spare[0])
        self._search = np.pad(search_templates(gallery, self._known.metric), spare)
        self._founders: dict[str, int] = {}

    def links_of(self, people: Ints) -> list[Link]:
        return [link for person in np.unique(people).tolist() for link in self._by_person.get(person, ())]

    def judge(self, scene: Scene, evidence: Evidence, credentials: Credentials) -> Judged:
        owners, known, faces = self._owners(scene, credentials), self._known, scene.faces
        count = len(self.names)
        gallery = Gallery(self._templates[:count], self._sizes[:count])
        founded = np.array([self._founders.get(name, NOBODY) for name in evidence.tracks.name], int)
        wanted = [
            (scene.pairs.face, owners.person[scene.pair_holder]),
            nearest_people(faces.vectors, np.flatnonzero(faces.usable), self._search[:count]),
        ]
        scores = score(faces, wanted, gallery, [known.metric], Grouping(founded, np.ones(len(faces)), count))
        looks = likeness(scores, known.calibration, known.population, faces.usable)
        judged = Judged(scene, scores, assign(scene, looks, owners), owners)
        for face in np.flatnonzero(faces.usable & (judged.assignment.confidence < 0.5) & (founded == NOBODY)).tolist():
            self._remember(evidence.tracks.name[face], faces.vectors[face])
        return judged

    def _owners(self, scene: Scene, credentials: Credentials) -> Owners:
        person, confidence = np.full(scene.sightings.holder_count, NOBODY), np.zeros(scene.sightings.holder_count)
        for issue in credentials.issues:
            if link := self._by_issue.get((issue.badge, issue.since_s)):
                person[issue.holder], confidence[issue.holder] = link.person, link.confidence
        return Owners(person, confidence)

    def _remember(self, track: str, vector: Floats) -> None:
        if (person := len(self.names)) < len(self._sizes):
            self._templates[person], self._sizes[person] = vector, 1
            newcomer = Gallery(self._templates[person : person + 1], self._sizes[person : person + 1])
            self._search[person] = search_templates(newcomer, self._known.metric)[0]
            self._founders[track] = person
            self.names.append(person_name(track))
