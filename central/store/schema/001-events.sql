-- What boxes have sent. Times are Unix seconds; stored_s is central's own clock.

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT;
INSERT INTO counters VALUES
    ('changes', 0),    -- raised by every change to the evidence
    ('concluded', 0),  -- the value of 'changes' that the last full rebuild saw
    ('revision', 0),   -- the last one given to an alert
    ('decisions', 0);  -- raised by an erasure, correction or consent: work begun before it is thrown away

CREATE TABLE tracks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    box TEXT NOT NULL,
    camera TEXT NOT NULL,
    zone TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    time_s REAL NOT NULL,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    quality REAL NOT NULL,
    entering INTEGER NOT NULL,
    model TEXT,  -- NULL: no usable face
    stored_s REAL NOT NULL
) STRICT;
CREATE INDEX tracks_by_start ON tracks (start_s);
CREATE INDEX tracks_by_zone ON tracks (zone, start_s);

-- Apart from tracks and faces, so that a rebuild reads no pictures and a page reads no vectors.
CREATE TABLE vectors (
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    vector BLOB NOT NULL
) STRICT;

CREATE TABLE faces (
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    filter BLOB NOT NULL,
    thumbnail BLOB NOT NULL
) STRICT;

CREATE TABLE signals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    box TEXT NOT NULL,
    badge TEXT NOT NULL,
    zone TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    kind TEXT NOT NULL,
    result TEXT NOT NULL,
    stored_s REAL NOT NULL
) STRICT;
CREATE INDEX signals_by_badge ON signals (badge, start_s);
CREATE INDEX signals_by_zone ON signals (zone, kind, start_s);

-- An observation closes when every source with a row for its zone has passed it.
CREATE TABLE coverage (
    zone TEXT NOT NULL,
    box TEXT NOT NULL,
    source TEXT NOT NULL,
    role TEXT NOT NULL,
    since_s REAL NOT NULL,
    until_s REAL NOT NULL,
    stored_s REAL NOT NULL,
    PRIMARY KEY (zone, box, source, role, since_s)
) STRICT, WITHOUT ROWID;

-- Stretches in which a box's times cannot be believed or its events were lost.
-- In every zone that the box covers, they raise no alert and teach nothing.
CREATE TABLE doubts (
    box TEXT NOT NULL,
    since_s REAL NOT NULL,
    until_s REAL NOT NULL,
    PRIMARY KEY (box, since_s)
) STRICT, WITHOUT ROWID;
