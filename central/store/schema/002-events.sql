-- People seen without a face, when and how they came in, and holders' names from the access system.

ALTER TABLE tracks ADD COLUMN face TEXT NOT NULL DEFAULT 'clear';  -- clear, covered or none
ALTER TABLE tracks ADD COLUMN crossed_s REAL;
ALTER TABLE tracks ADD COLUMN path BLOB;  -- the first and the last position, as six little-endian half floats

ALTER TABLE signals ADD COLUMN holder_name TEXT NOT NULL DEFAULT '';
