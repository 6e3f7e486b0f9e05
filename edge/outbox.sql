BEGIN IMMEDIATE;

-- What central has yet to receipt, in the order in which each feed gave it.
CREATE TABLE parcels (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    feed TEXT NOT NULL,
    kind TEXT NOT NULL,  -- track, signal, doubt or coverage
    span TEXT,  -- coverage only: shared by the repeats of one growing span
    since_s REAL NOT NULL,
    until_s REAL NOT NULL,
    digest TEXT NOT NULL,
    payload BLOB NOT NULL
) STRICT;
CREATE INDEX parcels_by_digest ON parcels (digest);
CREATE INDEX events_by_feed ON parcels (feed) WHERE span IS NULL;
CREATE INDEX coverage_by_feed ON parcels (feed) WHERE span IS NOT NULL;

CREATE TABLE bookmarks (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE losses (cause TEXT PRIMARY KEY, events INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO losses VALUES ('dropped', 0), ('set_aside', 0);

PRAGMA user_version = 1;
COMMIT;
