-- What the rights of the people filmed need. A `hash` is keyed with site_key and stands for text that is not kept.

CREATE TABLE site_key (key BLOB NOT NULL) STRICT;
INSERT INTO site_key VALUES (randomblob(32));

-- Erased events, and the moments at a door in which an erased ID was swiped.
CREATE TABLE tombstones (hash BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE erased_ids (
    hash BLOB NOT NULL,
    since_s REAL NOT NULL,
    until_s REAL NOT NULL,
    PRIMARY KEY (hash, since_s, until_s)
) STRICT, WITHOUT ROWID;

-- The entries of the erasure ledger that this store has carried out to the last byte.
CREATE TABLE finished_erasures (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- When central stored the last signal of an issue of an ID, noted as that signal expires.
CREATE TABLE sightings (
    badge TEXT NOT NULL,
    since_s REAL NOT NULL,
    stored_s REAL NOT NULL,
    PRIMARY KEY (badge, since_s)
) STRICT, WITHOUT ROWID;

-- The last withdrawal of each ID's consent, which importing an older list must not undo.
CREATE TABLE withdrawals (badge TEXT PRIMARY KEY, time_s REAL NOT NULL) STRICT;

CREATE TABLE holds (
    alert TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    made_by TEXT NOT NULL,
    made_s REAL NOT NULL
) STRICT;

CREATE TABLE held_tracks (
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    alert TEXT NOT NULL REFERENCES holds ON DELETE CASCADE,
    PRIMARY KEY (track, alert)
) STRICT, WITHOUT ROWID;

CREATE TABLE held_signals (
    signal INTEGER NOT NULL REFERENCES signals ON DELETE CASCADE,
    alert TEXT NOT NULL REFERENCES holds ON DELETE CASCADE,
    PRIMARY KEY (signal, alert)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time_s REAL NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    hash BLOB,  -- of the ID concerned
    detail TEXT NOT NULL  -- never an ID, a holder's name or text that someone typed about one
) STRICT;
CREATE INDEX audit_by_hash ON audit (hash);
