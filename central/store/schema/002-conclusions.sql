-- Who came in, which swipes a face vouches for, shared cards, and how well each door and ID is protected.

INSERT INTO counters VALUES
    ('rebuilds', 0),          -- that have finished
    ('failed_rebuilds', 0),   -- in a row, up to now
    ('damaged_vectors', 0);   -- that the last rebuild set aside

ALTER TABLE track_verdicts ADD COLUMN entered_s REAL;  -- NULL: did not come in
UPDATE track_verdicts SET entered_s = (SELECT (start_s + end_s) / 2 FROM tracks WHERE id = track AND entering);

-- 1: a face was seen, and is that of someone who may use the card.
ALTER TABLE swipe_verdicts ADD COLUMN verified INTEGER NOT NULL DEFAULT 0;
-- From this swipe to the time at which its face is due. It changes where a reader's clock drifts or steps.
ALTER TABLE swipe_verdicts ADD COLUMN delay_s REAL NOT NULL DEFAULT 0;
UPDATE swipe_verdicts SET (verified, delay_s) = (
    SELECT EXISTS (SELECT 1 FROM track_verdicts AS v WHERE v.track = swipe_verdicts.track AND v.badge = s.badge),
           (SELECT total(delay_s) FROM doors WHERE zone = s.zone)
    FROM signals AS s WHERE s.id = signal);

ALTER TABLE doors ADD COLUMN caught REAL;  -- the estimated share of thefts that would raise an alert
ALTER TABLE doors ADD COLUMN false_per_1000 REAL;  -- false alerts to expect in 1,000 swipes
ALTER TABLE doors ADD COLUMN advice TEXT NOT NULL DEFAULT '';  -- what would raise caught
ALTER TABLE doors ADD COLUMN fault TEXT NOT NULL DEFAULT '';  -- a stuck reader, or clocks too far apart; names no ID
ALTER TABLE doors ADD COLUMN blinded INTEGER NOT NULL DEFAULT 0;  -- the fault stops every alert

-- A CHECK cannot be altered, so identities is made anew. Dropping it empties candidates, which is copied too.
CREATE TABLE old_identities AS SELECT * FROM identities;
CREATE TABLE old_candidates AS SELECT * FROM candidates;
DROP TABLE identities;
CREATE TABLE identities (
    badge TEXT NOT NULL,
    since_s REAL NOT NULL,  -- 0, or the date of a reissue
    state TEXT NOT NULL CHECK (state IN ('linked', 'shared', 'learning', 'ambiguous', 'unlisted')),
    person TEXT,  -- set when linked; a person's several IDs share it
    observations INTEGER NOT NULL,  -- salient observations: those with this ID and a usable face
    noise REAL NOT NULL,  -- the largest share of them that one other ID also attends
    confidence REAL NOT NULL,
    reason TEXT NOT NULL,  -- a sentence on why it is not linked and what is missing; it names no other ID
    last_seen_s REAL NOT NULL,
    caught REAL,  -- these three as in doors
    false_per_1000 REAL,
    advice TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (badge, since_s)
) STRICT, WITHOUT ROWID;
CREATE INDEX identities_by_person ON identities (person);
INSERT INTO identities (badge, since_s, state, person, observations, noise, confidence, reason, last_seen_s)
    SELECT * FROM old_identities;
INSERT INTO candidates (badge, since_s, rank, track, confidence) SELECT * FROM old_candidates;
DROP TABLE old_identities;
DROP TABLE old_candidates;
