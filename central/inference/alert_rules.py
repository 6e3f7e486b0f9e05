"""When a proposal changes the record of an alert.

An alert is raised once. After that only clear evidence about its own passage changes it, and once someone has reviewed
or held it, only an operator's correction of that passage does.
"""

from typing import NamedTuple

from central.alert_changes import Change, Ground
from central.alert_kinds import SEVERITIES, AlertKind, Severity
from central.inference.results import Entitlement, ProposedAlert

# The chance that counts as clear. Lowering it withdraws more false alerts, and more true ones.
CLEAR = 0.9
LIKELY = 0.5
# With no new swipe and no correction, the model has only changed its mind. Rebuilds are many, and sooner or later one
# passes a low bar by chance. So a passage that had no alert needs this many times the threshold's odds to get one,
LATE_ODDS = 3
# and an alert needs this chance to be reinstated, or to be withdrawn unless its face is now linked to the card.
CERTAIN = 0.99
# How far an alert's chance must have risen before it is made graver. Lowering it lets noise send an alert again.
RISE = 0.25
KINDS = (AlertKind.UNBADGED, AlertKind.TAILGATE, AlertKind.WRONG_FACE)  # each says more than the one before


class AlertRecord(NamedTuple):
    track: int
    name: str
    kind: AlertKind
    badge: str | None
    severity: Severity
    chance: float | None
    incident: str
    asks_reissue: bool
    ground: Ground | None
    withdrawn: bool
    reinstated: bool  # at some time
    reviewed: bool  # confirmed, dismissed or on hold
    last_signal: int  # swipes after this one came after the alert was raised
    revision: int


class PassageFacts(NamedTuple):
    """What is known about one passage, besides the model's proposal."""

    corrected: bool  # since the last rebuild, an operator has made or undone a correction of this track
    related: bool  # or one of this person, this card or this group
    has_correction: bool  # one is in force
    vouched: bool  # one says that the face owns the alert's card
    judged_before: bool  # by the last rebuild
    threshold: float  # the chance from which the model proposes an alert
    retained: bool  # events around it have been deleted
    settled: bool  # a change now would be a side effect of something that happened to someone else
    colleague: bool  # the face owns an ID
    swiped: str | None  # the ID that entitles it
    swiper: int | None  # the track that is recognised as the rightful maker of the alert's swipe
    shared: bool  # the alert's card has many users
    reissued: bool  # the roster now gives the card to someone other than the holder it was compared with


class Step(NamedTuple):
    change: Change
    ground: Ground | None = None


def next_step(
    record: AlertRecord | None, proposal: ProposedAlert | None, entitlement: Entitlement | None, facts: PassageFacts
) -> Step | None:
    """The change to make, if any. Unless it is a withdrawal, it takes its values from the proposal."""
    if record is None:
        return Step("raised") if proposal and _may_raise(proposal, facts) else None
    if record.withdrawn:
        return _reinstatement(record, proposal, facts)
    if facts.corrected:
        return _after_correction(record, proposal, entitlement, facts)
    if record.reviewed:
        return None
    if proposal:
        return _revision(record, proposal, facts)
    if entitlement and entitlement.chance >= CLEAR and (ground := _clearing(record, entitlement, facts)):
        if facts.related:
            return Step("withdrawn", "correction")
        convinced = ground == "holder" or entitlement.chance >= CERTAIN
        if ground in ("late-swipe", "reissue", "shared") or (convinced and not record.reinstated):
            return Step("withdrawn", ground)
    return None


def _may_raise(proposal: ProposedAlert, facts: PassageFacts) -> bool:
    """A retained track may have lost its own swipe, so only a swipe that is still there can accuse it."""
    if proposal.lost:
        return True
    if facts.retained:
        return facts.corrected and proposal.kind == AlertKind.WRONG_FACE
    late = LATE_ODDS * facts.threshold / (LATE_ODDS * facts.threshold + 1 - facts.threshold)
    clear = proposal.chance >= min(late, CLEAR)
    return not facts.settled and (clear or facts.related or not facts.judged_before)


def _reinstatement(record: AlertRecord, proposal: ProposedAlert | None, facts: PassageFacts) -> Step | None:
    """The model may take back its own withdrawal, once and for good."""
    if facts.vouched:
        return None
    if record.ground == "correction":
        undone = (facts.corrected and not facts.has_correction) or (facts.related and proposal)
        return Step("reinstated", "correction") if undone else None
    if proposal and facts.corrected:
        return Step("reinstated", "correction")
    if not proposal or record.reviewed or record.reinstated or facts.settled or facts.retained:
        return None
    certain = proposal.chance >= CERTAIN and proposal.severity != "low"
    return Step("reinstated", "clearer") if certain or _is_unshared(record, facts) else None


def _is_unshared(record: AlertRecord, facts: PassageFacts) -> bool:
    """Whether the alert gave way because its card was taken for a shared one, which it no longer is."""
    return record.ground == "shared" and not facts.shared


def _after_correction(
    record: AlertRecord, proposal: ProposedAlert | None, entitlement: Entitlement | None, facts: PassageFacts
) -> Step | None:
    if proposal and (proposal.lost or not facts.vouched):
        # What is left around a retained track cannot show that it made no swipe.
        lacks_swipe = facts.retained and proposal.kind != record.kind != AlertKind.UNBADGED
        if lacks_swipe or (proposal.kind, proposal.severity) == (record.kind, record.severity):
            return None
        return Step("escalated" if _graver(proposal, record) else "revised", "correction")
    if facts.vouched or (entitlement and entitlement.chance >= LIKELY and _clearing(record, entitlement, facts)):
        return Step("withdrawn", "correction")
    return None


def _clearing(record: AlertRecord, entitlement: Entitlement, facts: PassageFacts) -> Ground | None:
    """The evidence behind an entitlement. A card whose holder is no longer known entitles anyone, and is none."""
    same_card = record.kind == AlertKind.WRONG_FACE and facts.swiped == record.badge
    if entitlement.signal and entitlement.signal > record.last_signal and not same_card:
        return "late-swipe"
    if facts.reissued:
        return "reissue"
    if facts.settled:
        return None
    if same_card:
        return "shared" if facts.shared else "holder" if facts.swiper == record.track else None
    if entitlement.signal:
        return "own-swipe" if facts.colleague or not facts.retained else None
    has_swipe = record.kind == AlertKind.WRONG_FACE and facts.swiper is None
    return None if facts.retained or has_swipe else "owed-none"


def _revision(record: AlertRecord, proposal: ProposedAlert, facts: PassageFacts) -> Step | None:
    """An alert that has been made milder is not made graver again, so it cannot go back and forth."""
    if proposal.signal and proposal.signal > record.last_signal and record.kind != AlertKind.WRONG_FACE:
        return Step("escalated" if _graver(proposal, record) else "revised", "late-swipe")
    if facts.settled or facts.retained:
        return None
    if record.kind == AlertKind.WRONG_FACE != proposal.kind and facts.swiper not in (None, record.track):
        return Step("revised", "holder-swiped")
    if _graver(record, proposal):
        sure = proposal.kind == record.kind and proposal.chance >= min(record.chance or CLEAR, CLEAR)
        colleague = facts.colleague or (record.severity == "high" and proposal.stranger < LIKELY)
        if facts.shared or (colleague and sure):
            return Step("revised", "shared" if facts.shared else "colleague")
    elif _is_unshared(record, facts) and _graver(proposal, record):
        return Step("escalated", "clearer")
    elif record.ground not in ("holder-swiped", "colleague", "shared") and _says_more(record, proposal):
        return Step("escalated" if _graver(proposal, record) else "revised", "clearer")
    if proposal.incident != record.incident or proposal.asks_reissue > record.asks_reissue:
        return Step("revised", "repeats")
    return None


def _says_more(record: AlertRecord, proposal: ProposedAlert) -> bool:
    if proposal.kind != record.kind:
        return KINDS.index(proposal.kind) > KINDS.index(record.kind) and proposal.chance >= LIKELY
    is_stranger = (record.severity, proposal.severity) == ("medium", "high")
    return is_stranger or (_graver(proposal, record) and proposal.chance >= (record.chance or CLEAR) + RISE)


def _graver(one: AlertRecord | ProposedAlert, other: AlertRecord | ProposedAlert) -> bool:
    return SEVERITIES.index(one.severity) > SEVERITIES.index(other.severity)
