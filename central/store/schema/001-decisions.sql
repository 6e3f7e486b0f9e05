-- What people have told central. With the events, this is all that a rebuild reads.

-- One row for each issue of a card. A later since_s is a reissue: what was learned before it does not carry over.
CREATE TABLE roster (
    badge TEXT NOT NULL,
    since_s REAL NOT NULL,  -- 0: from the beginning
    until_s REAL,
    name TEXT NOT NULL,
    holder TEXT NOT NULL,  -- rows with the same non-empty holder are one person's
    PRIMARY KEY (badge, since_s)
) STRICT, WITHOUT ROWID;

-- Under learn = "listed", an ID is learned only from its signals inside the unbroken run of these spans that
-- is in force now.
CREATE TABLE consents (
    badge TEXT NOT NULL,
    since_s REAL NOT NULL,
    until_s REAL,
    PRIMARY KEY (badge, since_s)
) STRICT, WITHOUT ROWID;

CREATE TABLE corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- is, is-not: track shows, or does not show, the owner of badge.
    -- merge, split: track and other_track show one person, or two.
    kind TEXT NOT NULL CHECK (kind IN ('is', 'is-not', 'merge', 'split')),
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    badge TEXT,
    other_track INTEGER REFERENCES tracks ON DELETE CASCADE,
    made_by TEXT NOT NULL,
    made_s REAL NOT NULL,
    undone_s REAL
) STRICT;
CREATE INDEX corrections_by_track ON corrections (track);
CREATE INDEX corrections_by_other_track ON corrections (other_track);

-- Tracks that retention keeps past their own time, whose neighbours may be gone. They raise no alerts.
-- With a badge, the track stays linked to it and carries its profile.
CREATE TABLE keepsakes (
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    badge TEXT
) STRICT;
