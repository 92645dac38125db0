-- +goose Up
-- +goose StatementBegin

-- Format 2. Comments that describe a table, column or index sit inside its statement, where .schema shows them.
-- The store provides the functions folded(), spelled() and digest().

-- Fail while an older process may be making a POST, since it could not store the id. The store tries again.
CREATE TABLE being_sent (ref TEXT CHECK (ref IS NULL));
INSERT INTO being_sent SELECT ref FROM handoffs
  WHERE state = 'sending' AND strftime('%Y-%m-%dT%H:%M:%fZ') BETWEEN sent_at AND alarm_at;
DROP TABLE being_sent;

-- Handoffs

DROP INDEX handoffs_by_words;
ALTER TABLE handoffs DROP COLUMN words_digest;
ALTER TABLE handoffs ADD COLUMN masked_digest
  /* internal: an HMAC, under the agent's key, of what was masked out of the need; survives erasure */ TEXT;
ALTER TABLE handoffs ADD COLUMN no_longer_needed_at
  /* internal: when the need was marked so */ TEXT;
ALTER TABLE handoffs ADD COLUMN dismissed
  /* internal: somebody has acknowledged that the need could not be filed */ INTEGER NOT NULL DEFAULT 0;
ALTER TABLE handoffs ADD COLUMN delivery_seen_at
  /* internal: when we saw the delivery, by our clock */ TEXT;

-- The test for 'call' selects the partial index.
UPDATE handoffs SET delivery_seen_at = (
  SELECT at FROM audit_events e WHERE e.ref = handoffs.ref AND kind <> 'call' AND kind = 'delivered'
) WHERE delivered_at IS NOT NULL;

-- Two reasons for attention join the ranking: 4 is no longer needed, and 6 is not filed.
UPDATE handoffs SET attention = CASE attention WHEN 4 THEN 5 ELSE attention + 2 END WHERE attention >= 4;
UPDATE handoffs SET attention = 6, alarm_at = deadline
  WHERE state IN ('not_sent', 'rejected') AND archived_at IS NULL AND erased_at IS NULL
  AND deadline > strftime('%Y-%m-%dT%H:%M:%fZ');

CREATE INDEX handoffs_by_project_attention
  ON handoffs (account, project, attention, coalesce(deadline, '~'), id, unread) WHERE attention > 0;
CREATE INDEX handoffs_by_deadline ON handoffs (coalesce(deadline, '~'), id) WHERE archived_at IS NULL;

CREATE TABLE retired_refs (
  -- Internal. One row: a database that this one replaced may have given out the refs up to this number.
  up_to INTEGER NOT NULL
);
INSERT INTO retired_refs VALUES (0);

-- Search

ALTER TABLE search RENAME TO search_format1;
CREATE VIRTUAL TABLE search USING fts5 (
  -- Internal. The rowid is handoffs.id.
  account, need, extra, spelled, tokenize = 'porter unicode61', prefix = '3'
);
-- The column extra gains the project's name. Its first line is the ref, which spelled leaves out.
INSERT INTO search (rowid, account, need, extra, spelled)
  SELECT rowid, account, need, extra, spelled(need || substr(extra, instr(extra, char(10)))) FROM (
    SELECT s.rowid AS rowid, s.account, need, extra || char(10) || folded(project_name) AS extra
    FROM search_format1 s LEFT JOIN handoffs ON id = s.rowid
  );
DROP TABLE search_format1;

-- Approvals

ALTER TABLE approvals ADD COLUMN denial_reason
  /* what the person who denied it wrote; erasing clears it */ TEXT;
ALTER TABLE approvals ADD COLUMN outcome
  /* done, duplicate, refused or failed; NULL until that is known */ TEXT;
ALTER TABLE approvals ADD COLUMN outcome_ref
  /* the handoff that it turned out to repeat */ TEXT;
ALTER TABLE approvals ADD COLUMN failure_code
  /* the error code of the last attempt */ TEXT;
ALTER TABLE approvals ADD COLUMN failure
  /* that error's message; erasing clears it */ TEXT;
ALTER TABLE approvals ADD COLUMN attempts
  /* internal: how many attempts to carry it out reached nothing */ INTEGER NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN retry_at
  /* internal: when a watcher may try again */ TEXT;

-- An approval to file, or its denial, is bound to the need alone, and is of no use after the need's deadline.
UPDATE approvals SET args_digest = digest(action || char(10) || h.need_digest) FROM handoffs h
  WHERE h.ref = approvals.ref AND action = 'find_specialist' AND h.erased_at IS NULL;
UPDATE approvals SET expires_at = h.deadline FROM handoffs h
  WHERE h.ref = approvals.ref AND action = 'find_specialist' AND approvals.state IN ('pending', 'granted')
  AND h.deadline < expires_at;

-- News

CREATE TABLE leases (
  -- Internal. Which process passes news on to each consumer, and until when.
  job    TEXT PRIMARY KEY,
  holder TEXT NOT NULL,
  until  TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE shown (
  -- Internal. How far each reader has been shown a handoff that has unread news.
  ref    TEXT NOT NULL,
  reader TEXT NOT NULL,
  seq    INTEGER NOT NULL,
  PRIMARY KEY (ref, reader)
) WITHOUT ROWID;

CREATE TABLE codex_threads (
  -- Internal. Each project's newest Codex server, and the conversation that the hook has named to it.
  project TEXT PRIMARY KEY,
  session TEXT NOT NULL,
  thread  TEXT
) WITHOUT ROWID;

-- Earlier news stays unread, but wakes no conversation.
INSERT INTO cursors (name, seq, failures)
  SELECT 'tell ' || ref, (SELECT coalesce(max(seq), 0) FROM audit_events), 0 FROM handoffs WHERE unread;

-- The log

DROP TABLE audit_terms;
DROP TABLE audit_hours;
CREATE INDEX audit_by_account ON audit_events (account) WHERE account IS NOT NULL;
CREATE INDEX audit_without_reads ON audit_events (seq)
  -- Every event but the successful reads, which are most of a log and seldom what a person looks for.
  WHERE (outcome = 'ok' AND (action GLOB 'get_*' OR action GLOB 'list_*' OR action GLOB 'search_*'
    OR action GLOB 'browse_*' OR action = 'wait_for_handoff')) IS NOT 1;

-- +goose StatementEnd
