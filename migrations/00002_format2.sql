-- +goose Up
-- +goose StatementBegin

-- Format 2: what changed since the first release.

DROP INDEX handoffs_by_words;
ALTER TABLE handoffs DROP COLUMN words_digest;
-- Internal. An HMAC, under the agent's key, of what was masked out of the need. Survives erasure.
ALTER TABLE handoffs ADD COLUMN masked_digest TEXT;

CREATE TABLE leases (
  -- Internal. Which process passes news on to each consumer, and until when.
  job    TEXT PRIMARY KEY,
  holder TEXT NOT NULL,
  until  TEXT NOT NULL
) WITHOUT ROWID;

-- The search index gains a column, and projects' names. The store provides spelled() and folded().
-- The first line of extra is the ref.
ALTER TABLE search RENAME TO search_format1;
CREATE VIRTUAL TABLE search USING fts5 (
  -- Internal. The rowid is handoffs.id.
  account, need, extra, spelled, tokenize = 'porter unicode61', prefix = '3'
);
INSERT INTO search (rowid, account, need, extra, spelled)
  SELECT rowid, account, need, extra, spelled(need || substr(extra, instr(extra, char(10)))) FROM (
    SELECT s.rowid AS rowid, s.account, need, extra || char(10) || folded(project_name) AS extra
    FROM search_format1 s LEFT JOIN handoffs ON id = s.rowid
  );
DROP TABLE search_format1;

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

CREATE TABLE retired_refs (
  -- Internal. One row: a database that this one replaced may have given out the refs up to this number.
  up_to INTEGER NOT NULL
);
INSERT INTO retired_refs VALUES (0);

DROP TABLE audit_terms;
DROP TABLE audit_hours;
CREATE INDEX audit_by_account ON audit_events (account) WHERE account IS NOT NULL;

-- Every event but the successful reads, which are most of a log and seldom what a person looks for.
CREATE INDEX audit_without_reads ON audit_events (seq)
  WHERE (outcome = 'ok' AND (action GLOB 'get_*' OR action GLOB 'list_*' OR action GLOB 'search_*'
    OR action GLOB 'browse_*' OR action = 'wait_for_handoff')) IS NOT 1;

-- What the person who denied it wrote. Survives erasure.
ALTER TABLE approvals ADD COLUMN denial_reason TEXT;
-- done, duplicate (of outcome_ref), refused or failed (see failure, which erasing clears).
ALTER TABLE approvals ADD COLUMN outcome TEXT;
ALTER TABLE approvals ADD COLUMN outcome_ref TEXT;
ALTER TABLE approvals ADD COLUMN failure_code TEXT;
ALTER TABLE approvals ADD COLUMN failure TEXT;
-- Internal. How many attempts to carry it out reached nothing, and when a watcher may try again.
ALTER TABLE approvals ADD COLUMN attempts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN retry_at TEXT;
-- An approval to file does not outlast its need's deadline.
UPDATE approvals SET expires_at = h.deadline FROM handoffs h
  WHERE h.ref = approvals.ref AND action = 'find_specialist' AND approvals.state IN ('pending', 'granted')
  AND h.deadline < expires_at;

-- Internal. When the need was marked as no longer needed.
ALTER TABLE handoffs ADD COLUMN no_longer_needed_at TEXT;
-- Internal. That the need could not be filed has been acknowledged.
ALTER TABLE handoffs ADD COLUMN dismissed INTEGER NOT NULL DEFAULT 0;
-- Internal. When we saw the delivery, by our clock.
ALTER TABLE handoffs ADD COLUMN delivery_seen_at TEXT;
UPDATE handoffs SET delivery_seen_at = (
  SELECT at FROM audit_events e WHERE e.ref = handoffs.ref AND kind <> 'call' AND kind = 'delivered'
) WHERE delivered_at IS NOT NULL;

-- There are two more reasons for attention: 4 is no longer needed, and 6 is not filed.
UPDATE handoffs SET attention = CASE attention WHEN 4 THEN 5 ELSE attention + 2 END WHERE attention >= 4;
UPDATE handoffs SET attention = 6, alarm_at = deadline WHERE state IN ('not_sent', 'rejected')
  AND archived_at IS NULL AND erased_at IS NULL AND deadline > strftime('%Y-%m-%dT%H:%M:%fZ');
CREATE INDEX handoffs_by_project_attention
  ON handoffs (account, project, attention, coalesce(deadline, '~'), id, unread) WHERE attention > 0;

CREATE INDEX handoffs_by_deadline ON handoffs (coalesce(deadline, '~'), id) WHERE archived_at IS NULL;

-- +goose StatementEnd
