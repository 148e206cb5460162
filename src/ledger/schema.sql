-- Format 3. Attempts and verdicts are only ever added: champions and spend are queries. See docs/ledger.md.
-- episodes.sql has the rest.

CREATE TABLE benches (
  id INTEGER PRIMARY KEY,
  problem TEXT NOT NULL,
  version TEXT NOT NULL,
  accuracy TEXT NOT NULL,
  device TEXT NOT NULL,
  compiler TEXT NOT NULL,
  emulated INTEGER NOT NULL,
  UNIQUE (problem, version, accuracy, device, compiler)
);

CREATE TABLE bench_shapes (
  bench INTEGER NOT NULL REFERENCES benches,
  shape TEXT NOT NULL,
  weight INTEGER NOT NULL,
  floor_us REAL NOT NULL
);

-- What a problem.py takes in PyTorch.
CREATE TABLE baselines (
  bench INTEGER NOT NULL REFERENCES benches,
  shape TEXT NOT NULL,
  name TEXT NOT NULL,
  time_us REAL NOT NULL,
  PRIMARY KEY (bench, shape, name)
);

CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  bench INTEGER NOT NULL REFERENCES benches,
  command TEXT NOT NULL,
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  hone_version TEXT NOT NULL,
  driver TEXT NOT NULL,
  seed INTEGER NOT NULL
);

-- The start of a run, and each resume. The last row holds.
CREATE TABLE sittings (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs,
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  overrides TEXT NOT NULL,  -- a JSON array of the command line's "key=value"
  budget_attempts INTEGER,
  budget_seconds REAL,
  budget_usd REAL,
  budget_tokens INTEGER
);

-- What a run is doing, rewritten every few seconds.
CREATE TABLE pulses (
  run INTEGER PRIMARY KEY REFERENCES runs,
  updated_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  seconds REAL NOT NULL,  -- how long it has been working
  doing TEXT NOT NULL,    -- a line for each thing under way, or why it ended
  ended INTEGER NOT NULL
);

-- Sources, prompts, replies and logs, each stored once.
CREATE TABLE texts (
  id INTEGER PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  text TEXT NOT NULL
);

-- Written before the request is sent, so that a kill cannot hide its cost.
CREATE TABLE calls (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs,
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  model TEXT NOT NULL,
  effort TEXT NOT NULL,
  move TEXT NOT NULL,
  shape TEXT NOT NULL,
  parent INTEGER REFERENCES attempts,  -- null in the first prompt of a problem without a kernel
  other INTEGER REFERENCES attempts,  -- the attempt to repair, or to combine with
  repairs INTEGER NOT NULL,
  to_beat_us REAL NOT NULL,
  system INTEGER REFERENCES texts,
  prompt INTEGER REFERENCES texts,
  reserved_tokens INTEGER NOT NULL,
  reserved_usd REAL NOT NULL
);
CREATE INDEX calls_by_run ON calls (run);

-- Written with its attempt before judging starts, so that a reply that was paid for survives a kill.
CREATE TABLE answers (
  call INTEGER PRIMARY KEY REFERENCES calls,
  finished_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  reply INTEGER REFERENCES texts,
  input_tokens INTEGER NOT NULL,
  cached_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  reasoning_tokens INTEGER NOT NULL,
  usd REAL NOT NULL,
  estimated INTEGER NOT NULL,
  unpriced INTEGER NOT NULL DEFAULT 0  -- its cost is unknown, and not zero
);

CREATE TABLE attempts (
  id INTEGER PRIMARY KEY,
  bench INTEGER NOT NULL REFERENCES benches,
  run INTEGER NOT NULL REFERENCES runs,
  parent INTEGER REFERENCES attempts,
  family INTEGER NOT NULL REFERENCES attempts,  -- its lineage: the starting kernel or rewrite that it descends from, or is
  call INTEGER UNIQUE REFERENCES answers,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  proposer TEXT NOT NULL,
  idea TEXT NOT NULL,
  shape TEXT,
  source INTEGER REFERENCES texts,
  knobs TEXT NOT NULL,  -- a JSON object
  fingerprint TEXT,     -- equal for the same code and knobs, comments and layout aside
  headers TEXT          -- the hash of its set in the table headers; null if it includes none
);
CREATE INDEX attempts_by_run ON attempts (run);
CREATE INDEX attempts_by_parent ON attempts (parent);
CREATE INDEX attempts_by_fingerprint ON attempts (bench, fingerprint);

-- The headers that attempts include, each set once.
CREATE TABLE headers (
  hash TEXT NOT NULL,  -- of the whole set
  name TEXT NOT NULL,
  text INTEGER REFERENCES texts,
  PRIMARY KEY (hash, name)
);

-- Champions that failed a later check.
CREATE TABLE dethronements (
  attempt INTEGER PRIMARY KEY REFERENCES attempts,
  reason TEXT NOT NULL
);

-- Wins from a ledger of an earlier format, which have yet to pass this release's judge.
CREATE TABLE rechecks_due (
  attempt INTEGER NOT NULL REFERENCES attempts,
  shape TEXT NOT NULL,
  PRIMARY KEY (attempt, shape)
);

-- Benches of format 2 whose problem's files have not been seen since the migration.
CREATE TABLE unmatched_benches (bench INTEGER PRIMARY KEY REFERENCES benches);

CREATE TABLE verdicts (
  attempt INTEGER PRIMARY KEY REFERENCES attempts,
  finished_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  run_seconds REAL NOT NULL,  -- how long its run had been working by then
  outcome TEXT NOT NULL,
  detail TEXT NOT NULL,
  log INTEGER REFERENCES texts,
  compile_seconds REAL NOT NULL,
  total_seconds REAL NOT NULL
);

CREATE TABLE kernels (
  attempt INTEGER NOT NULL REFERENCES attempts,
  name TEXT NOT NULL,
  registers INTEGER NOT NULL,
  spill_bytes INTEGER NOT NULL,
  stack_bytes INTEGER NOT NULL,
  shared_bytes INTEGER NOT NULL
);
CREATE INDEX kernels_by_attempt ON kernels (attempt);

CREATE TABLE case_results (
  attempt INTEGER NOT NULL REFERENCES attempts,
  shape TEXT NOT NULL,
  family TEXT NOT NULL,
  parameters TEXT NOT NULL,  -- a JSON array
  residuals TEXT NOT NULL,   -- a JSON object of shares of their bounds; null is infinite
  median_us REAL,
  low_us REAL,
  high_us REAL,
  samples INTEGER,
  error REAL  -- the relative error of a lossy problem's result
);
CREATE INDEX case_results_by_attempt ON case_results (attempt);

-- The champion of a shape is its last row that is promoted and whose attempt is not in dethronements.
CREATE TABLE shape_results (
  id INTEGER PRIMARY KEY,
  attempt INTEGER NOT NULL REFERENCES attempts,
  bench INTEGER NOT NULL REFERENCES benches,
  shape TEXT NOT NULL,
  time_us REAL NOT NULL,
  promoted INTEGER NOT NULL,
  rival INTEGER REFERENCES attempts,
  speedup REAL,
  speedup_low REAL,
  speedup_high REAL,
  pairs INTEGER,
  binary TEXT NOT NULL,
  clock_mhz INTEGER NOT NULL,
  steps TEXT NOT NULL,  -- a JSON array of {name, calls, us}
  error REAL            -- as in case_results
);
CREATE INDEX shape_results_by_attempt ON shape_results (attempt);
CREATE INDEX shape_results_by_time ON shape_results (bench, shape, time_us);
CREATE INDEX promotions ON shape_results (bench, shape, id) WHERE promoted;

-- Nsight Compute's view of an attempt's slowest kernel.
CREATE TABLE counters (
  attempt INTEGER NOT NULL REFERENCES attempts,
  shape TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (attempt, shape)
);

-- The user's advice to the model. An empty text withdraws the notes before it.
CREATE TABLE notes (
  id INTEGER PRIMARY KEY,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  problem TEXT NOT NULL,
  shape TEXT,
  text TEXT NOT NULL
);

-- Written before the file is sent, so that a kill cannot make hone send it twice.
CREATE TABLE submissions (
  id INTEGER PRIMARY KEY,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  problem TEXT NOT NULL,
  accuracy TEXT NOT NULL,
  board TEXT NOT NULL,
  gpu TEXT NOT NULL,
  mode TEXT NOT NULL,
  purpose TEXT NOT NULL,
  file_name TEXT NOT NULL,  -- under submissions/, beside this database
  file_hash TEXT NOT NULL,
  bench INTEGER REFERENCES benches,
  local_score_us REAL
);

CREATE TABLE submission_routes (
  submission INTEGER NOT NULL REFERENCES submissions,
  shape TEXT,
  attempt INTEGER REFERENCES attempts,
  origin TEXT NOT NULL
);
CREATE INDEX routes_by_submission ON submission_routes (submission);

-- The state of a submission is its last event.
CREATE TABLE submission_events (
  id INTEGER PRIMARY KEY,
  submission INTEGER NOT NULL REFERENCES submissions,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  state TEXT NOT NULL,
  detail TEXT NOT NULL,
  remote_id INTEGER,
  log TEXT NOT NULL,
  score_us REAL,
  retry_after_seconds REAL NOT NULL
);
CREATE INDEX events_by_submission ON submission_events (submission);

-- The board's benchmarks, and the tests that failed there.
CREATE TABLE submission_cases (
  event INTEGER NOT NULL REFERENCES submission_events,
  spec TEXT NOT NULL,
  shape TEXT,
  mean_us REAL,
  error_us REAL NOT NULL,
  best_us REAL NOT NULL,
  worst_us REAL NOT NULL,
  runs INTEGER NOT NULL,
  local_us REAL,
  failure TEXT NOT NULL
);
CREATE INDEX cases_by_event ON submission_cases (event);
