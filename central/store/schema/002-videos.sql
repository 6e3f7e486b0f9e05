-- Where to watch a passage. Empty text stands for none.

CREATE TABLE track_videos (
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    url TEXT NOT NULL,
    file TEXT NOT NULL,
    offset_s REAL NOT NULL
) STRICT;
