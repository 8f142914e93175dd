-- The queue is read job by job, so that the order can depend on who has had how much.
DROP INDEX leases_target_id_priority_id_idx;
CREATE INDEX ON leases (job_id, target_id, id) WHERE agent_id IS NULL;
