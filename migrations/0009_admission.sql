-- Only jobs that have been admitted have leases, and they are few however long the queue is.
CREATE INDEX ON jobs (id) WHERE state = 'running';

-- A new job finds its twins and its precedent without reading the queue.
CREATE INDEX ON jobs (digest);
DROP INDEX jobs_question_key_idx;
CREATE INDEX ON jobs (question_key, (state = 'succeeded') DESC, id);
