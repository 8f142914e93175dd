-- An import is a job that has ended, with a search for each target and workload. Its kernel_hash is
-- empty unless the user gave one.
ALTER TABLE jobs ADD COLUMN imported boolean NOT NULL DEFAULT false;

-- Imported trials belong to problems of their own, whose kernel_hash is 'imported:' and a digest of
-- the parameters' names. So no search can reuse one, and no best can come of one. Their setup_key is
-- a digest of their config and outcome, by which a later import knows them.
CREATE TABLE imported_searches (
  search_id bigint PRIMARY KEY REFERENCES searches,
  problem_id bigint NOT NULL REFERENCES problems,
  kernel_name text NOT NULL -- Empty if the job is only named after its file.
);
