-- Each source that pushes to central: its doors, and the times of its latest events, as JSON. It holds no ID.
CREATE TABLE push_sources (name TEXT PRIMARY KEY, liveness BLOB NOT NULL) STRICT, WITHOUT ROWID;
