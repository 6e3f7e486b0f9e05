-- The sources of each door, the history of its state, and what destinations have been told of it.

-- What each source's box last said of it. It outlives the box's status and the source's coverage.
CREATE TABLE sources (
    zone TEXT NOT NULL,
    box TEXT NOT NULL,
    source TEXT NOT NULL,
    role TEXT NOT NULL,
    configured INTEGER NOT NULL,  -- 0: renamed, removed, or moved to another zone
    continuous INTEGER,  -- it vouches by the clock; NULL: its box does not say
    counts_bodies INTEGER NOT NULL,
    PRIMARY KEY (zone, box, source, role)
) STRICT, WITHOUT ROWID;

CREATE TABLE door_periods (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    zone TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('protected', 'learning', 'impaired', 'blind')),
    reason TEXT NOT NULL,
    remedy TEXT NOT NULL,
    since_s REAL NOT NULL,
    until_s REAL NOT NULL,  -- of an ongoing period: when central last found it so
    ongoing INTEGER NOT NULL
) STRICT;
CREATE INDEX door_periods_by_zone ON door_periods (zone, until_s);
CREATE UNIQUE INDEX ongoing_door_periods ON door_periods (zone) WHERE ongoing;

ALTER TABLE channels ADD COLUMN started_s REAL NOT NULL DEFAULT 0;  -- when it was first configured
ALTER TABLE channels ADD COLUMN door_period INTEGER NOT NULL DEFAULT 0;  -- the last one that it has dealt with
ALTER TABLE channels ADD COLUMN report TEXT NOT NULL DEFAULT '';  -- the last week that it has dealt with

-- The state that a channel last heard of each door.
CREATE TABLE sent_doors (
    channel TEXT NOT NULL REFERENCES channels ON DELETE CASCADE,
    zone TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (channel, zone)
) STRICT, WITHOUT ROWID;

-- A new release judges the stored passages again. What it finds in old ones is not news.
INSERT INTO counters (name, value) SELECT 'upgraded_track', coalesce(max(id), 0) FROM tracks;
