"""One video file or folder of frames, and its place in time."""

import math
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class StillFrame:
    path: Path
    offset_s: float


@dataclass(frozen=True)
class Recording:
    path: Path
    start_s: float = 0.0  # 0: unknown
    duration_s: float = 0.0  # 0: not declared
    name: str = ""  # its path from the source's folder on, for people
    created_s: float | None = None  # as its container says
    frames: tuple[StillFrame, ...] = ()  # if `path` is a folder of frames
    joined: bool = False  # starts where another ends
    # Only the time between these is watched, because other recordings show the rest.
    since_s: float = -math.inf
    until_s: float = math.inf
    small: tuple["Recording", ...] = ()  # those of `sub_source` that show the same time
    sequels: tuple["Recording", ...] = ()  # follow it without a gap, and are watched with it as one
    problem: str | None = None  # why it cannot be watched
    caution: str | None = None

    @property
    def parts(self) -> tuple["Recording", ...]:
        return replace(self, sequels=()), *self.sequels

    @property
    def watched_from_s(self) -> float:
        return max(self.start_s, self.since_s)

    @property
    def end_s(self) -> float:
        return min(self.start_s + self.duration_s, self.until_s)
