"""The rules that give a door its state, with the reason and the remedy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from central.inference.results import DoorResult
from central.monitoring.health import BoxHealth, DoorHealth, DoorSource
from central.store.coverage import ZoneSource
from formats.access.liveness import GRACE_S, PATIENCE_S
from protocol.health import DOOR_STATES, STATUS_INTERVAL_S, DoorState, SourceHealth

# A live source whose coverage has not grown for this long is down. Raising it forgives a busier box.
STALE_S = 45.0
# A reader with no heartbeat stops vouching some time before its box calls it quiet.
READER_STALE_S = PATIENCE_S - GRACE_S + 2 * STATUS_INTERVAL_S
# A live source this far behind the clock impairs its door. Raising it stays quiet through longer backlogs.
BEHIND_S = 900.0
# A door is blind once a passage has waited this long for a log. Raising it serves exports that come less than daily.
LATE_LOG_S = 36 * 3600
# A door is blind once this many different cards were swiped with nobody seen. Lowering it blames poor cameras sooner.
UNSEEN_CARDS = 8
# A door is blind once this many people came in while its reader stayed quiet. At 1, a lone intruder would blind it.
UNHEARD_ENTRIES = 3
# This many alerts in a row, with no swipe between them, cast doubt on a reader that claims to work.
UNSWIPED_INCIDENTS = 5
NOUNS = {"camera": "Camera", "swipe": "Reader", "wifi": "Wi-Fi log"}
_PLAIN_SIGNS = str.maketrans("`", "'", "[]")  # a phone would be sent look-alikes of these


class DoorFault(NamedTuple):
    state: DoorState
    reason: str
    remedy: str


@dataclass(frozen=True, kw_only=True)
class DoorEvidence:
    zone: str
    sources: Sequence[ZoneSource]
    fitted: DoorResult | None
    unseen_cards: int  # swiped since a camera last saw anyone
    unswiped_incidents: int  # since the last swipe
    waiting_s: Sequence[float]  # the first entries that no swipe source has reached


@dataclass(frozen=True)
class _Condition:
    """Of one source. `batch` is a recording or an export, which vouches only for the past."""

    source: ZoneSource
    state: Literal["live", "batch", "quiet", "down", "removed"]
    reason: str = ""  # why it is down, or what hampers it
    remedy: str = ""


def reported(source: ZoneSource, box: BoxHealth) -> SourceHealth | None:
    """The source as its box's status describes it."""
    same = (each for each in box.status.sources if (each.name, each.role) == (source.name, source.role))
    return next((each for each in same if not each.zones or source.zone in each.zones), None)


def assess_door(
    door: DoorEvidence, boxes: Mapping[str, BoxHealth], site_faults: Sequence[DoorFault], now_s: float
) -> DoorHealth:
    """`boxes` are those with live sources. The door takes the first of its gravest faults."""
    conditions = [_condition(source, boxes.get(source.box), now_s) for source in door.sources]
    present = [each for each in conditions if each.state != "removed"]
    cameras = [each for each in present if each.source.role == "camera"]
    readers = [each for each in present if each.source.role == "swipe"]
    faults = [
        *site_faults,
        *_clock_faults([boxes[each.source.box] for each in present if each.source.box in boxes]),
        *_camera_faults(cameras, door),
        *_reader_faults(readers, door, now_s),
        _model_fault(door.fitted),
    ]
    state, reason, remedy = max(faults, key=lambda fault: DOOR_STATES.index(fault.state))
    watching = [each for each in cameras if each.state == "live"] or cameras
    return DoorHealth(
        zone=door.zone,
        state=state,
        reason=reason,
        remedy=remedy,
        counts_bodies=any(each.source.counts_bodies for each in watching),
        cameras=tuple(map(_shown, cameras)),
        readers=tuple(map(_shown, readers)),
    )


def _condition(source: ZoneSource, box: BoxHealth | None, now_s: float) -> _Condition:
    fresh = now_s - source.stored_s < (STALE_S if source.role == "camera" else READER_STALE_S)
    if not source.configured:
        return _Condition(source, "removed")
    if box is None:
        return _Condition(source, "live" if fresh and now_s - source.reached_s < STALE_S else "batch")
    if outage := _box_outage(box):
        return _Condition(source, "down", *outage)
    health, name = reported(source, box), f"{NOUNS[source.role]} {source.name}"
    remedy = f"Run 'doorsight doctor' on {box.name}."
    if health and health.state == "failing":
        return _Condition(source, "down", f"{name} is failing. {_problem(health)}".rstrip(), remedy)
    if health and health.state == "quiet":
        return _Condition(source, "quiet", f"{name} gives no sign of life between swipes.", _problem(health))
    if source.continuous is False or (health and health.state == "ended"):
        return _Condition(source, "batch")
    if not fresh:
        old_log = source.continuous is None and source.role == "swipe"  # a quiet log cannot be told from a dead reader
        return _Condition(source, "batch") if old_log else _Condition(source, "down", f"{name} is silent.", remedy)
    if now_s - source.reached_s > BEHIND_S:
        remedy = "If its box is not sending a backlog, lower the log's 'delay_s'."
        return _Condition(source, "live", f"{name} is over {BEHIND_S / 60:.0f} minutes behind.", remedy)
    if health and health.problem and source.role == "camera":
        return _Condition(source, "live", f"{name} is hampered. {_problem(health)}", remedy)
    return _Condition(source, "live")


def _box_outage(box: BoxHealth) -> tuple[str, str] | None:
    forget = f"If it is gone, run 'doorsight forget-box {box.name}'."
    if box.state == "stopped":
        return f"Box {box.name} was stopped.", f"Start it. {forget}"
    if box.state != "online":
        return f"Box {box.name} is not reporting.", f"Check its power and network. {forget}"
    if box.status.outbox.problem:
        return f"Box {box.name} cannot write its outbox.", "Free some of its disk."
    return None


def _clock_faults(boxes: Sequence[BoxHealth]) -> Iterator[DoorFault]:
    for box in boxes:
        if box.clock_wrong and box.state == "online":
            remedy = "Set up time synchronisation on the box and on central."
            yield DoorFault("blind", f"The clock of box {box.name} disagrees with central's.", remedy)


def _camera_faults(cameras: Sequence[_Condition], door: DoorEvidence) -> Iterator[DoorFault]:
    yield from _outages(cameras, "Its other cameras carry on.")
    if not cameras:
        remedy = "Give a camera this zone, or retire the old one with 'doorsight forget-box BOX --source NAME'."
        yield DoorFault("blind", "Its camera is no longer in its box's settings.", remedy)
    elif all(camera.state == "batch" for camera in cameras):
        remedy = "Add a live camera, or keep sending recordings."
        yield DoorFault("impaired", "It is watched only through recordings, so alerts come late.", remedy)
    elif door.unseen_cards >= UNSEEN_CARDS:
        remedy = "Check the camera's view, 'mask' and 'zone' with 'doorsight aim', and the reader's clock."
        yield DoorFault("blind", f"Nobody was seen while the last {UNSEEN_CARDS} cards were swiped.", remedy)


def _reader_faults(readers: Sequence[_Condition], door: DoorEvidence, now_s: float) -> Iterator[DoorFault]:
    states = {reader.state for reader in readers}
    waits = any(reader.state == "down" and reader.source.continuous for reader in readers)
    yield from _outages(readers, "Only wrong faces are reported meanwhile." if waits else "Its other sources carry on.")
    if not readers:
        remedy = "Add a reader or a log to the settings, and check that it spells the zone as the camera does."
        yield DoorFault("blind", "No reader or log covers it.", remedy)
    elif "live" in states:
        if door.unswiped_incidents >= UNSWIPED_INCIDENTS:
            remedy = "Check that swipes still reach its log or topic. If the door stands open, give it 'open_hours'."
            yield DoorFault("impaired", "People keep coming in, and no swipe is heard.", remedy)
    elif "quiet" in states and len(door.waiting_s) >= UNHEARD_ENTRIES:
        remedy = "Check the reader's power and network, and that the broker's ACL allows its topic."
        yield DoorFault("blind", "People are coming in, and nothing is heard from its reader.", remedy)
    elif door.waiting_s and now_s - door.waiting_s[0] > LATE_LOG_S:
        reason = f"An entry has waited over {LATE_LOG_S / 3600:.0f} hours for its swipes."
        yield DoorFault("blind", reason, "Check that the access system still gives them.")
    elif "batch" in states:
        remedy = "If the access system gives each swipe at once, set 'delay_s' on that source."
        yield DoorFault("impaired", "Each alert waits for a later swipe or export.", remedy)


def _outages(conditions: Sequence[_Condition], meanwhile: str) -> Iterator[DoorFault]:
    """The door is blind without a source, unless another of its role is as prompt."""
    states = {each.state for each in conditions}
    for each in conditions:
        stand_ins = {"live", "quiet", "batch"} if each.source.continuous is False else {"live", "quiet"}
        if each.state == "down" and states & stand_ins:
            yield DoorFault("impaired", f"{each.reason} {meanwhile}", each.remedy)
        elif each.reason:
            yield DoorFault("blind" if each.state == "down" else "impaired", each.reason, each.remedy)


def _model_fault(fitted: DoorResult | None) -> DoorFault:
    if fitted and fitted.fault:
        reason, stop, remedy = fitted.fault.partition(". ")
        return DoorFault("blind" if fitted.blinded else "impaired", reason + stop.strip(), remedy)
    if fitted and fitted.trusted:
        return DoorFault("protected", "", "")
    reason = "It has seen few swipes by known holders. Its alerts are sent, but it misses more."
    return DoorFault("learning", reason, "It learns as people come in. Record their consents, so that they count.")


def _shown(condition: _Condition) -> DoorSource:
    return DoorSource(condition.source.box, condition.source.name, condition.state != "down", condition.reason)


def _problem(health: SourceHealth) -> str:
    """As a sentence that does not name the source again."""
    text = health.problem.removeprefix(f"Camera {health.name!r}: ").translate(_PLAIN_SIGNS).rstrip(". ")
    return text and f"{text[0].upper()}{text[1:]}."
