"""Fit the model to all the evidence, and draw every conclusion from it."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from central.config.policy import Policy
from central.inference.alerts import Takeovers
from central.inference.appearance import Gallery
from central.inference.arrays import NOBODY, Bools, Floats, best_of_each, firsts, highest, members, totals
from central.inference.assessment import Assessment
from central.inference.association import Posterior
from central.inference.evidence import SWIPE, Evidence
from central.inference.identities import IdentityDescriber
from central.inference.model import count_only, fit
from central.inference.parameters import Limit
from central.inference.people import Link, People, combine, person_name
from central.inference.protection import caught_by_face, protection_by
from central.inference.results import CandidateResult, DoorResult, EventResults, IdentityResult
from central.inference.rounds import FitResult, FittedModel
from central.inference.stage import Stage
from central.inference.timeline import Timeline
from central.inference.timing import Camera, CameraTiming, Timing

TRUSTED_PASSAGES = 20
# A person who comes without their ID this often, and in this much more of their passages than others do, may be
# two people who look the same. Raising them names habitual tailgaters for longer, and such doubles too.
ODD_ABSENCES, ODD_SHARE = 4, 0.35
STUCK_SHOWN_S = 3600
OUT_OF_STEP = (
    f"Swipes and faces do not line up within {Limit.delay_s // 60} minutes, so nobody is accused. "
    "Set the clocks of the reader and the camera, and check that the camera shows this door."
)
STUCK = (
    "A reader repeats one card every few seconds, and those swipes are ignored. Check the reader for a card left on it."
)


@dataclass(frozen=True)
class SiteModel:
    """What a rebuild leaves for classifying new events."""

    models: list[tuple[str, FittedModel, People]]  # for each descriptor model, oldest first
    cameras: list[tuple[Camera, CameraTiming]]
    threshold: float
    takeovers: Takeovers
    followed: list[str]  # people with a standing alert
    last_signal: int  # the row of the last one that it was fitted to
    signals: int  # and how many


@dataclass(frozen=True)
class Conclusions:
    events: EventResults
    identities: list[IdentityResult]
    candidates: list[CandidateResult]
    doors: list[DoorResult]
    site_model: SiteModel
    damaged_vectors: int


def conclude(evidence: Evidence, policy: Policy, now_s: float, *, whole: bool) -> Conclusions:
    """With `whole`, no more events will come, so every track is closed."""
    timeline = Timeline(evidence, policy, now_s)
    timing = Timing(timeline)
    stage, fits, posterior, people = _fit_all(timeline, timing, whole)
    if stage.check_clocks(posterior, people):
        del fits
        stage, fits, posterior, people = _fit_all(timeline, timing, whole)
    assessment = Assessment(stage, posterior, people, None, {})
    followed, holders = assessment.followed(), len(timeline.reads.consented)
    caught, ownerships, models, first = np.zeros(holders), [], [], 0
    while fits:  # a fit's views are most of a rebuild's memory, so they go before the rows are made
        model, result, own = fits.pop(0)
        caught = np.maximum(caught, caught_by_face(result, own.links, holders, assessment.threshold))
        ownerships.append((result.ownership, first))
        models.append((evidence.models[model], _to_keep(timeline, result, own, followed), own))
        first += len(own.names)
        del result
    site_model = SiteModel(
        models,
        list(zip(evidence.cameras, timing.latest(), strict=True)),
        assessment.threshold,
        assessment.takeovers,
        [people.names[person] for person in np.unique(posterior.person[followed]).tolist() if person != NOBODY],
        int(evidence.signals.row.max(initial=0)),
        len(evidence.signals.row),
    )
    identities, candidates = IdentityDescriber(assessment, ownerships).describe(caught)
    return Conclusions(
        assessment.results(followed),
        identities,
        candidates,
        _doors(assessment, caught),
        site_model,
        evidence.damaged_vectors,
    )


def _fit_all(
    timeline: Timeline, timing: Timing, whole: bool
) -> tuple[Stage, list[tuple[int, FitResult, People]], Posterior, People]:
    """Fit each descriptor model apart, oldest first, so that a person keeps their name through a change of models."""
    stage, model = Stage(timeline, timing, whole=whole), timeline.evidence.tracks.model
    fits, everyone = [], People([], [], [])
    for number in model[np.sort(firsts(model))].tolist():
        if number != NOBODY:
            result = fit(stage.scene(number, learning=True), timing.refit)
            fits.append((number, result, _people(stage, result, everyone)))
            everyone = everyone.then(fits[-1][2])
    for _ in range(0 if fits else Limit.trial_rounds):
        timing.refit(count_only(stage.scene(NOBODY)).made)
    parts = [(number, result.posterior, len(people.names)) for number, result, people in fits]
    posterior = combine(timeline, timing.pairs, parts or [(NOBODY, count_only(stage.scene(NOBODY)), 0)])
    return Stage(timeline, timing, whole=whole), fits, posterior, everyone


def _people(stage: Stage, result: FitResult, earlier: People) -> People:
    """All the owners of one holder get one name, which is that from an earlier model if there is one."""
    timeline, grouping, ownership = stage.timeline, result.grouping, result.ownership
    first, signals = firsts(grouping.person), timeline.evidence.signals
    names = [person_name(timeline.evidence.tracks.name_of(face)) for face in first[grouping.person[first] != NOBODY]]
    named = {link.credential.holder: earlier.names[link.person] for link in earlier.links if link.confidence}
    users, owning = ownership.settled(timeline.reads.consented)
    of_holder = members(users.holder, len(ownership.person))
    use = totals(
        timeline.credentials.of_signal, np.where(signals.kind == SWIPE, 1, 1e-9), len(timeline.credentials.issues)
    )
    look_alike, links = _look_alike_chances(stage, result), []
    for credential in (timeline.credentials.issues[number] for number in np.argsort(-use, kind="stable")):
        holder = credential.holder
        for user in of_holder[holder].tolist() if credential.learnable else ():
            person, owns = int(users.person[user]), owning[user]
            if owns:
                names[person] = named.setdefault(holder, names[ownership.person[holder]])
            confidence = float(ownership.confidence[holder] * owns)
            links.append(Link(credential, person, float(users.share[user]), confidence, float(look_alike[person])))
    entering = grouping.by_person(stage.timing.entering)
    return People(names, links, (grouping.by_person(result.traffic) < entering / 2).tolist())


def _look_alike_chances(stage: Stage, result: FitResult) -> Floats:
    """(people,) The risk is a thin template, on a site too young to have met its look-alikes."""
    grouping, pairs, owed = result.grouping, stage.timing.pairs, stage.owes * stage.closed * result.traffic
    owned = np.minimum(totals(pairs.face, result.posterior.owned, len(owed)), 1)
    retained = stage.timeline.evidence.tracks.retained
    passages = grouping.by_person(np.maximum(owned, retained))
    passages += (
        2
        * np.bincount(grouping.person[stage.timeline.corrections.confirmed[:, 0]] + 1, minlength=len(passages) + 1)[1:]
    )
    absences, due = (grouping.by_person(owed * ~retained * each) for each in (1 - owned, 1))
    linked = passages > 1
    typical = np.median(passages[linked]) if linked.any() else 1
    odd = (absences >= ODD_ABSENCES - 0.5) & (
        absences > (absences[linked].sum() / max(due[linked].sum(), 1) + ODD_SHARE) * due
    )
    chance: Floats = np.maximum(1 / np.maximum(passages * typical, 1), 0.5 * odd)
    return chance


def _to_keep(timeline: Timeline, result: FitResult, people: People, followed: Bools) -> FittedModel:
    """Where consent is needed, the template of someone with no ID and no alert holds the latest day's faces alone."""
    if timeline.policy.privacy.learn != "listed":
        return result.model
    grouping, start_s = result.grouping, timeline.evidence.tracks.start_s
    midnight = datetime.fromtimestamp(start_s[-1], timeline.policy.timezone).replace(hour=0, minute=0, second=0)
    linked = np.isin(
        grouping.person,
        [link.person for link in people.links if link.confidence or result.ownership.sharers[link.credential.holder]],
    )
    kept = replace(grouping, weight=grouping.weight * (linked | followed | (start_s >= midnight.timestamp())))
    gallery = Gallery.of(result.views, kept)
    return replace(result.model, gallery=gallery)


def _doors(assessment: Assessment, caught: Floats) -> list[DoorResult]:
    """Each zone, as its busiest camera sees it."""
    stage, timeline, timing = assessment.stage, assessment.stage.timeline, assessment.stage.timing
    tracks, zones, pairs = timeline.evidence.tracks, timeline.evidence.zones, timing.pairs
    swipes = (timeline.reads.kind == SWIPE) & ~timeline.read_stuck
    passages = totals(tracks.camera[pairs.face], assessment.posterior.owned * swipes[pairs.read], len(timing.zone))
    unjudged = (
        stage.closed
        & stage.on_record
        & ~timing.in_step
        & (timing.entering > 0.5)
        & ~tracks.retained
        & ~timeline.in_open_hours
    )
    withheld = np.bincount(tracks.zone[unjudged], minlength=len(zones))
    latest_s = highest(
        np.append(tracks.zone, timeline.read_zone), np.append(tracks.end_s, timeline.read_end_s), len(zones)
    )
    stuck_s = highest(timeline.read_zone, timeline.read_end_s * timeline.read_stuck, len(zones))
    protections = protection_by(np.where(swipes, timeline.read_zone, NOBODY), len(zones), assessment, caught)
    cameras, doors = timing.latest(), []
    for number in best_of_each(timing.zone, passages + [each.in_step * 1e9 for each in cameras]):
        camera, zone, count = cameras[number], timing.zone[number], round(passages[number])
        fault = OUT_OF_STEP if not camera.in_step else STUCK if latest_s[zone] - stuck_s[zone] < STUCK_SHOWN_S else ""
        protection = protections[zone] if camera.in_step else protections[zone]._replace(caught=0.0, advice=OUT_OF_STEP)
        figures = round(camera.delay_s, 2), round(camera.spread_s, 2), count, count >= TRUSTED_PASSAGES
        doors.append(
            DoorResult._make((zones[zone], *figures, int(withheld[zone]), *protection, fault, not camera.in_step))
        )
    return doors
