"""Each track's link to its video."""

import json
import sqlite3
from collections.abc import Iterable

from protocol.video import VideoLink, url_fault

LONGEST_RECORDING_S = 2**33


def store_video(db: sqlite3.Connection, track_row: int, link: VideoLink) -> None:
    """A box is not trusted to send a safe link. An unsafe one is dropped, and its track is kept."""
    url = "" if url_fault(link.url) else link.url
    file, offset_s = (link.file, link.offset_s) if 0 <= link.offset_s < LONGEST_RECORDING_S else ("", 0.0)
    if url or file:
        db.execute(
            "INSERT INTO track_videos (track, url, file, offset_s) VALUES (?, ?, ?, ?)",
            (track_row, url, file, offset_s),
        )


def video_links(db: sqlite3.Connection, track_rows: Iterable[int]) -> dict[int, VideoLink]:
    """By `tracks.id`. A track with no link is left out."""
    rows = db.execute(
        "SELECT track, url, file, offset_s FROM track_videos WHERE track IN (SELECT value FROM json_each(?))",
        (json.dumps(list(track_rows)),),
    )
    return {track: VideoLink(url=url, file=file, offset_s=offset_s) for track, url, file, offset_s in rows}


def video_link(db: sqlite3.Connection, track_row: int) -> VideoLink | None:
    return video_links(db, [track_row]).get(track_row)
