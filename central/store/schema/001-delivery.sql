-- Boxes with live sources, so that one which never reports after a restart is missed.
CREATE TABLE boxes (name TEXT PRIMARY KEY, heard_day INTEGER NOT NULL) STRICT, WITHOUT ROWID;
