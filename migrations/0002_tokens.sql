-- Who may call. A row is never deleted: a server is open only while there is none, and a token
-- that was revoked must not come back from a file.
CREATE TABLE tokens (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL, -- Who holds it. Several may share a name, so that one can replace another.
  role text NOT NULL,
  digest text NOT NULL UNIQUE, -- The SHA-256 of the token, which is itself stored nowhere.
  max_priority integer NOT NULL,
  creator text NOT NULL,
  create_time timestamptz NOT NULL DEFAULT now(),
  expire_time timestamptz,
  revoke_time timestamptz
);
