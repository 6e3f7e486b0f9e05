"""Estimate the share of thefts that would be caught, by trying the site's own faces on other people's cards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from central.inference.arrays import NOBODY, Floats, Ints, spread_out, totals
from central.inference.assessment import Assessment
from central.inference.parameters import Prior, Threshold
from central.inference.people import Link, card_users
from central.inference.rounds import FitResult

TRIED_FACES = 256
PRIOR_SWIPES = 200  # an ID's or a door's own false alerts count beside so many swipes at the site's rate
AMPLE = 0.9


class ProtectionEstimate(NamedTuple):
    caught: float | None
    false_per_1000: float | None
    advice: str


def caught_by_face(result: FitResult, links: Sequence[Link], holders: int, threshold: float) -> Floats:
    """(holders,) The share of strangers' faces that would raise an alert if they swiped each holder's ID."""
    model, users = result.model, card_users(links)
    faces = spread_out(np.flatnonzero(result.views.reliability > 0), TRIED_FACES)
    known, borrowed = totals(users.holder, users.share, holders), model.rates.borrowed
    by_user, other = np.zeros((holders, len(faces))), np.ones((holders, len(faces)), bool)
    cosine = model.gallery.directions[users.person] @ result.views[faces].T
    expected = np.outer(model.gallery.reliability[users.person], result.views.reliability[faces])
    ratio = np.exp(model.calibration.log_ratio(cosine.ravel(), expected.ravel())).reshape(cosine.shape)
    np.add.at(by_user, users.holder, users.share[:, None] * ratio)
    np.logical_and.at(other, users.holder, users.person[:, None] != result.grouping.person[faces])
    by_thief = Prior.stolen * borrowed * known[:, None]
    chance = by_thief / (by_thief + (1 - borrowed) * by_user + (1 - known[:, None]))
    caught: Floats = ((chance >= threshold) & other).sum(axis=1) / np.maximum(other.sum(axis=1), 1)
    return caught


def protection_by(group: Ints, count: int, assessment: Assessment, caught: Floats) -> list[ProtectionEstimate]:
    """For each group of reads, such as a door's or an ID's. `caught` is `caught_by_face`; NOBODY is in no group."""
    timeline, timing, posterior = assessment.stage.timeline, assessment.stage.timing, assessment.posterior
    tracks, pairs, holder = timeline.evidence.tracks, timing.pairs, timeline.reads.holder
    clear = (tracks.model != NOBODY)[pairs.face]
    shown = np.minimum(totals(pairs.read, posterior.made * clear, len(group)), 1)
    watched = totals(timing.slot_read, timing.slot_watched, len(group)) > 0
    mistakes = np.zeros(len(tracks))
    for face, alert in assessment.alerts.items():
        mistakes[face] = (1 - alert.chance) * (alert.severity != "low" and not tracks.retained[face])
    near = pairs.odds / np.maximum(totals(pairs.face, pairs.odds, 0), 1e-9)[pairs.face]
    false = totals(pairs.read, mistakes[pairs.face] * near, len(group))

    def mean(values: Floats, among: Floats, prior: int) -> list[float]:
        """Over each group's reads, drawn towards the site's."""
        among = among * (group != NOBODY)
        usual = values @ among / max(among.sum(), 1)
        sums = totals(group + 1, values * among, count + 1), totals(group + 1, among, count + 1)
        means: list[float] = ((sums[0] + prior * usual) / np.maximum(sums[1] + prior, 1))[1:].tolist()
        return means

    users = card_users(assessment.people.links)
    everyone, linked = (
        np.ones(len(group)),
        1.0 * (totals(users.holder, users.share, len(caught)) >= Threshold.linked)[holder],
    )
    columns = mean(linked, everyone, 0), mean(shown, 1.0 * watched, 20), mean(caught[holder], linked, 0)
    swipes = np.bincount(group + 1, minlength=count + 1)[1:]
    return [
        ProtectionEstimate(round(float(np.prod(shares)), 3), round(1000 * rate, 2), _advice(*shares))
        if any_swipes
        else ProtectionEstimate(None, None, "")
        for any_swipes, rate, *shares in zip(swipes, mean(false, everyone, PRIOR_SWIPES), *columns, strict=True)
    ]


def _advice(linked: float, shown: float, told_apart: float) -> str:
    """What would raise the weakest of the three shares."""
    if linked < AMPLE and linked <= min(shown, told_apart if linked else 1):
        whose = f"{1 - linked:.0%} of the swipes are of IDs that are" if linked else "The swipes are of an ID that is"
        return f"{whose} not linked to a face. An ID needs consent, where that is asked for, and about three passages."
    if shown < AMPLE and shown <= told_apart:
        return f"{1 - shown:.0%} of the swipes come with no clear face. Aim the camera at faces, and light them."
    if told_apart < AMPLE:
        return (
            f"{1 - told_apart:.0%} of strangers would pass for a poor view of the holder. More passages, better light "
            "or the neural models would help, as would a higher `false_per_1000`."
        )
    return ""
