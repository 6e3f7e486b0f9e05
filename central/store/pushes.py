"""What central must remember of each source that pushes, to vouch for it rightly after a restart."""

import sqlite3


def load_liveness(db: sqlite3.Connection, source: str) -> bytes:
    row = db.execute("SELECT liveness FROM push_sources WHERE name = ?", (source,)).fetchone()
    return bytes(row[0]) if row else b"{}"


def save_liveness(db: sqlite3.Connection, source: str, liveness: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO push_sources (name, liveness) VALUES (?, ?)", (source, liveness))
