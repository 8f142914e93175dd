-- The views of docs/watching.md, and what they and the metrics need outside protobuf messages.

ALTER TABLE leases ADD queue_time timestamptz NOT NULL DEFAULT now();

-- These repeat parts of `search_status`. Both are null for a search that ended before they came.
ALTER TABLE searches ADD message text, ADD planned_trials bigint;

-- Each config that led a search when the search was saved, and then its winner.
CREATE TABLE search_leaders (
  search_id bigint NOT NULL REFERENCES searches ON DELETE CASCADE,
  id bigint GENERATED ALWAYS AS IDENTITY,
  config json NOT NULL,
  ordinal bigint, -- Null for a stored best that won without a trial in this search.
  is_winner boolean NOT NULL, -- Its figures are the final's, not its trial's.
  time_ms double precision NOT NULL,
  speedup double precision NOT NULL,
  objective double precision NOT NULL,
  lead_time timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (search_id, id)
);

-- Makes the set of views, their schema and their readers' role, each if missing. The server has to
-- start also where its user may make no schema or role, so this only warns then, and an operator
-- can call it again. It returns whether tunefleet_reader can read the views.
--
-- The views are a contract: later migrations may add views and columns, and change nothing else.
CREATE FUNCTION install_views_v1() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  IF to_regnamespace('tunefleet_v1') IS NULL THEN
    CREATE SCHEMA tunefleet_v1;
  END IF;

  IF to_regclass('tunefleet_v1.jobs') IS NULL THEN
    CREATE VIEW tunefleet_v1.jobs AS
    SELECT id AS job_id, name, kernel_hash, objective, profile, submitter, priority, state, message,
      waiting_for, imported, parent_id AS parent_job_id, submit_time, start_time, finish_time
    FROM jobs;

    CREATE VIEW tunefleet_v1.searches AS
    SELECT s.job_id, s.id AS search_id, device, toolkit,
      (SELECT workload FROM search_trials JOIN trials t ON t.id = trial_id
         JOIN problems p ON p.id = problem_id
       WHERE search_id = s.id ORDER BY ordinal, workload_index LIMIT 1) AS workload,
      state, message, baseline, start_time, planned_trials,
      (SELECT count(*) FROM search_trials WHERE search_id = s.id AND NOT reused) AS measured_trials,
      (SELECT count(*) FROM search_trials WHERE search_id = s.id AND reused) AS reused_trials,
      (SELECT count(*) FROM search_trials WHERE search_id = s.id AND failed) AS failed_trials,
      leader.config, leader.time_ms, leader.speedup, leader.objective
    FROM searches s JOIN targets ON targets.id = target_id
    LEFT JOIN LATERAL (SELECT * FROM search_leaders WHERE search_id = s.id AND s.state <> 'failed'
                       ORDER BY id DESC LIMIT 1) leader ON true;

    CREATE VIEW tunefleet_v1.trials AS
    SELECT s.job_id, search_id, trial_id, ordinal + 1 AS ordinal, workload_index, device, toolkit,
      workload, config, status, t.message, nullif(time_ms, 0) AS time_ms,
      nullif(time_low_ms, 0) AS time_low_ms, nullif(time_high_ms, 0) AS time_high_ms,
      nullif(baseline_ms, 0) / nullif(time_ms, 0) AS speedup, sample_count AS samples,
      nullif(compile_ms, 0) AS compile_ms, metrics, reused, imported, host, device_uuid, driver,
      t.finish_time
    FROM searches s JOIN jobs j ON j.id = s.job_id JOIN targets ON targets.id = s.target_id
    JOIN search_trials ON search_id = s.id JOIN trials t ON t.id = trial_id
    JOIN problems p ON p.id = problem_id;

    -- With job_id in the partition, a query for one job reads that job's trials alone.
    CREATE VIEW tunefleet_v1.convergence AS
    SELECT job_id, search_id, workload_index, device, toolkit, workload, ordinal, time_ms,
      min(time_ms) OVER so_far AS best_time_ms, max(speedup) OVER so_far AS best_speedup
    FROM tunefleet_v1.trials
    WINDOW so_far AS (PARTITION BY job_id, search_id, workload_index ORDER BY ordinal);

    CREATE VIEW tunefleet_v1.leaders AS
    SELECT s.job_id, search_id, device, toolkit, ordinal + 1 AS ordinal, config, is_winner,
      time_ms, speedup, objective, lead_time
    FROM search_leaders JOIN searches s ON s.id = search_id JOIN targets ON targets.id = target_id;

    CREATE VIEW tunefleet_v1.best_history AS
    SELECT best_id, p.kernel_hash, device, toolkit, architecture, workload, b.profile, r.revision,
      r.revision = b.revision AS is_current, change, reason, config, revoked_config, time_ms,
      speedup, verified, job_id, j.name AS job_name, change_time
    FROM best_revisions r JOIN bests b ON b.id = best_id JOIN problems p ON p.id = problem_id
    JOIN targets ON targets.id = target_id LEFT JOIN jobs j ON j.id = job_id;

    CREATE VIEW tunefleet_v1.bests AS
    SELECT best_id, kernel_hash, device, toolkit, architecture, workload, profile, revision, config,
      time_ms, speedup, verified, job_id, job_name, change_time
    FROM tunefleet_v1.best_history WHERE is_current AND config IS NOT NULL;

    CREATE VIEW tunefleet_v1.misses AS
    SELECT kernel_hash, device, toolkit, workload, profile, count, last_time, job_id FROM misses;

    CREATE VIEW tunefleet_v1.targets AS
    SELECT device, toolkit, architecture,
      (SELECT count(*) FROM agent_devices JOIN agents a ON a.id = agent_id
       WHERE target_id = t.id AND server_id IS NOT NULL AND expire_time > now()) AS devices,
      (SELECT count(*) FROM leases WHERE target_id = t.id AND agent_id IS NULL) AS leases_waiting,
      (SELECT count(agent_id) FROM leases WHERE target_id = t.id) AS leases_granted
    FROM targets t;
  END IF;

  BEGIN
    IF to_regrole('tunefleet_reader') IS NULL THEN
      CREATE ROLE tunefleet_reader NOLOGIN;
    END IF;
  EXCEPTION
    WHEN duplicate_object OR unique_violation THEN
      NULL; -- The server of another database in this cluster was quicker.
    WHEN insufficient_privilege THEN
      RAISE WARNING '%: create the role tunefleet_reader, and call install_views_v1()', SQLERRM;
      RETURN false;
  END;
  GRANT USAGE ON SCHEMA tunefleet_v1 TO tunefleet_reader;
  GRANT SELECT ON ALL TABLES IN SCHEMA tunefleet_v1 TO tunefleet_reader;
  RETURN true;
EXCEPTION WHEN insufficient_privilege THEN
  RAISE WARNING '%: create the schema tunefleet_v1 for %, and call install_views_v1()',
    SQLERRM, current_user;
  RETURN false;
END $$;
REVOKE ALL ON FUNCTION install_views_v1 FROM PUBLIC;

SELECT install_views_v1();
