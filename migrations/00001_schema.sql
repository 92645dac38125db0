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
  denied                 INTEGER NOT NULL,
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
CREATE INDEX handoffs_by_specialist ON handoffs (specialist_id, account) WHERE specialist_id IS NOT NULL;
CREATE INDEX handoffs_by_account    ON handoffs (account) WHERE archived_at IS NULL;
CREATE INDEX handoffs_by_state      ON handoffs (state, id, account) WHERE archived_at IS NULL;
CREATE INDEX handoffs_by_project    ON handoffs (project_name, id, account) WHERE archived_at IS NULL;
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

-- +goose StatementEnd
