-- +goose Up
-- +goose StatementBegin

-- Format 2: what changed since the first release.

DROP INDEX handoffs_by_words;
ALTER TABLE handoffs DROP COLUMN words_digest;
-- Internal. An HMAC, under the agent's key, of what was masked out of the need. Erasing clears it.
ALTER TABLE handoffs ADD COLUMN masked_digest TEXT;

CREATE TABLE leases (
  -- Internal. Which process passes news on to each consumer, and until when.
  job    TEXT PRIMARY KEY,
  holder TEXT NOT NULL,
  until  TEXT NOT NULL
) WITHOUT ROWID;

-- The search index gains a column. The store provides spelled(). The first line of extra is the ref.
ALTER TABLE search RENAME TO search_format1;
CREATE VIRTUAL TABLE search USING fts5 (
  -- Internal. The rowid is handoffs.id.
  account, need, extra, spelled, tokenize = 'porter unicode61', prefix = '3'
);
INSERT INTO search (rowid, account, need, extra, spelled)
  SELECT rowid, account, need, extra, spelled(need || substr(extra, instr(extra, char(10)))) FROM search_format1;
DROP TABLE search_format1;

CREATE TABLE retired_refs (
  -- Internal. One row: a database that this one replaced may have given out the refs up to this number.
  up_to INTEGER NOT NULL
);
INSERT INTO retired_refs VALUES (0);

DROP TABLE audit_terms;
DROP TABLE audit_hours;
CREATE INDEX audit_by_account ON audit_events (account) WHERE account IS NOT NULL;

-- +goose StatementEnd
