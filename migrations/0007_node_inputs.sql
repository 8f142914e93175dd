-- What results owe to their nodes: the headers and libraries that they were built from.
CREATE TABLE node_inputs (
  digest text PRIMARY KEY, -- Of `node_inputs`.
  node_inputs bytea NOT NULL, -- Compressed with zstd.
  lacking boolean NOT NULL -- Repeats a part of it, for queries.
);

-- A digest of node_inputs, or empty for what depends on no file of its node's.
ALTER TABLE trials ADD COLUMN inputs text NOT NULL DEFAULT '';
ALTER TABLE finals ADD COLUMN inputs text NOT NULL DEFAULT '',
  ADD COLUMN inputs_problem_id bigint; -- Its first problem, if it has inputs.
CREATE INDEX ON finals (inputs_problem_id) WHERE decisive;

-- The agents that have left a lease to others. They may not have it again until shun_time.
ALTER TABLE leases ADD COLUMN passed_agents text[] NOT NULL DEFAULT '{}';

-- The rows of these two last as long as their job runs.

-- What a search has asked the agents, to learn which stored trials it may reuse.
CREATE TABLE input_checks (
  job_id bigint NOT NULL,
  search_id bigint NOT NULL,
  digest text NOT NULL,
  unchanged boolean, -- Null until an agent has answered.
  PRIMARY KEY (search_id, digest)
);

-- The agents on which a search's baseline or reference fails, though it runs on another.
CREATE TABLE unfit_agents (
  job_id bigint NOT NULL,
  search_id bigint NOT NULL,
  agent_id text NOT NULL,
  PRIMARY KEY (search_id, agent_id)
);
