-- What keeps a server from tuning. The table is small and its rows are reused, so this can be written
-- even while the disk is full.
ALTER TABLE servers ADD hold_up text NOT NULL DEFAULT '';

-- While a blob arrives, each piece renews its create_time.
ALTER TABLE blobs
  ADD submitter text, -- Whose quota it counts against. Null if it is older than quotas.
  ADD has_own_table boolean NOT NULL DEFAULT false; -- Its chunks are in blob_ID, not in blob_chunks.
CREATE INDEX ON blobs (submitter) INCLUDE (size_bytes);

-- A mebibyte, in a page for each row. gc drops it when the disk is too full even for VACUUM.
CREATE FUNCTION keep_spare_room() RETURNS void LANGUAGE sql AS $$
  CREATE TABLE IF NOT EXISTS spare_room WITH (fillfactor = 10) AS
    SELECT repeat('x', 800) FROM generate_series(1, 128)
$$;
SELECT keep_spare_room();
