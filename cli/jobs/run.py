"""The steps of `doorsight run`. Whatever can be refused is refused before the footage is watched."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from central.aggregation.aggregator import rebuild
from central.export.results import write_results
from central.operations.roster import load_roster
from central.privacy.consent import load_for_footage
from central.store.boxes import add_doubt, camera_zones
from central.store.events import event_spans
from central.store.rebuilds import read_doors, rebuild_warnings
from central.store.totals import count_ids_by_state
from cli.jobs.preparation import choose_models
from cli.site import Site
from cli.terminal import note, progress
from formats.atomic import private_folder
from models.catalog import FACES_ONLY
from offline.mismatch import LogSpans, check_footage, shifted_from_faces, spans_by_zone
from offline.run import BOX, Clip, find_clips, read_logs, watch_clips
from protocol.errors import InputError

NOTABLE_DELAY_S = 30  # longer than any walk from a reader to its camera
NO_CONSENTS = (
    'No face is linked to an ID, because learn = "listed" and no ID in the log has a consent. '
    "List the IDs of those who agreed in a table with a column `id`, and give it with --consents."
)


class Run:
    def __init__(self, db: sqlite3.Connection, site: Site) -> None:
        self.db, self.site = db, site
        self.notes: list[str] = []  # said on the terminal, and again at the top of the report
        self.complete = True  # False once part of the input has been left out

    def read(self, consents: Path | None, models: str | None, out: Path) -> None:
        clips = self._find_clips()
        load_roster(self.db, self.site.roster, self.site.timezone)
        logs = self._read_logs(clips) if self.site.signals else None
        if consents:
            self._tell(load_for_footage(self.db, consents, self.site.policy))
        self._watch(clips, models or self.site.models, out)
        if logs:
            self._doubt_if_shifted(logs)

    def conclude(self, as_published: bool) -> None:
        with progress("Linking faces to IDs"):
            rebuild(self.db, self.site.policy, time.time(), whole=True)
        self._tell(rebuild_warnings(self.db))
        self._tell_of_doors()
        if set(count_ids_by_state(self.db)) == {"unlisted"}:
            self._tell([NO_CONSENTS])
        if as_published:
            from papers.site import conclude_as_published

            conclude_as_published(self.db)
            self._tell(["These links are the identity paper's, which never abstains. They are for comparison only."])

    def write(self, out: Path) -> None:
        write_results(self.db, out, self.site.timezone, self.notes)

    def _find_clips(self) -> list[Clip]:
        clips, faults = find_clips(self.site.cameras, self.site.timezone)
        if not clips:
            raise InputError(faults[0])
        self._tell(faults, faults=True)
        return clips

    def _read_logs(self, clips: Sequence[Clip]) -> LogSpans:
        site = self.site
        self._tell(read_logs(self.db, site.signals, site.timezone, [camera.zone for camera in site.cameras]))
        names = ", ".join(source.source for source in site.signals)
        logs = LogSpans(names, site.timezone, spans_by_zone(event_spans(self.db, "signals")))
        self._tell(check_footage(logs, spans_by_zone(clip.span for clip in clips if not clip.recording.problem)))
        return logs

    def _watch(self, clips: Sequence[Clip], models: str | None, out: Path) -> None:
        choice = choose_models(models)
        if not choice.counts_bodies:
            zones = ", ".join(sorted({clip.camera.zone for clip in clips}))
            self._tell([f"{zones}: {FACES_ONLY}, since these models have no body detector."])
        private_folder(out)
        with progress("Watching the footage") as report:
            faults = watch_clips(self.db, clips, choice, self.site.privacy.thumbnails, report)
        if faults and not camera_zones(self.db):
            raise InputError(faults[0])
        self._tell(faults, faults=True)

    def _doubt_if_shifted(self, logs: LogSpans) -> None:
        if fault := shifted_from_faces(logs, spans_by_zone(event_spans(self.db, "tracks"))):
            add_doubt(self.db, BOX, 0, 2**33)
            self._tell([f"{fault} Until then, nothing is linked and no alert is raised."], faults=True)

    def _tell_of_doors(self) -> None:
        for door in read_doors(self.db):
            if door.fault:
                self._tell([f"{door.zone}: {door.fault}"], faults=door.blinded)
            elif abs(door.delay_s) > NOTABLE_DELAY_S:
                offset = f"{abs(door.delay_s):.0f} s {'behind' if door.delay_s > 0 else 'ahead of'}"
                self._tell([f"{door.zone}: the reader's clock is {offset} the camera's. That was allowed for."])

    def _tell(self, messages: Sequence[str], *, faults: bool = False) -> None:
        for message in messages:
            note(f"doorsight: {message}")
        self.notes += messages
        self.complete &= not (faults and messages)
