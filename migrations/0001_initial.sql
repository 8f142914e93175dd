-- Configs, workloads and metrics are `json`, not `jsonb`: their text is canonical, serves as a key,
-- and keeps 1 and 1.0 apart. A `bytea` that is named for a message holds it as tunefleet.v1 does.

-- What is tuned, and where.

CREATE TABLE targets (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  device text NOT NULL,
  toolkit text NOT NULL,
  architecture text NOT NULL,
  target bytea NOT NULL,
  UNIQUE (device, toolkit)
);

-- A kernel on one target and workload. Trials and bests belong to one.
CREATE TABLE problems (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  kernel_hash text NOT NULL,
  target_id bigint NOT NULL REFERENCES targets,
  workload json NOT NULL,
  workload_digest text NOT NULL, -- A workload can be too long for an index.
  UNIQUE (kernel_hash, target_id, workload_digest)
);

CREATE TABLE blobs (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  digest text UNIQUE, -- Null until all of it has arrived.
  size_bytes bigint NOT NULL,
  create_time timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE blob_chunks (
  blob_id bigint NOT NULL REFERENCES blobs ON DELETE CASCADE,
  offset_bytes bigint NOT NULL,
  data bytea NOT NULL,
  PRIMARY KEY (blob_id, offset_bytes)
);
ALTER TABLE blob_chunks ALTER data SET STORAGE EXTERNAL;

-- Who is there. Each row is renewed while its process is heard from.

CREATE TABLE servers (
  id text PRIMARY KEY,
  expire_time timestamptz NOT NULL
);

CREATE TABLE agents (
  id text PRIMARY KEY,
  stream text NOT NULL, -- Names its latest stream, so that an older one changes nothing.
  server_id text, -- Null once the stream has broken.
  hello bytea NOT NULL,
  connect_time timestamptz NOT NULL DEFAULT now(),
  expire_time timestamptz NOT NULL -- Its leases expire with it.
);

-- Those that are in service.
CREATE TABLE agent_devices (
  agent_id text NOT NULL REFERENCES agents ON DELETE CASCADE,
  device_index integer NOT NULL,
  target_id bigint NOT NULL REFERENCES targets,
  driver text NOT NULL,
  capabilities text[] NOT NULL,
  slots integer NOT NULL,
  PRIMARY KEY (agent_id, device_index)
);

-- Work.

CREATE TABLE jobs (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL,
  kernel_hash text NOT NULL,
  objective text NOT NULL,
  profile text NOT NULL,
  job bytea NOT NULL,
  digest text NOT NULL, -- Of `job`.
  question_key text NOT NULL, -- The same for jobs that search one space in one way.
  idempotency_key text UNIQUE,
  submitter text NOT NULL,
  priority integer NOT NULL,
  remeasure boolean NOT NULL,
  tunes_on_miss boolean NOT NULL,
  parent_id bigint REFERENCES jobs, -- The job whose tune_on_miss queued this one.
  state text NOT NULL DEFAULT 'queued',
  message text NOT NULL DEFAULT '',
  waiting_for text NOT NULL DEFAULT '',
  notes text[] NOT NULL,
  awaited_targets text[] NOT NULL, -- Patterns that nothing has matched yet.
  planner text, -- The server that plans it.
  planner_epoch bigint NOT NULL DEFAULT 0,
  submit_time timestamptz NOT NULL DEFAULT now(),
  start_time timestamptz,
  finish_time timestamptz
);
CREATE INDEX ON jobs (id) WHERE finish_time IS NULL;
CREATE INDEX ON jobs (name, kernel_hash);
CREATE INDEX ON jobs (question_key);
CREATE INDEX ON jobs (kernel_hash, profile) WHERE tunes_on_miss;
CREATE INDEX ON jobs (parent_id, submit_time) WHERE parent_id IS NOT NULL;

CREATE TABLE job_blobs (
  job_id bigint NOT NULL REFERENCES jobs,
  blob_id bigint NOT NULL REFERENCES blobs,
  PRIMARY KEY (blob_id, job_id)
);

CREATE TABLE searches (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  job_id bigint NOT NULL REFERENCES jobs,
  target_id bigint NOT NULL REFERENCES targets,
  group_index integer NOT NULL, -- Which of the job's groups of workloads.
  state text NOT NULL DEFAULT 'queued',
  search_status bytea NOT NULL, -- Its id, state and counts are filled in when it is read.
  baseline json,
  default_baseline_of bigint REFERENCES problems, -- Set if the job left the baseline to us.
  start_time timestamptz,
  UNIQUE (job_id, target_id, group_index)
);
CREATE INDEX ON searches (default_baseline_of) WHERE default_baseline_of IS NOT NULL;

CREATE TABLE trials (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  problem_id bigint NOT NULL REFERENCES problems,
  config json NOT NULL,
  setup_key text NOT NULL, -- All that decides how it ran, apart from target, driver and baseline.
  baseline_key text NOT NULL, -- The baseline's setup_key.
  status text NOT NULL,
  message text NOT NULL,
  time_ms double precision NOT NULL, -- These three are 0 unless the status is 'ok'.
  time_low_ms double precision NOT NULL,
  time_high_ms double precision NOT NULL,
  sample_count integer NOT NULL,
  dropped_samples integer NOT NULL,
  samples bytea NOT NULL, -- Little-endian doubles, compressed with zstd.
  metrics json NOT NULL, -- As recorded. A job's own metrics are computed from these.
  compile_ms double precision NOT NULL,
  baseline_ms double precision NOT NULL,
  disagrees boolean NOT NULL,
  blameless boolean NOT NULL,
  output text NOT NULL,
  host text NOT NULL,
  device_uuid text NOT NULL,
  driver text NOT NULL,
  finish_time timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON trials (problem_id, id);

-- The trials that a search tried or reused. `ordinal` counts its configs in the order proposed.
CREATE TABLE search_trials (
  search_id bigint NOT NULL REFERENCES searches,
  ordinal bigint NOT NULL,
  workload_index integer NOT NULL,
  trial_id bigint NOT NULL REFERENCES trials,
  reused boolean NOT NULL,
  failed boolean NOT NULL, -- Repeats the trial's status, so that counting needs no join.
  PRIMARY KEY (search_id, ordinal, workload_index)
);
CREATE INDEX ON search_trials (trial_id);

-- Times that applications reported. They guide searches, and do nothing else.
CREATE TABLE hints (
  problem_id bigint NOT NULL REFERENCES problems,
  config_digest text NOT NULL,
  config json NOT NULL,
  time_ms double precision, -- Null if the config failed.
  report_time timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (problem_id, config_digest)
);

CREATE TABLE finals (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  search_id bigint NOT NULL REFERENCES searches,
  key text NOT NULL, -- The same for searches with the same trials and the same objective.
  final_work bytea NOT NULL,
  report bytea, -- Compressed with zstd. Null until it has been held.
  decisive boolean NOT NULL DEFAULT false, -- Its search ended with it.
  host text,
  device_uuid text,
  driver text,
  finish_time timestamptz
);
CREATE INDEX ON finals (search_id);
CREATE INDEX ON finals (key) WHERE decisive;

-- The queue: unfinished work only, so it stays small.
CREATE TABLE leases (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  job_id bigint NOT NULL,
  search_id bigint NOT NULL,
  target_id bigint NOT NULL,
  priority integer NOT NULL,
  needs text[] NOT NULL, -- A device has to have all of these capabilities.
  lease bytea NOT NULL,
  -- Where its report goes: to a final, or to a trial for each element of the arrays.
  final_id bigint,
  ordinal bigint NOT NULL,
  workload_indices bigint[] NOT NULL,
  problem_ids bigint[] NOT NULL,
  setup_keys text[] NOT NULL,
  baseline_keys text[] NOT NULL,
  -- Who has it.
  epoch bigint NOT NULL DEFAULT 0,
  agent_id text REFERENCES agents,
  device_index integer,
  started boolean NOT NULL DEFAULT false,
  -- What became of it before.
  losses integer NOT NULL DEFAULT 0, -- Its agent went away.
  losses_after_start integer NOT NULL DEFAULT 0,
  machine_errors integer NOT NULL DEFAULT 0,
  shunned_uuid text NOT NULL DEFAULT '', -- That device may not have it again until shun_time.
  shun_time timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX ON leases (target_id, priority DESC, id) WHERE agent_id IS NULL;
CREATE INDEX ON leases (agent_id) WHERE agent_id IS NOT NULL;
CREATE INDEX ON leases (job_id);

-- Results.

CREATE TABLE bests (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  problem_id bigint NOT NULL REFERENCES problems,
  profile text NOT NULL,
  revision bigint NOT NULL, -- The one that is served.
  UNIQUE (problem_id, profile)
);

CREATE TABLE best_revisions (
  best_id bigint NOT NULL REFERENCES bests,
  revision bigint NOT NULL,
  change text NOT NULL,
  reason text NOT NULL,
  revoked_config json,
  change_time timestamptz NOT NULL DEFAULT now(),
  -- All null if nothing is served. The others repeat parts of `best`, for queries.
  best bytea,
  config json,
  time_ms double precision,
  speedup double precision,
  verified text,
  job_id bigint,
  PRIMARY KEY (best_id, revision)
);

CREATE FUNCTION refuse_to_rewrite_history() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION 'the history of bests is append-only';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON best_revisions
  FOR EACH STATEMENT EXECUTE FUNCTION refuse_to_rewrite_history();

-- Configs that may not win a final, until a job is submitted with `remeasure`.
CREATE TABLE revoked_configs (
  best_id bigint NOT NULL REFERENCES bests,
  config json NOT NULL
);
CREATE INDEX ON revoked_configs (best_id);

-- Lookups that found no exact best. Anyone can make up a key, so it refers to no other table.
CREATE TABLE misses (
  key text PRIMARY KEY, -- A digest of the next five.
  kernel_hash text NOT NULL,
  device text NOT NULL,
  toolkit text NOT NULL,
  workload json NOT NULL,
  profile text NOT NULL,
  count bigint NOT NULL,
  last_time timestamptz NOT NULL,
  weighed_for bigint, -- The latest job whose tune_on_miss has taken it up or turned it down.
  job_id bigint -- The job that was queued for it.
);
