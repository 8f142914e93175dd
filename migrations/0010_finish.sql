-- Its searches are to end now, and hold their finals.
ALTER TABLE jobs ADD finishing boolean NOT NULL DEFAULT false;
