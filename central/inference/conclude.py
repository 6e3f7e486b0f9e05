"""Draw every conclusion from the whole evidence."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

import numpy as np

from central.config.policy import Policy
from central.inference.arrays import NOBODY, Floats, best_of_each, firsts, members, totals
from central.inference.assignment import Judged, by_timing
from central.inference.conclusions import Conclusions, Link, Memory
from central.inference.credentials import Issue
from central.inference.evidence import Evidence
from central.inference.gallery import Gallery
from central.inference.identities import Standing, describe_identities
from central.inference.learner import learn
from central.inference.links import make_links
from central.inference.observations import Observations
from central.inference.results import (
    DoorResult,
)
from central.inference.rounds import Knowledge, Learned
from central.inference.scene import LINKED, SWIPE, Scene
from central.inference.verdicts import Verdict, person_name

# A door's alerts are sent out once it has seen this many swipes by their owners. Raising it delays the first alerts.
TRUSTED_PASSAGES = 20


def conclude(evidence: Evidence, policy: Policy, now_s: float, *, whole: bool) -> Conclusions:
    seen = Observations(evidence, policy, now_s, None, whole)
    verdict, issues = Verdict(seen, policy), _issues_by_use(seen)
    linked: dict[int, tuple[str, float]] = {}
    standings, memories, passages = [], {}, np.zeros(len(evidence.cameras))
    for model in _models_by_age(evidence):
        scene = seen.scene(model)
        learned = learn(scene, seen.timing.refit)
        names, links = _name_people(seen, scene, learned, issues, linked)
        judged = Judged(seen.scene(model), learned.looks.scores, learned.assignment, learned.ownership.owners)
        person, chance = verdict.add(judged, names, links, set(names)), learned.assignment.confidence
        order = np.argsort(-evidence.tracks.quality * chance**20, kind="stable")
        faces = [order[own] for own in members(person[order], len(names))]
        standings.append(Standing(learned.ownership, names, faces, chance))
        delays = list(zip(evidence.cameras, seen.timing.delays, strict=True))
        memories[evidence.models[model]] = Memory(
            _to_keep(scene, learned, links, evidence, policy), names, links, delays
        )
        owned = learned.assignment.owned * (scene.pair_kind == SWIPE)
        passages += totals(evidence.tracks.camera[scene.pairs.face], owned, len(passages))
    if not standings:
        verdict.add(by_timing(seen.scene(NOBODY)), [], [])
    _confirm(seen, verdict, linked)
    verdicts = verdict.finish()
    return Conclusions(
        verdicts, *describe_identities(seen, standings, linked), _doors(seen, passages, verdict), memories
    )


def _models_by_age(evidence: Evidence) -> list[int]:
    """Oldest first, so that a person keeps their name through a change of models."""
    model = evidence.tracks.model
    return [int(each) for each in model[np.sort(firsts(model))] if each != NOBODY]


def _issues_by_use(seen: Observations) -> list[Issue]:
    """The learnable issues: cards before Wi-Fi accounts, then the most used first."""
    credentials, kind = seen.credentials, seen.evidence.signals.kind
    use = totals(credentials.of_signal, np.where(kind == SWIPE, 1, 1e-9), len(credentials.issues))
    return [issue for number in np.argsort(-use, kind="stable") if (issue := credentials.issues[number]).learnable]


def _name_people(
    seen: Observations, scene: Scene, learned: Learned, issues: list[Issue], linked: dict[int, tuple[str, float]]
) -> tuple[list[str], list[Link]]:
    """Name one model's people and list their links. A holder whom an earlier model linked keeps that name."""
    person, owners = learned.grouping.person, learned.ownership.owners
    first = firsts(person)
    names = [person_name(seen.evidence.tracks.name[face]) for face in first[person[first] != NOBODY].tolist()]
    sure = [issue for issue in issues if owners.confidence[issue.holder] >= LINKED]
    for issue in sure:
        if issue.holder in linked:
            names[owners.person[issue.holder]] = linked[issue.holder][0]
    links = make_links(scene, learned, sure)
    for issue, link in zip(sure, links, strict=True):
        linked.setdefault(issue.holder, (names[link.person], link.confidence))
    return names, links


def _to_keep(scene: Scene, learned: Learned, links: list[Link], evidence: Evidence, policy: Policy) -> Knowledge:
    """Where consent is needed, the template of someone without it holds the latest day's faces alone."""
    if policy.privacy.learn != "listed":
        return learned.knowledge
    grouping, start_s = learned.grouping, evidence.tracks.start_s
    midnight = datetime.fromtimestamp(start_s[-1], policy.timezone).replace(hour=0, minute=0, second=0)
    kept = np.isin(grouping.person, [link.person for link in links]) | (start_s >= midnight.timestamp())
    return replace(learned.knowledge, gallery=Gallery.of(scene.faces, replace(grouping, weight=grouping.weight * kept)))


def _confirm(seen: Observations, verdict: Verdict, linked: dict[int, tuple[str, float]]) -> None:
    """A confirmed track has its ID, whatever the learner made of it and even with no usable face."""
    tracks, badges = seen.evidence.tracks, defaultdict(list)
    for said in seen.evidence.corrections:
        if said.kind in ("is", "kept"):
            badges[said.track].append(said.badge)
    for face, holder in seen.corrections.confirmed.tolist():
        badge = next(
            badge for badge in badges[face] if seen.credentials.at(badge, tracks.start_s[face]).holder == holder
        )
        verdict.confirm(face, badge, linked.setdefault(holder, (person_name(tracks.name[face]), 1.0))[0])


def _doors(seen: Observations, passages: Floats, verdict: Verdict) -> list[DoorResult]:
    """Each zone, as its busiest camera sees it."""
    evidence, doors = seen.evidence, []
    zone = np.array([evidence.zones.index(zone) for zone, _ in evidence.cameras], int)
    for camera in best_of_each(zone, passages):
        delay, count = seen.timing.delays[camera], round(passages[camera])
        figures = (round(delay.mean_s, 2), round(delay.spread_s, 2), count)
        doors.append(
            DoorResult(
                evidence.zones[zone[camera]], *figures, count >= TRUSTED_PASSAGES, verdict.withheld[zone[camera]]
            )
        )
    return doors
