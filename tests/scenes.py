"""Small staged clips and sites for any test."""

from datetime import UTC, datetime, timedelta

from demo.staging import Walk, draw_frame, render_clip

__all__ = ["START", "Walk", "clip", "draw_frame", "one_by_one", "small_site"]

START = datetime(2026, 3, 2, 8, 0, tzinfo=UTC)
SWIPE_LEAD_S = 1
SITE_TOML = """\
timezone = "UTC"
models = "builtin"

[privacy]
learn = "everyone"

[[camera]]
name = "front"
zone = "front"
source = "front"
capture = "always"

[[signals]]
source = "badges.csv"
"""


def clip(folder, walks, start=START, duration_s=None, **options):
    """Render a clip whose file name gives its start. `options` are those of `render_clip`."""
    duration_s = duration_s or max(walk.end_s for walk in walks) + 2
    return render_clip(folder / f"{start:%Y-%m-%d_%H-%M-%S}.mp4", walks, duration_s, **options)


def one_by_one(people, gap_s=12):
    """Each person in turn, alone, with another photo on each return."""
    return [Walk(person, 2 + turn * gap_s, people[:turn].count(person)) for turn, person in enumerate(people)]


def small_site(folder, people=(0, 1, 2), days=1):
    """Write site.toml, badges.csv and one clip a day. Person 0 swipes 00100, person 1 swipes 00101, and so on."""
    rows = ["time,id,zone,result"]
    for day in range(days):
        start = START + timedelta(days=day)
        walks = [Walk(walk.person, walk.start_s, (walk.photo + day) % 10) for walk in one_by_one(people)]
        clip(folder / "front", walks, start)
        for walk in walks:
            time = start + timedelta(seconds=walk.start_s - SWIPE_LEAD_S)
            rows.append(f"{time:%Y-%m-%d %H:%M:%S},{100 + walk.person:05},front,granted")
    (folder / "badges.csv").write_text("\n".join(rows) + "\n")
    (folder / "site.toml").write_text(SITE_TOML)
    return folder
