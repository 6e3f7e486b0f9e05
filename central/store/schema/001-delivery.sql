-- Boxes that have reported. A live one that never reports after central restarts is missed.
CREATE TABLE boxes (name TEXT PRIMARY KEY, live INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Zones no longer wait for these, unless they have sent coverage since. What they covered before still counts.
CREATE TABLE retired_sources (
    box TEXT NOT NULL,
    source TEXT NOT NULL,
    retired_s REAL NOT NULL,
    PRIMARY KEY (box, source)
) STRICT, WITHOUT ROWID;
