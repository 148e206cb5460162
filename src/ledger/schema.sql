-- Format 1. Rows are only ever added: champions and spend are queries. docs/ledger.md describes the tables.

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

CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  bench INTEGER NOT NULL REFERENCES benches,
  command TEXT NOT NULL,
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  hone_version TEXT NOT NULL,
  driver TEXT NOT NULL,
  seed INTEGER NOT NULL,
  budget_attempts INTEGER,
  budget_seconds REAL,
  budget_usd REAL,
  budget_tokens INTEGER
);

-- Sources, prompts, replies and logs, each stored once.
CREATE TABLE texts (
  id INTEGER PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  text TEXT NOT NULL
);

-- Written before judging starts, so that a reply that was paid for survives a kill.
CREATE TABLE attempts (
  id INTEGER PRIMARY KEY,
  bench INTEGER NOT NULL REFERENCES benches,
  run INTEGER NOT NULL REFERENCES runs,
  parent INTEGER REFERENCES attempts,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  proposer TEXT NOT NULL,
  model TEXT NOT NULL,
  idea TEXT NOT NULL,
  shape TEXT,
  source INTEGER REFERENCES texts,
  knobs TEXT NOT NULL,  -- a JSON object
  fingerprint TEXT,
  prompt INTEGER REFERENCES texts,
  reply INTEGER REFERENCES texts,
  input_tokens INTEGER NOT NULL,
  cached_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  reasoning_tokens INTEGER NOT NULL,
  usd REAL NOT NULL
);
CREATE INDEX attempts_by_run ON attempts (run);
CREATE INDEX attempts_by_parent ON attempts (parent);
CREATE INDEX attempts_by_fingerprint ON attempts (bench, fingerprint);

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
  samples INTEGER
);
CREATE INDEX case_results_by_attempt ON case_results (attempt);

-- The champion of a shape is its last row that is promoted.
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
  steps TEXT NOT NULL  -- a JSON array of {name, calls, us}
);
CREATE INDEX shape_results_by_attempt ON shape_results (attempt);
CREATE INDEX shape_results_by_time ON shape_results (bench, shape, time_us);
CREATE INDEX promotions ON shape_results (bench, shape, id) WHERE promoted;
