-- Figures for the manager's report, which outlive the events that they count. They hold no ID, name or face.
-- An hour is a number of whole hours of the site's clock since 1970.

INSERT INTO counters (name, value) VALUES ('counted_tracks', 0), ('counted_signals', 0);  -- the newest rows counted

CREATE TABLE hourly_counts (
    hour INTEGER NOT NULL,
    zone TEXT NOT NULL,
    tracks INTEGER NOT NULL DEFAULT 0,
    entered INTEGER NOT NULL DEFAULT 0,  -- of those, at the busiest camera: two may see the same person
    granted INTEGER NOT NULL DEFAULT 0,  -- swipes, and entries let in with no card
    swipes INTEGER NOT NULL DEFAULT 0,  -- of those, with a card
    verified INTEGER NOT NULL DEFAULT 0,  -- of those, by a face that may use it
    covered_s REAL NOT NULL DEFAULT 0,  -- in which a camera and a reader both recorded
    PRIMARY KEY (hour, zone)
) STRICT, WITHOUT ROWID;

CREATE TABLE alert_outcomes (
    track INTEGER PRIMARY KEY,  -- a row number, which is never used again and means nothing once the track is gone
    hour INTEGER NOT NULL,
    zone TEXT NOT NULL,
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    status TEXT NOT NULL,
    response_s REAL  -- from being raised to being reviewed
) STRICT;
CREATE INDEX alert_outcomes_by_hour ON alert_outcomes (hour);
