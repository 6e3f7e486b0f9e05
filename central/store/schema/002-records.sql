-- Alerts as records with a history, edits of the roster, and what retention needs to tell the time.

ALTER TABLE keepsakes RENAME TO retained_tracks;

INSERT INTO counters VALUES
    ('removals', 0),  -- raised by an erasure or the withdrawal of a consent
    ('expiries', 0);  -- raised whenever retention deletes something

-- A wrong-face alert has no badge once the card's holder has been erased.
ALTER TABLE alerts ADD COLUMN chance REAL;  -- that it is right, when it was raised or last changed
ALTER TABLE alerts ADD COLUMN signal INTEGER REFERENCES signals ON DELETE SET NULL;  -- the swipe of a wrong face
ALTER TABLE alerts ADD COLUMN refused INTEGER NOT NULL DEFAULT 0;  -- the reader refused that swipe
ALTER TABLE alerts ADD COLUMN lost INTEGER NOT NULL DEFAULT 0;  -- the card had been marked as lost
ALTER TABLE alerts ADD COLUMN asks_reissue INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN incident TEXT;  -- the name of the first alert of its crowd, or else its own
ALTER TABLE alerts ADD COLUMN owner_track INTEGER REFERENCES tracks ON DELETE SET NULL;  -- the card holder's best face
ALTER TABLE alerts ADD COLUMN ground TEXT;  -- the evidence on which it was withdrawn or last changed
ALTER TABLE alerts ADD COLUMN last_signal INTEGER NOT NULL DEFAULT 0;  -- when it was raised; later swipes are late
CREATE INDEX alerts_by_signal ON alerts (signal);
CREATE INDEX alerts_by_incident ON alerts (incident);
CREATE INDEX alerts_by_owner_track ON alerts (owner_track);
UPDATE alerts SET
    incident = name,
    last_signal = (SELECT coalesce(max(id), 0) FROM signals),
    signal = (SELECT v.signal FROM swipe_verdicts AS v JOIN signals AS s ON s.id = v.signal
              WHERE v.track = alerts.track AND s.badge = alerts.badge),
    owner_track = (SELECT c.track FROM candidates AS c JOIN identities USING (badge, since_s)
                   WHERE c.badge = alerts.badge AND state = 'linked' AND since_s <= alerts.time_s
                   ORDER BY since_s DESC, rank);

CREATE TABLE alert_changes (
    revision INTEGER PRIMARY KEY,  -- from the counter that alerts.revision uses, so it only ever grows
    alert TEXT NOT NULL REFERENCES alerts ON DELETE CASCADE,
    time_s REAL NOT NULL,
    change TEXT NOT NULL,
    ground TEXT,
    kind TEXT NOT NULL,  -- these two as they were after the change
    severity TEXT NOT NULL
) STRICT;
CREATE INDEX alert_changes_by_alert ON alert_changes (alert);
INSERT OR IGNORE INTO alert_changes (revision, alert, time_s, change, kind, severity)
    SELECT revision, name, coalesce(withdrawn_s, raised_s), iif(withdrawn_s IS NULL, 'raised', 'withdrawn'), kind, severity
    FROM alerts;

-- One row: what the last rebuild had to go on, so that the next can tell new evidence from a side effect.
CREATE TABLE rebuild_inputs (body BLOB NOT NULL) STRICT;

-- Passages whose alert, or lack of one, would have changed as a side effect of a decision about someone else.
CREATE TABLE settled_tracks (
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    last_signal INTEGER NOT NULL
) STRICT;

-- Rows of the roster that an operator has added, changed or removed. The roster holds the edited row, and this table
-- the roster file's version of it.
CREATE TABLE roster_edits (
    badge TEXT NOT NULL,
    since_s REAL NOT NULL,
    until_s REAL,
    name TEXT,  -- NULL: the file has no such row
    holder TEXT,
    PRIMARY KEY (badge, since_s)
) STRICT, WITHOUT ROWID;
CREATE INDEX roster_by_holder ON roster (holder);
CREATE INDEX named_signals ON signals (badge, start_s, holder_name) WHERE holder_name != '';

-- A time at which the person concerned held the ID, where that is not the time of the entry.
ALTER TABLE audit ADD COLUMN held_s REAL;

-- One row: the clock at the last pass of retention, and a leap of it that is not yet believed.
CREATE TABLE retention_clock (last_s REAL, leap_s REAL NOT NULL, landed_s REAL NOT NULL) STRICT;
INSERT INTO retention_clock (last_s, leap_s, landed_s) SELECT max(stored_s), 0, 0 FROM coverage;

-- Zones whose swipes are overdue from since_s on, and when retention last found them so.
CREATE TABLE overdue_logs (
    zone TEXT NOT NULL,
    since_s REAL NOT NULL,
    noted_s REAL NOT NULL,
    PRIMARY KEY (zone, since_s)
) STRICT, WITHOUT ROWID;
