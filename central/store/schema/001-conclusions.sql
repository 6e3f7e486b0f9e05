-- What central has concluded. A rebuild derives it all again; only withdrawn and outlived alerts are history.

-- Links do not wait for an observation to close; alerts do.
CREATE TABLE track_verdicts (
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    observation TEXT NOT NULL,
    person TEXT,  -- the journey's subject; NULL where unsure or there is no usable face
    badge TEXT,  -- the ID that this face owns; NULL unless sure
    confidence REAL  -- that the face owns badge
) STRICT;
CREATE INDEX track_verdicts_by_observation ON track_verdicts (observation);
CREATE INDEX track_verdicts_by_person ON track_verdicts (person);
CREATE INDEX track_verdicts_by_badge ON track_verdicts (badge);

-- One row for each swipe, granted or refused.
CREATE TABLE swipe_verdicts (
    signal INTEGER PRIMARY KEY REFERENCES signals ON DELETE CASCADE,
    observation TEXT NOT NULL,
    track INTEGER REFERENCES tracks ON DELETE SET NULL,  -- who most likely swiped, owner or not; NULL where unsure
    confidence REAL
) STRICT;
CREATE INDEX swipe_verdicts_by_observation ON swipe_verdicts (observation);
CREATE INDEX swipe_verdicts_by_track ON swipe_verdicts (track);

-- One row for each issue of each ID that has been seen.
CREATE TABLE identities (
    badge TEXT NOT NULL,
    since_s REAL NOT NULL,  -- 0, or the date of a reissue
    state TEXT NOT NULL CHECK (state IN ('linked', 'learning', 'ambiguous', 'unlisted')),
    person TEXT,  -- set when linked; a person's several IDs share it
    observations INTEGER NOT NULL,  -- salient observations: those with this ID and a usable face
    noise REAL NOT NULL,  -- the largest share of them that one other ID also attends
    confidence REAL NOT NULL,
    reason TEXT NOT NULL,  -- a sentence on why it is not linked and what is missing; it names no other ID
    last_seen_s REAL NOT NULL,
    PRIMARY KEY (badge, since_s)
) STRICT, WITHOUT ROWID;
CREATE INDEX identities_by_person ON identities (person);

-- Best first. For a linked ID, its profile: a bounded set of its best tracks. Otherwise its shortlist:
-- one track for each candidate person.
CREATE TABLE candidates (
    badge TEXT NOT NULL,
    since_s REAL NOT NULL,
    rank INTEGER NOT NULL,
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    confidence REAL NOT NULL,
    PRIMARY KEY (badge, since_s, rank),
    FOREIGN KEY (badge, since_s) REFERENCES identities ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX candidates_by_track ON candidates (track);

CREATE TABLE alerts (
    name TEXT PRIMARY KEY,  -- the same in every rebuild
    time_s REAL NOT NULL,
    zone TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('wrong-face', 'tailgate', 'unbadged')),
    badge TEXT,  -- wrong-face only: the ID that was swiped
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    severity TEXT NOT NULL CHECK (severity IN ('low', 'medium', 'high')),
    raised_s REAL NOT NULL,
    withdrawn_s REAL,
    revision INTEGER NOT NULL  -- higher than every other row's whenever this one is raised, changed or withdrawn
) STRICT;
CREATE INDEX alerts_by_time ON alerts (time_s);
CREATE INDEX alerts_by_track ON alerts (track);
CREATE INDEX alerts_by_badge ON alerts (badge);
CREATE INDEX alerts_by_revision ON alerts (revision);

CREATE TABLE doors (
    zone TEXT PRIMARY KEY,
    delay_s REAL NOT NULL,  -- from a swipe to the middle of its face's track
    spread_s REAL NOT NULL,
    passages INTEGER NOT NULL,  -- swipes met by their owner's face
    trusted INTEGER NOT NULL,  -- it has learned enough for its alerts to be sent out
    withheld INTEGER NOT NULL DEFAULT 0  -- alerts not raised, because swipes and faces were out of step around them
) STRICT;

-- The site's metric, calibration and templates for each model, with which new observations are judged.
CREATE TABLE knowledge (model TEXT PRIMARY KEY, body BLOB NOT NULL) STRICT;
