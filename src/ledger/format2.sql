-- Takes the tables of format 2 to those of format 3. format2.cpp fills in the headers, and episodes.sql follows.
ALTER TABLE attempts ADD COLUMN headers TEXT;

CREATE TABLE headers (
  hash TEXT NOT NULL,
  name TEXT NOT NULL,
  text INTEGER REFERENCES texts,
  PRIMARY KEY (hash, name)
);
CREATE TABLE dethronements (
  attempt INTEGER PRIMARY KEY REFERENCES attempts,
  reason TEXT NOT NULL
);
CREATE TABLE baselines (
  bench INTEGER NOT NULL REFERENCES benches,
  shape TEXT NOT NULL,
  name TEXT NOT NULL,
  time_us REAL NOT NULL,
  PRIMARY KEY (bench, shape, name)
);
CREATE TABLE rechecks_due (
  attempt INTEGER NOT NULL REFERENCES attempts,
  shape TEXT NOT NULL,
  PRIMARY KEY (attempt, shape)
);
CREATE TABLE unmatched_benches (bench INTEGER PRIMARY KEY REFERENCES benches);
INSERT INTO unmatched_benches SELECT id FROM benches;
INSERT OR IGNORE INTO rechecks_due SELECT attempt, shape FROM shape_results WHERE promoted;

ALTER TABLE answers ADD COLUMN unpriced INTEGER NOT NULL DEFAULT 0;
UPDATE answers SET unpriced = 1
WHERE call IN (SELECT c.id FROM calls c JOIN runs r ON r.id = c.run WHERE r.command = 'ask');

-- A call's parent may be null, and SQLite changes a constraint only by copying the table.
DROP VIEW charges;
CREATE TABLE new_calls (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs,
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  model TEXT NOT NULL,
  effort TEXT NOT NULL,
  move TEXT NOT NULL,
  shape TEXT NOT NULL,
  parent INTEGER REFERENCES attempts,
  other INTEGER REFERENCES attempts,
  repairs INTEGER NOT NULL,
  to_beat_us REAL NOT NULL,
  system INTEGER REFERENCES texts,
  prompt INTEGER REFERENCES texts,
  reserved_tokens INTEGER NOT NULL,
  reserved_usd REAL NOT NULL
);
INSERT INTO new_calls SELECT * FROM calls;
DROP TABLE calls;
ALTER TABLE new_calls RENAME TO calls;
CREATE INDEX calls_by_run ON calls (run);
