"""Write the demo's site: footage, a badge log, a roster, the truth and site.toml."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from demo import orl
from demo.script import DOORS, TIMEZONE, StagedDoor, StagedScene, write_script
from demo.staging import render_clip
from evaluation.site import TRUTH_COLUMNS
from formats.csv_output import write_table
from offline.workers import Progress, map_over_cores

PRIVACY = """
[privacy]
learn = "everyone"  # with real people, "listed" learns only those who consent
"""
SIGNALS = """
[[signals]]
source = "badges.csv"
"""


def stage_site(folder: Path, models: str, progress: Progress, seed: int = 0) -> int:
    """Return the number of passages."""
    scenes = write_script(len(orl.people()), seed)
    list(map_over_cores(partial(_film, folder), scenes, progress))
    holders = {(passage.actor.owns, passage.actor.role) for scene in scenes for passage in scene.passages}
    write_table(folder / "roster.csv", ("id", "name"), sorted(holder for holder in holders if holder[0]))
    write_table(folder / "badges.csv", ("time", "id", "zone", "result"), sorted(_swipes(scenes)))
    write_table(folder / "truth.csv", TRUTH_COLUMNS, _truth(scenes))
    site = preamble(models, roster="roster.csv") + "".join(map(camera_table, DOORS)) + SIGNALS
    (folder / "site.toml").write_text(f"# Staged from the {orl.CREDIT}.\n{site}", encoding="utf-8")
    return sum(len(scene.passages) for scene in scenes)


def preamble(models: str, **keys: str) -> str:
    """The start of each of the demo's TOML files."""
    keys = {"timezone": TIMEZONE.key, "models": models, **keys}
    return "".join(f"{key} = {_quoted(value)}\n" for key, value in keys.items()) + PRIVACY


def camera_table(door: StagedDoor, prefix: str = "") -> str:
    return f"""
[[camera]]
name = "{door.name}"
zone = "{door.name}"  # as the badge log names this door
source = "{prefix}{door.name}"  # a folder of clips, each named by its start, or a live camera's URL
capture = "always"
"""


def log_row(moment: datetime, badge: str, door: StagedDoor) -> tuple[str, ...]:
    return f"{moment:%Y-%m-%d %H:%M:%S}", badge, door.name, "granted"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # a JSON string is a TOML string


def _film(folder: Path, scene: StagedScene, _: Progress) -> None:
    path = folder / scene.door.name / f"{scene.start:%Y-%m-%d_%H-%M-%S}.mp4"
    render_clip(path, [passage.walk for passage in scene.passages], scene.duration_s, light=scene.door.light)


def _swipes(scenes: Sequence[StagedScene]) -> Iterator[tuple[str, ...]]:
    for scene in scenes:
        for passage in scene.passages:
            if passage.actor.swipes:
                yield log_row(scene.at(passage.swipe_s), passage.actor.swipes, scene.door)


def _truth(scenes: Sequence[StagedScene]) -> Iterator[Sequence[object]]:
    for scene in scenes:
        for passage in scene.passages:
            walk, actor = passage.walk, passage.actor
            start, end = (scene.at(time_s).isoformat(timespec="milliseconds") for time_s in (walk.start_s, walk.end_s))
            yield scene.door.name, start, end, round(walk.head(walk.end_s)[0]), actor.role, actor.owns, passage.alert
