-- +goose Up
-- +goose StatementBegin

-- Comments sit inside each statement, where .schema shows them.
-- Every time is UTC text of fixed width: 2027-01-04T08:00:00.000Z.

CREATE TABLE accounts (
  -- Public. An account is a service URL with a key and the keys that replaced it.
  id          TEXT PRIMARY KEY,
  name        TEXT,                     -- of the identity file, if there was one
  api_url     TEXT NOT NULL,
  agent_id    TEXT,
  created_at  TEXT NOT NULL,
  merged_into TEXT,                     -- the account that now has its handoffs; its events keep this id
  unread      INTEGER NOT NULL DEFAULT 0, -- handoffs with news that nobody has acknowledged
  attention   INTEGER NOT NULL DEFAULT 0  -- internal: handoffs among the next actions
) WITHOUT ROWID;

CREATE TABLE keys (
  -- Internal. The keys seen, by a digest of URL and key. No key is stored.
  fingerprint  TEXT PRIMARY KEY,
  account      TEXT NOT NULL,
  paused_until TEXT                     -- set while the service refuses the key
) WITHOUT ROWID;

CREATE TABLE handoffs (
  -- Public, down to erased_at. One row for each need.
  id                     INTEGER PRIMARY KEY,
  ref                    TEXT NOT NULL UNIQUE, -- h12: the local name
  handoff_id             TEXT COLLATE NOCASE,  -- the service's id, once it is known
  account                TEXT NOT NULL,
  state                  TEXT NOT NULL,        -- draft, sending, not_sent, rejected, unconfirmed,
                                               -- pending, routed, accepted, delivered or concluded
  status                 TEXT,                 -- the service's own word
  origin                 TEXT NOT NULL,        -- filed here, linked by hand, or tracked by id with no text
  project                TEXT,
  deadline               TEXT,
  -- The service's clock:
  detected_at            TEXT,
  routed_at              TEXT,
  accepted_at            TEXT,
  delivered_at           TEXT,
  verdict_at             TEXT,
  specialist_id          TEXT,
  specialist_verified_at TEXT,                 -- a check of the specialist's key, nothing more
  record_url             TEXT,
  -- Our clock:
  created_at             TEXT NOT NULL,
  sent_at                TEXT,                 -- the last POST began
  checked_at             TEXT,                 -- the service's columns are as of then
  expired_at             TEXT,                 -- we declared the deadline missed
  archived_at            TEXT,
  erased_at              TEXT,
  -- Internal:
  need_digest            TEXT,                 -- equal for the same need; survives erasure
  words_digest           TEXT,                 -- equal for rewordings of gap_summary
  project_name           TEXT,
  unread                 INTEGER NOT NULL,
  attention              INTEGER NOT NULL,
  poll_at                TEXT,
  on_schedule            INTEGER NOT NULL,
  lease_until            TEXT,
  hold_until             TEXT,
  alarm_at               TEXT,
  armed                  INTEGER NOT NULL,
  failures               INTEGER NOT NULL,
  denied_at              TEXT,
  announced              INTEGER NOT NULL,
  concluded_at           TEXT,
  warnings               TEXT,
  next_step              TEXT,
  -- Public again. The long texts come last, so that no query has to read past them:
  domain_hint            TEXT,
  gap_summary            TEXT,
  acceptance_criteria    TEXT,                 -- a JSON array
  verdict                TEXT
);

CREATE INDEX handoffs_by_service_id ON handoffs (handoff_id) WHERE handoff_id IS NOT NULL;
CREATE INDEX handoffs_by_digest     ON handoffs (need_digest) WHERE need_digest IS NOT NULL;
CREATE INDEX handoffs_by_words      ON handoffs (words_digest) WHERE words_digest IS NOT NULL;
CREATE INDEX handoffs_by_specialist ON handoffs (specialist_id, account) WHERE specialist_id IS NOT NULL;
CREATE INDEX handoffs_by_account    ON handoffs (account) WHERE archived_at IS NULL;
CREATE INDEX handoffs_by_state      ON handoffs (state, id, account) WHERE archived_at IS NULL;
CREATE INDEX handoffs_by_project    ON handoffs (project_name, id, account, state) WHERE archived_at IS NULL;
CREATE INDEX handoffs_archived      ON handoffs (id, account, state, project_name) WHERE archived_at IS NOT NULL;
CREATE INDEX handoffs_open          ON handoffs (id, account, state, deadline, archived_at)
  WHERE state IN ('sending', 'unconfirmed', 'pending', 'routed', 'accepted', 'delivered');
CREATE INDEX handoffs_by_attention  ON handoffs (account, attention, coalesce(deadline, '~')) WHERE attention > 0;
CREATE INDEX handoffs_by_poll       ON handoffs (account, on_schedule, poll_at) WHERE poll_at IS NOT NULL;
CREATE INDEX handoffs_by_alarm      ON handoffs (account, alarm_at) WHERE alarm_at IS NOT NULL;

CREATE TRIGGER handoffs_tally_insert AFTER INSERT ON handoffs BEGIN
  UPDATE accounts SET unread = unread + (NEW.unread AND NEW.archived_at IS NULL),
    attention = attention + (NEW.attention > 0) WHERE id = NEW.account;
END;

CREATE TRIGGER handoffs_tally_update AFTER UPDATE OF account, unread, attention, archived_at ON handoffs BEGIN
  UPDATE accounts SET unread = unread - (OLD.unread AND OLD.archived_at IS NULL),
    attention = attention - (OLD.attention > 0) WHERE id = OLD.account;
  UPDATE accounts SET unread = unread + (NEW.unread AND NEW.archived_at IS NULL),
    attention = attention + (NEW.attention > 0) WHERE id = NEW.account;
END;

CREATE TABLE notes (
  -- Internal. A handoff's notes, which are never sent.
  id   INTEGER PRIMARY KEY,             -- handoffs.id
  text TEXT NOT NULL
);

CREATE TABLE labels (
  -- Internal.
  id    INTEGER NOT NULL,               -- handoffs.id
  label TEXT NOT NULL,
  PRIMARY KEY (id, label)
) WITHOUT ROWID;
CREATE INDEX labels_by_label ON labels (label, id);

CREATE TABLE checks (
  -- Public. The latest check of each acceptance criterion; earlier ones are check_recorded events.
  ref       TEXT NOT NULL,
  criterion INTEGER NOT NULL,           -- from 1
  passed    INTEGER NOT NULL,
  actor     TEXT,
  at        TEXT NOT NULL,
  evidence  TEXT,
  PRIMARY KEY (ref, criterion)
);

CREATE VIRTUAL TABLE search USING fts5 (
  -- Internal. The rowid is handoffs.id.
  account, need, extra, tokenize = 'porter unicode61'
);

CREATE TABLE proposals (
  -- Internal. Each account's last list of match proposals.
  account    TEXT PRIMARY KEY,
  checked_at TEXT NOT NULL,
  list       TEXT NOT NULL
);

CREATE TABLE approvals (
  -- Public, but for args_digest and challenge. One row for each time a person was asked.
  id           TEXT PRIMARY KEY,
  account      TEXT NOT NULL,
  action       TEXT NOT NULL,
  ref          TEXT,
  risk         TEXT NOT NULL,
  reason       TEXT NOT NULL,
  state        TEXT NOT NULL,           -- pending, granted, used, denied or void; see expires_at too
  requested_by TEXT,
  requested_at TEXT NOT NULL,
  expires_at   TEXT NOT NULL,
  decided_by   TEXT,
  decided_via  TEXT,                    -- mcp (the host's dialog), cli or web
  decided_at   TEXT,
  args_digest  TEXT NOT NULL,
  challenge    TEXT,
  args         TEXT NOT NULL            -- the exact masked arguments, as JSON
);
CREATE INDEX approvals_by_args  ON approvals (args_digest);
CREATE INDEX approvals_by_state ON approvals (state, expires_at);
CREATE INDEX approvals_by_ref   ON approvals (ref);

CREATE TABLE watchers (
  -- Internal. Who watches which account; a row that is not renewed is dead.
  session TEXT NOT NULL,
  account TEXT NOT NULL,
  daemon  INTEGER NOT NULL,
  seen_at TEXT NOT NULL,
  PRIMARY KEY (session, account)
) WITHOUT ROWID;

CREATE TABLE cursors (
  -- Internal. How far each consumer of news has got.
  name     TEXT PRIMARY KEY,
  seq      INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  retry_at TEXT,
  error    TEXT
) WITHOUT ROWID;

CREATE TABLE audit_log (
  -- Public. One row: the id that tells this log from other machines' in a mirror.
  id TEXT NOT NULL
);
INSERT INTO audit_log VALUES (lower(hex(randomblob(16))));

CREATE TABLE audit_events (
  -- Public, append-only and hash-chained. Every time here is from our clock.
  seq         INTEGER PRIMARY KEY,      -- 1, 2, 3 ... with no gaps
  at          TEXT NOT NULL,
  kind        TEXT NOT NULL,            -- call, or the change recorded
  action      TEXT,                     -- the capability
  actor       TEXT,                     -- the client's or user's self-declared name
  via         TEXT,                     -- mcp, cli, web or watcher
  session     TEXT,                     -- one id for each process
  account     TEXT,
  ref         TEXT,
  risk        TEXT,
  approval    TEXT,                     -- the id of the approval used
  outcome     TEXT,                     -- of a call: ok or the error code
  duration_ms INTEGER,
  detail      TEXT NOT NULL,            -- a JSON object: {"args": ...} for a call, else the change
  hash        TEXT NOT NULL
);

-- A successful call, the common case, pays for the first index only.
CREATE INDEX audit_by_ref         ON audit_events (ref) WHERE ref IS NOT NULL;
CREATE INDEX audit_changes_by_ref ON audit_events (ref) WHERE kind <> 'call';
CREATE INDEX audit_changes        ON audit_events (kind) WHERE kind <> 'call';
CREATE INDEX audit_failures       ON audit_events (outcome) WHERE outcome <> 'ok';

CREATE TRIGGER audit_only_next BEFORE INSERT ON audit_events
WHEN NEW.seq IS NOT coalesce((SELECT max(seq) FROM audit_events), 0) + 1 BEGIN
  SELECT RAISE(ABORT, 'audit_events is append-only');
END;

CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit_events BEGIN
  SELECT RAISE(ABORT, 'audit_events is append-only');
END;

CREATE TRIGGER audit_no_update
BEFORE UPDATE OF seq, rowid, oid, _rowid_, at, kind, action, actor, via, session, account, ref, risk, approval, outcome, duration_ms, hash
ON audit_events BEGIN
  SELECT RAISE(ABORT, 'audit_events is append-only');
END;

CREATE TRIGGER audit_only_erase BEFORE UPDATE OF detail ON audit_events
WHEN NEW.detail NOT GLOB '{"erased":"*"}' OR NOT EXISTS (
  -- A detail may only be erased, and only while the last event announces that.
  SELECT 1 FROM audit_events e, json_each(e.detail, '$.seqs') listed
  WHERE e.seq = (SELECT max(seq) FROM audit_events) AND e.kind = 'erased' AND listed.value = OLD.seq
) BEGIN
  SELECT RAISE(ABORT, 'audit_events is append-only');
END;

CREATE TABLE audit_terms (
  -- Internal. Which values occur in each finished block of 64 events. It lets a
  -- filter skip blocks, at a fraction of the cost of an index for each column.
  term  TEXT NOT NULL,                  -- column=value
  block INTEGER NOT NULL,               -- the block's last seq
  PRIMARY KEY (term, block)
) WITHOUT ROWID;

CREATE TABLE audit_hours (
  -- Internal. The same for times, which need not rise with seq: clocks get set back.
  hour      TEXT PRIMARY KEY,
  first_seq INTEGER NOT NULL,
  last_seq  INTEGER NOT NULL
) WITHOUT ROWID;

-- For the views: the newest changes among many calls, and one kind of change to one handoff.
CREATE INDEX audit_changes_by_seq      ON audit_events (seq) WHERE kind <> 'call';
CREATE INDEX audit_changes_by_ref_kind ON audit_events (ref, kind) WHERE kind <> 'call';

CREATE VIEW handoff_timeline AS SELECT
  -- Public. One row for each change to a handoff; calls are in tool_calls.
  e.seq,
  e.ref,
  h.handoff_id,                         -- the service's id, also on events from before it was known
  h.account,                            -- as it is now, after any merge
  e.kind,
  CASE WHEN e.detail NOT GLOB '{"erased":"*' THEN json_extract(e.detail, '$.service_at')
    WHEN e.kind IN ('need_filed', 'need_linked', 'need_tracked') THEN h.detected_at
    WHEN e.kind = 'routed' THEN h.routed_at
    WHEN e.kind = 'accepted' THEN h.accepted_at
    WHEN e.kind = 'delivered' THEN h.delivered_at
    WHEN e.kind = 'concluded' THEN h.verdict_at
  END AS service_at,                    -- the service's clock: when it said that the stage was reached
  e.at AS seen_at,                      -- our clock
  e.actor,
  e.via,
  e.detail GLOB '{"erased":"*' AS erased,
  e.detail
FROM audit_events e JOIN handoffs h ON h.ref = e.ref
WHERE e.kind <> 'call';

CREATE VIEW tool_calls AS SELECT
  -- Public. One row for each call, whether it succeeded, failed or was refused.
  e.seq,
  e.at,                                 -- our clock: when it ended
  e.action,
  e.actor,                              -- the client's or user's self-declared name
  e.via,
  e.session,
  coalesce(a.merged_into, e.account) AS account, -- as it is now, after any merge
  e.ref,
  h.handoff_id,                         -- the service's id
  e.risk,
  e.approval,
  e.outcome,                            -- ok or the error code
  e.duration_ms,
  json_extract(e.detail, '$.args') AS args, -- masked; NULL once erased
  CASE WHEN instr(e.detail, '"masked":') THEN json_extract(e.detail, '$.masked')
  END AS masked,                        -- a JSON array of the arguments that held a secret, or NULL
  e.detail GLOB '{"erased":"*' AS erased
FROM audit_events e LEFT JOIN handoffs h ON h.ref = e.ref LEFT JOIN accounts a ON a.id = e.account
WHERE +e.kind = 'call';

CREATE VIEW filings AS SELECT
  -- Public. One row for each attempt to send a need. After not_sent or rejected, a ref can have another.
  s.seq,
  s.ref,
  CASE WHEN o.kind IN ('need_filed', 'need_linked') THEN h.handoff_id
  END AS handoff_id,                    -- the service's id, if this attempt got one
  h.account,                            -- as it is now, after any merge
  h.project,                            -- that of the ref's last attempt
  coalesce(asked.actor, s.actor) AS requested_by, -- the agent or user who asked for it
  s.risk,
  s.approval,                           -- NULL if nobody was asked
  granted.actor AS approved_by,
  granted.via AS approved_via,          -- mcp (the host's dialog), cli or web
  coalesce(substr(o.kind, 6), 'sending') AS outcome, -- the last word: sending, not_sent, rejected, unconfirmed, filed or linked
  json_extract(o.detail, '$.message') AS error,
  -- Our clock:
  granted.at AS approved_at,
  s.at AS sent_at,
  o.at AS outcome_at,
  -- The service's clock:
  CASE WHEN o.kind IN ('need_filed', 'need_linked') THEN h.detected_at END AS detected_at,
  h.need_digest,                        -- equal for the same need; survives erasure
  s.detail GLOB '{"erased":"*' AS erased,
  json_extract(s.detail, '$.body.gap_summary') AS gap_summary,
  json_extract(s.detail, '$.body') AS body -- the request's exact JSON; NULL once erased
FROM audit_events s JOIN handoffs h ON h.ref = s.ref
LEFT JOIN approvals a ON a.id = s.approval -- only to find the events, which the hash chain covers
LEFT JOIN audit_events asked ON asked.ref = a.ref AND asked.kind <> 'call' AND +asked.kind = 'approval_requested'
  AND json_extract(asked.detail, '$.approval_id') = s.approval
LEFT JOIN audit_events granted ON granted.ref = a.ref AND granted.kind <> 'call' AND +granted.kind = 'approval_granted'
  AND json_extract(granted.detail, '$.approval_id') = s.approval
LEFT JOIN audit_events o ON o.seq = (
  SELECT max(seq) FROM audit_events WHERE ref = s.ref AND kind <> 'call' AND seq > s.seq
  AND +kind IN ('need_not_sent', 'need_rejected', 'need_unconfirmed', 'need_filed', 'need_linked')
  AND seq < coalesce((SELECT min(seq) FROM audit_events
    WHERE ref = s.ref AND kind <> 'call' AND +kind = 'need_sending' AND seq > s.seq), 1 << 62))
WHERE s.kind = 'need_sending' AND s.kind <> 'call';

CREATE VIEW stage_durations AS SELECT
  -- Public. One row for each stage that a handoff has reached or passed, short of concluded.
  id,                                   -- handoffs.id: the newest is the highest
  ref,
  handoff_id,
  account,
  project,
  step,                                 -- 1 to 4
  stage,                                -- where the time was spent: pending, routed, accepted or delivered
  CASE WHEN stage = state THEN 'unfinished' WHEN started_at <= ended_at THEN 'finished' ELSE 'untimed'
  END AS progress,                      -- untimed: passed, but a time is missing or they are out of order
  -- The service's clock:
  started_at,
  ended_at,
  CASE WHEN started_at <= ended_at THEN round((julianday(ended_at) - julianday(started_at)) * 86400, 3)
  END AS seconds,                       -- NULL unless finished
  -- Our clock:
  checked_at                            -- the row is as of then
FROM (
  SELECT h.*, s.column1 AS step, s.column2 AS stage,
    CASE s.column1 WHEN 1 THEN detected_at WHEN 2 THEN routed_at WHEN 3 THEN accepted_at ELSE delivered_at END AS started_at,
    CASE s.column1 WHEN 1 THEN routed_at WHEN 2 THEN accepted_at WHEN 3 THEN delivered_at ELSE verdict_at END AS ended_at
  FROM handoffs h CROSS JOIN (VALUES (1, 'pending'), (2, 'routed'), (3, 'accepted'), (4, 'delivered')) s
  WHERE s.column1 <= CASE state WHEN 'pending' THEN 1 WHEN 'routed' THEN 2 WHEN 'accepted' THEN 3
    WHEN 'delivered' THEN 4 WHEN 'concluded' THEN 4 END
  -- A handoff that was also tracked by id, under another ref, counts once.
  AND (origin <> 'tracked' OR NOT EXISTS (
    SELECT 1 FROM handoffs WHERE handoff_id = h.handoff_id AND (origin <> 'tracked' OR id < h.id)))
);

-- +goose StatementEnd
