"""Prometheus metrics. Labels name doors, boxes, sources and reasons, never a badge or a person."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from central.monitoring.health import BoxHealth, DoorHealth, SiteHealth
from central.store.alerts import count_standing
from central.store.database import open_store
from central.store.rebuilds import read_doors
from central.store.totals import count_ids_by_state
from protocol.health import DOOR_STATES

Labels = TypeVar("Labels", bound=tuple[str, ...])
BOX_GAUGES: dict[str, tuple[str, Callable[[BoxHealth], float | None]]] = {
    "up": ("1 while the box is online.", lambda box: box.state == "online"),
    "warnings": ("Warnings about the box.", lambda box: len(box.warnings)),
    "last_heard_timestamp_seconds": ("When its last status came.", lambda box: box.last_heard_s),
    "clock_error_seconds": ("Its clock less central's.", lambda box: box.clock_error_s),
    "certificate_expiry_timestamp_seconds": ("When its certificate expires.", lambda box: box.certificate_expiry_s),
    "outbox_events": ("Events awaiting a receipt.", lambda box: box.status.outbox.waiting),
    "outbox_bytes": ("The size of its outbox.", lambda box: box.status.outbox.size_bytes),
    "outbox_cap_bytes": ("The cap on its outbox.", lambda box: box.status.outbox.cap_bytes),
}


def render_metrics(health: SiteHealth, state: Path) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(
        _Families([*_central(health, state), *_store(state), *_boxes(health.boxes), *_doors(health.doors)])
    )
    return generate_latest(registry)


class _Families(Collector):
    def __init__(self, families: Sequence[Metric]) -> None:
        self._families = families

    def collect(self) -> Sequence[Metric]:
        return self._families


def _central(health: SiteHealth, state: Path) -> Iterator[Metric]:
    yield _family("warnings", "Warnings about central and every box.", "", {(): len(health.all_warnings)})
    yield _family("disk_free_bytes", "Room left for the store.", "", {(): shutil.disk_usage(state).free})
    stored = {(box,): count for box, count in health.stored.items()}
    yield _family("events_stored_total", "New tracks and signals.", "box", stored)
    set_aside = {(box, reason): count for (box, reason), count in health.set_aside.items()}
    yield _family("messages_set_aside_total", "Messages that could not be used.", "box reason", set_aside)


def _store(state: Path) -> Iterator[Metric]:
    with closing(open_store(state)) as db:
        identities = {(state,): count for state, count in count_ids_by_state(db).items()}
        alerts = {(kind,): count for kind, count in count_standing(db).items()}
        fitted = read_doors(db)
    yield _family("identities", "IDs in each state.", "state", identities)
    yield _family("alerts", "Standing alerts.", "kind", alerts)
    caught = {(door.zone,): door.caught for door in fitted}
    yield _family(
        "door_thefts_caught_ratio", "The estimated share of thefts that would raise an alert.", "zone", caught
    )
    false = {(door.zone,): door.false_per_1000 for door in fitted}
    yield _family("door_false_alerts_per_1000", "False alerts to expect in 1,000 swipes.", "zone", false)
    advice = {(door.zone, door.advice, door.fault): 1 for door in fitted}
    yield _family("door_model_info", "What would raise its protection, and any fault.", "zone advice fault", advice)


def _doors(doors: Sequence[DoorHealth]) -> Iterator[Metric]:
    states = {(door.zone, state): door.state == state for door in doors for state in DOOR_STATES}
    yield _family("door_state", "1 for the state that the door is in.", "zone state", states)
    reasons = {(door.zone, door.state, door.reason, door.remedy): 1 for door in doors}
    yield _family("door_info", "Why the door is in its state.", "zone state reason remedy", reasons)
    bodies = {(door.zone,): door.counts_bodies for door in doors}
    yield _family("door_counts_bodies", "0 if it counts only people who show a face.", "zone", bodies)


def _boxes(boxes: Sequence[BoxHealth]) -> Iterator[Metric]:
    for name, (meaning, read) in BOX_GAUGES.items():
        yield _family(f"box_{name}", meaning, "box", {(box.name,): read(box) for box in boxes})
    dropped = {(box.name,): box.status.outbox.dropped for box in boxes}
    yield _family("box_events_dropped_total", "Events dropped at the outbox's cap.", "box", dropped)
    sources = {(box.name, source.role, source.name): source for box in boxes for source in box.status.sources}
    running = {labels: source.state in ("running", "quiet") for labels, source in sources.items()}
    yield _family("source_up", "1 while the source runs.", "box role source", running)
    counts = {(*labels, what): count for labels, source in sources.items() for what, count in source.counts.items()}
    yield _family("source_count_total", "Frames, reconnections and the like.", "box role source what", counts)


def _family(name: str, meaning: str, labels: str, samples: Mapping[Labels, float | None]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"doorsight_{name}", meaning, labels=labels.split())
    for values, sample in samples.items():
        if sample is not None:
            family.add_metric(values, sample)
    return family
