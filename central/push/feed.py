"""One source that pushes: its events as signals, what it vouches for, and its health."""

from collections.abc import Collection, Mapping, Sequence
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from central.push import unifi
from central.push.settings import PushSource
from formats.access.liveness import LATE_S, Liveness, LivenessState
from formats.access.records import RecordBatch
from formats.access.tally import RowTally
from formats.access.zones import ZoneMap
from protocol.errors import InputError
from protocol.health import SourceHealth, SourceState
from protocol.messages import Coverage

# How far apart two events of one moment may arrive, unless `delay_s` says. Raising it delays every alert by as much.
DELAY_S = 1.0
# Raising it suits a larger site, and lets a faulty sender make every commit slower.
MAX_ZONES = 1_000
# This many heartbeats show that the sender has a timer, so that it has failed if they stop.
_REGULAR_HEARTBEATS = 3


class PushFeed:
    def __init__(self, settings: PushSource, timezone: ZoneInfo, committed: bytes, now_s: float) -> None:
        self.settings = replace(settings, columns=unifi.COLUMNS | settings.columns) if settings.preset else settings
        self._timezone, self._tally = timezone, RowTally()
        self._members: dict[str, str] = {}  # those found so far, which an event such as a door's closing may lack
        self._fault = ""  # what was wrong with the last push
        self.committed = committed  # the liveness as the store has it
        self.roll_back(now_s, "")
        self.spell_zones(())
        self._heartbeats, self._heard_s = 0, now_s

    def roll_back(self, now_s: float, fault: str) -> None:
        state = msgspec.json.decode(self.committed, type=LivenessState)
        delay_s = DELAY_S if self.settings.delay_s is None else self.settings.delay_s
        self.liveness = Liveness(self._timezone, now_s, delay_s, state=state)
        self._fault = f"its last push could not be stored: {fault}" if fault else self._fault

    def spell_zones(self, known: Collection[str]) -> None:
        self._zones = ZoneMap(self.settings, known)

    def read(self, records: Sequence[Mapping[str, str]], now_s: float) -> RecordBatch:
        """Raises `InputError` if nothing in them can be used."""
        batch = RecordBatch(
            [self._members | dict(records[0]), *records[1:]], self.settings, self._timezone, self._zones, now_s
        )
        if not batch.signals and not batch.has_times:
            raise InputError(
                f"No event has a readable time: {'; '.join(batch.tally.explain()[:3])}. Check columns.time."
            )
        if len(self.liveness.tracker.zones | batch.zones) > MAX_ZONES:
            raise InputError(f"A source may have {MAX_ZONES:,} doors at most. Check columns.zone.")
        batch.vouch(self.liveness)
        self._members = dict.fromkeys(batch.headings, "")
        self._tally.add(batch.tally)
        self._heard_s, self._fault = now_s, ""
        if any(signal.start_s > now_s + LATE_S for signal in batch.signals):
            self._fault = "its events are dated in the future. Check its clock, and `timezone`."
        return batch

    def heartbeat(self, now_s: float) -> None:
        self.liveness.tracker.zones |= self._zones.declared
        self.liveness.heartbeat(now_s)
        self._heartbeats += 1
        self._heard_s = now_s

    def refuse(self, reason: str, now_s: float) -> None:
        """What was refused may have been a swipe, and may never come again."""
        self.liveness.interrupt(now_s)
        self.liveness.tracker.doubt("", now_s, now_s)
        self._fault = f"its last push was refused: {reason}"

    def coverage(self, now_s: float) -> list[Coverage]:
        promised = self.settings.delay_s is not None and self._state(now_s)[0] == "running"
        return self.liveness.report(self.settings.name, now_s, promised=promised)

    def health(self, now_s: float) -> SourceHealth:
        state, problem = self._state(now_s)
        return SourceHealth(
            name=self.settings.name,
            role="swipe",
            state=state,
            problem=problem,
            counts={"signals": self._tally.read, "skipped_rows": self._tally.total_skipped},
            zones=tuple(sorted(self._zones.declared)),
            continuous=self.settings.delay_s is not None or self._heartbeats >= _REGULAR_HEARTBEATS,
        )

    def _state(self, now_s: float) -> tuple[SourceState, str]:
        if self._fault:
            return "failing", self._fault
        if self._heartbeats >= _REGULAR_HEARTBEATS and now_s - self._heard_s > self.liveness.patience_s:
            return "failing", "its heartbeats have stopped. Check the access system, its token and the network."
        if not self.liveness.state.sign_s:
            return "quiet", f"nothing has come yet. Have it post to /api/v1/signals/{self.settings.name}."
        return "failing" if self._tally.failing else "running", "; ".join(self._tally.faults)
