-- Guards, sources that push, notes on alerts, marked cards, and the search for entries.

ALTER TABLE users RENAME COLUMN role TO former_role;
ALTER TABLE users ADD COLUMN role TEXT NOT NULL DEFAULT 'viewer' CHECK (role IN ('viewer', 'guard', 'admin'));
UPDATE users SET role = former_role;
ALTER TABLE users DROP COLUMN former_role;

ALTER TABLE tokens RENAME COLUMN role TO former_role;
ALTER TABLE tokens ADD COLUMN role TEXT NOT NULL DEFAULT 'viewer' CHECK (role IN ('viewer', 'guard', 'admin', 'source'));
UPDATE tokens SET role = former_role;
ALTER TABLE tokens DROP COLUMN former_role;

CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    alert TEXT NOT NULL REFERENCES alerts ON DELETE CASCADE,
    text TEXT NOT NULL,
    made_by TEXT NOT NULL,
    made_s REAL NOT NULL
) STRICT;
CREATE INDEX notes_by_alert ON notes (alert);

-- A mark belongs to whoever held the card at since_s, and ends with that holder's period at the latest.
CREATE TABLE card_marks (
    badge TEXT NOT NULL,
    mark TEXT NOT NULL CHECK (mark IN ('lost', 'shared')),
    since_s REAL NOT NULL,
    until_s REAL,
    made_by TEXT NOT NULL,
    PRIMARY KEY (badge, mark, since_s)
) STRICT, WITHOUT ROWID;

-- Each holds every column that the search filters by, so that a rare kind is found without reading the table.
CREATE INDEX tracks_by_time ON tracks (coalesce(crossed_s, time_s), zone, face);
CREATE INDEX swipes_by_time ON signals (start_s, zone, result) WHERE kind = 'swipe';
