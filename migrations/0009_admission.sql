-- Only jobs that have been admitted have leases, and they are few however long the queue is.
CREATE INDEX ON jobs (id) WHERE state = 'running';
