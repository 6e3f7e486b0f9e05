-- Who may use the console, what they made of alerts, and what has been sent out.

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('viewer', 'admin')),
    password_hash TEXT NOT NULL
) STRICT;

CREATE TABLE sessions (
    hash BLOB PRIMARY KEY,
    user TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_s REAL NOT NULL
) STRICT;

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('viewer', 'admin')),
    hash BLOB NOT NULL UNIQUE,
    made_s REAL NOT NULL
) STRICT;

-- The name is hashed because people type their password into that field by mistake.
CREATE TABLE failed_sign_ins (name_hash BLOB NOT NULL, address TEXT NOT NULL, time_s REAL NOT NULL) STRICT;

CREATE TABLE reviews (
    alert TEXT PRIMARY KEY REFERENCES alerts ON DELETE CASCADE,
    status TEXT NOT NULL CHECK (status IN ('confirmed', 'dismissed')),
    made_by TEXT NOT NULL,
    made_s REAL NOT NULL
) STRICT;

-- The last alerts.revision that each channel has dealt with.
CREATE TABLE channels (name TEXT PRIMARY KEY, revision INTEGER NOT NULL) STRICT;

-- Alerts that a channel has been told of and that still stand there.
CREATE TABLE sent_alerts (
    alert TEXT NOT NULL REFERENCES alerts ON DELETE CASCADE,
    channel TEXT NOT NULL,
    severity TEXT NOT NULL,
    PRIMARY KEY (alert, channel)
) STRICT, WITHOUT ROWID;

-- The IDs that the identity topic last called linked.
CREATE TABLE announced_links (badge TEXT NOT NULL, since_s REAL NOT NULL, PRIMARY KEY (badge, since_s)) STRICT, WITHOUT ROWID;
