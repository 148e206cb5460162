-- Format 3: episodes, and the spend of all calls. Rows are only ever added.

-- What a bench's device is like, so that a machine without it can write prompts and compile for it.
CREATE TABLE devices (
  bench INTEGER PRIMARY KEY REFERENCES benches,
  info TEXT NOT NULL  -- a JSON object
);

-- A call in which the model used tools. Its row in answers is written when the draft is handed in, with the whole cost.
CREATE TABLE episodes (
  call INTEGER PRIMARY KEY REFERENCES calls,
  api TEXT NOT NULL,
  tools INTEGER REFERENCES texts,  -- a JSON array of {name, description, schema}
  most_calls INTEGER NOT NULL,
  most_usd REAL NOT NULL,
  most_device_seconds REAL NOT NULL
);

CREATE TABLE episode_endings (
  episode INTEGER PRIMARY KEY REFERENCES episodes,
  reason TEXT NOT NULL,
  if_unchanged TEXT NOT NULL  -- the outcome of a draft that is still its parent
);

-- Written before the request is sent, so that a kill cannot hide its cost.
CREATE TABLE rounds (
  episode INTEGER NOT NULL REFERENCES episodes,
  number INTEGER NOT NULL,
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  reserved_tokens INTEGER NOT NULL,
  reserved_usd REAL NOT NULL,
  PRIMARY KEY (episode, number)
);

CREATE TABLE messages (
  episode INTEGER NOT NULL,
  round INTEGER NOT NULL,
  finished_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  text INTEGER REFERENCES texts,
  native INTEGER REFERENCES texts,  -- the message in its API's own JSON
  remark TEXT NOT NULL,
  failure TEXT NOT NULL,  -- why the request brought no message
  input_tokens INTEGER NOT NULL,
  cached_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  reasoning_tokens INTEGER NOT NULL,
  usd REAL NOT NULL,
  estimated INTEGER NOT NULL,
  unpriced INTEGER NOT NULL,
  PRIMARY KEY (episode, round),
  FOREIGN KEY (episode, round) REFERENCES rounds
);

-- A call without a result is waiting: this table is the queue.
CREATE TABLE tool_calls (
  episode INTEGER NOT NULL,
  number INTEGER NOT NULL,
  round INTEGER NOT NULL,
  id TEXT NOT NULL,
  name TEXT NOT NULL,
  arguments INTEGER REFERENCES texts,
  PRIMARY KEY (episode, number),
  FOREIGN KEY (episode, round) REFERENCES messages
);

CREATE TABLE tool_results (
  episode INTEGER NOT NULL,
  number INTEGER NOT NULL,
  finished_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  effect TEXT NOT NULL,
  text INTEGER REFERENCES texts,
  summary TEXT NOT NULL,
  source INTEGER REFERENCES texts,  -- these three are the kernel that was made, run or handed in, as in attempts
  headers TEXT,
  knobs TEXT,                       -- null if there is none
  time_us REAL,
  seconds REAL NOT NULL,
  device_seconds REAL NOT NULL,
  PRIMARY KEY (episode, number),
  FOREIGN KEY (episode, number) REFERENCES tool_calls
);

CREATE TABLE lessons (
  id INTEGER PRIMARY KEY,
  episode INTEGER NOT NULL REFERENCES episodes,
  text TEXT NOT NULL,
  evidence TEXT NOT NULL,
  UNIQUE (episode, text)
);

CREATE TABLE forgotten_lessons (lesson INTEGER PRIMARY KEY REFERENCES lessons);

-- A round without a message is open, and is charged the most that it can cost.
CREATE VIEW round_charges AS
SELECT r.episode, r.number AS round, m.round IS NULL AS open,
       coalesce(input_tokens, reserved_tokens) AS input_tokens, coalesce(cached_tokens, 0) AS cached_tokens,
       coalesce(output_tokens, 0) AS output_tokens, coalesce(reasoning_tokens, 0) AS reasoning_tokens,
       coalesce(usd, reserved_usd) AS usd, coalesce(unpriced, 0) AS unpriced
FROM rounds r LEFT JOIN messages m ON m.episode = r.episode AND m.round = r.number;

-- All spend. A call without an answer is open, and is charged for its rounds so far, or else the most that it can cost.
CREATE VIEW charges AS
SELECT c.id AS call, run, started_at, model, effort, move, n.call IS NULL AS open,
       coalesce(n.input_tokens, (SELECT sum(input_tokens) FROM round_charges WHERE episode = c.id), reserved_tokens)
         AS input_tokens,
       coalesce(n.cached_tokens, (SELECT sum(cached_tokens) FROM round_charges WHERE episode = c.id), 0)
         AS cached_tokens,
       coalesce(n.output_tokens, (SELECT sum(output_tokens) FROM round_charges WHERE episode = c.id), 0)
         AS output_tokens,
       coalesce(n.reasoning_tokens, (SELECT sum(reasoning_tokens) FROM round_charges WHERE episode = c.id), 0)
         AS reasoning_tokens,
       coalesce(n.usd, (SELECT sum(usd) FROM round_charges WHERE episode = c.id), reserved_usd) AS usd,
       coalesce(n.unpriced, (SELECT max(unpriced) FROM round_charges WHERE episode = c.id), 0) AS unpriced
FROM calls c LEFT JOIN answers n ON n.call = c.id;
