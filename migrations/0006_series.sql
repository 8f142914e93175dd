-- Whose best is whose, and what speaks against a config. docs/lookups.md has the rules.

-- One submitter's jobs of one name, profile and problem.
CREATE TABLE series (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  kernel_hash text NOT NULL,
  profile text NOT NULL,
  owner text NOT NULL,
  name text NOT NULL,
  form text NOT NULL, -- The `form` and `numbers` of its rules.
  job_id bigint NOT NULL, -- The newest, which set the rules.
  rules bytea NOT NULL
);
CREATE INDEX ON series (kernel_hash, job_id);

-- A kernel's older jobs and bests join their series when its next job is submitted. Until then these
-- are null, and the bests have the series 0.
ALTER TABLE jobs ADD series_id bigint REFERENCES series,
  ADD trust integer, -- It verifies: 0 not at all, 1 against its baseline, 2 against known outputs.
  ADD check_key text, -- The same for jobs that hold a config to the same outputs.
  ADD changes_rules boolean; -- Its series may have bests that it does not allow.
CREATE INDEX ON jobs (kernel_hash) WHERE series_id IS NULL;

-- A metric, as in `objective`, or empty. Its bests are in the job's series, under another profile.
ALTER TABLE jobs ADD second_objective text NOT NULL DEFAULT '';

ALTER TABLE bests ADD series_id bigint NOT NULL DEFAULT 0,
  ADD shared boolean NOT NULL DEFAULT false,
  DROP CONSTRAINT bests_problem_id_profile_key,
  ADD UNIQUE (problem_id, profile, series_id, shared);
CREATE INDEX ON bests (series_id, id);

-- A row stays until its revoke is lifted. Who made an older one is not known, so that takes an admin.
ALTER TABLE revoked_configs ADD revision bigint, -- The one that the revoke made.
  ADD revoker text,
  ADD binds_all boolean NOT NULL DEFAULT true; -- If not, it binds only the best's owner.
UPDATE revoked_configs c SET revision = (SELECT max(revision) FROM best_revisions r
  WHERE r.best_id = c.best_id AND revoked_config::text = c.config::text);

-- Where a config has been wrong or has crashed: in a trial, in a final, or on a workload close
-- to a final's.
CREATE TABLE faults (
  key bytea PRIMARY KEY, -- A series that finds the same again adds no row.
  kernel_hash text NOT NULL,
  config_digest bytea NOT NULL,
  config json NOT NULL,
  target_id bigint NOT NULL REFERENCES targets,
  workload json NOT NULL,
  status text NOT NULL,
  job_id bigint NOT NULL
);
CREATE INDEX ON faults (kernel_hash, config_digest);

CREATE FUNCTION digest_of(text) RETURNS bytea LANGUAGE sql STABLE
  AS $$ SELECT sha256(convert_to($1, 'UTF8')) $$;

CREATE FUNCTION record_fault(finder bigint, target bigint, failed_on json, failed json, how text)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  j record;
BEGIN
  SELECT kernel_hash, series_id, trust, imported INTO j FROM jobs WHERE id = finder;
  IF j.imported OR how NOT IN ('wrong_result', 'crashed', 'ok') THEN -- 'ok': it broke a requirement.
    RETURN;
  END IF;
  INSERT INTO faults
  VALUES (digest_of(concat_ws(' ', j.kernel_hash, j.series_id, j.trust, target, failed_on, failed, how)),
          j.kernel_hash, digest_of(failed::text), failed, target, failed_on, how, finder)
  ON CONFLICT DO NOTHING;
  IF FOUND AND j.series_id IS NOT NULL THEN
    PERFORM pg_notify('tunefleet_series', j.series_id::text);
  END IF;
END $$;

-- A trial may be measured, reused or overturned, and its search may never end.
CREATE FUNCTION record_failed_trial() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM record_fault(s.job_id, s.target_id, p.workload, t.config, t.status)
  FROM searches s, trials t JOIN problems p ON p.id = t.problem_id
  WHERE s.id = NEW.search_id AND t.id = NEW.trial_id AND NOT t.blameless;
  RETURN NULL;
END $$;
CREATE TRIGGER failed_trial AFTER INSERT OR UPDATE OF failed ON search_trials
  FOR EACH ROW WHEN (NEW.failed) EXECUTE FUNCTION record_failed_trial();

INSERT INTO faults
SELECT digest_of(t.id::text), kernel_hash, digest_of(config::text), config, p.target_id, workload,
  status, job_id
FROM search_trials JOIN searches s ON s.id = search_id JOIN trials t ON t.id = trial_id
JOIN problems p ON p.id = problem_id
WHERE failed AND NOT reused AND NOT blameless AND kernel_hash NOT LIKE 'imported:%'
  AND status IN ('wrong_result', 'crashed')
ON CONFLICT DO NOTHING;
