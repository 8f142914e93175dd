-- Kernels that differ only in comments and layout share their trials, faults and revokes. One from
-- before this gets its row when its jobs join their series.
CREATE TABLE kernels (
  kernel_hash text PRIMARY KEY,
  code_key text NOT NULL -- The hash of its sources without comments and layout.
);
CREATE INDEX ON kernels (code_key);

-- Each of these two includes the one that is given.
CREATE FUNCTION alike_kernels(hash text) RETURNS text[] LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT AS $$
BEGIN
  RETURN hash || ARRAY(SELECT kernel_hash FROM kernels WHERE kernel_hash <> hash
    AND code_key = (SELECT code_key FROM kernels WHERE kernel_hash = hash));
END $$;

CREATE FUNCTION alike_problems(ids bigint[]) RETURNS bigint[] LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT AS $$
BEGIN
  RETURN ARRAY(SELECT alike.id FROM unnest(ids) AS given(id),
    LATERAL (SELECT * FROM problems WHERE id = given.id OFFSET 0) p,
    unnest(alike_kernels(p.kernel_hash)) AS hash,
    LATERAL (SELECT id FROM problems WHERE (kernel_hash, target_id, workload_digest)
      = (hash, p.target_id, p.workload_digest) OFFSET 0) alike);
END $$;

-- A name's older jobs join their series with its next one, so that its first owner is known.
CREATE INDEX ON jobs (name) WHERE series_id IS NULL AND NOT imported;

ALTER TABLE trials ADD beyond_limits boolean NOT NULL DEFAULT false;

-- It was queued for a miss, by a job that has since been deleted.
ALTER TABLE jobs ADD orphaned boolean NOT NULL DEFAULT false;
