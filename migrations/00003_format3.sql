-- +goose Up
-- +goose StatementBegin

-- Format 3. Comments that describe a table, column or index sit inside its statement, where .schema shows them.

-- Fail while an older process may be making a POST, since it could not store the id. The store tries again.
CREATE TABLE being_sent (ref TEXT CHECK (ref IS NULL));
INSERT INTO being_sent SELECT ref FROM handoffs
  WHERE state = 'sending' AND strftime('%Y-%m-%dT%H:%M:%fZ') BETWEEN sent_at AND alarm_at;
DROP TABLE being_sent;

-- Handoffs

DROP TRIGGER handoffs_tally_insert;
DROP TRIGGER handoffs_tally_update;
DROP INDEX handoffs_by_attention;
DROP INDEX handoffs_by_project_attention;
DROP INDEX handoffs_by_project;
DROP INDEX handoffs_by_account;
DROP INDEX handoffs_by_deadline;
DROP INDEX handoffs_archived;
ALTER TABLE accounts DROP COLUMN attention;
ALTER TABLE handoffs DROP COLUMN attention;
ALTER TABLE handoffs DROP COLUMN project_name;
ALTER TABLE handoffs DROP COLUMN masked_digest;
ALTER TABLE handoffs ADD COLUMN checkout
  /* internal: the worktree that filed it */ TEXT;
ALTER TABLE handoffs ADD COLUMN erased_criteria
  /* internal: how many criteria it had before it was erased */ INTEGER NOT NULL DEFAULT 0;

ALTER TABLE handoffs ADD COLUMN deliverable
  /* where the delivered work is, or what it says; never sent */ TEXT;
ALTER TABLE handoffs ADD COLUMN deliverable_at
  /* when that was recorded */ TEXT;
ALTER TABLE handoffs ADD COLUMN message_purpose
  /* of the last message that a person sent; message_sent events have the texts */ TEXT;
ALTER TABLE handoffs ADD COLUMN message_sent_at
  /* when that was recorded */ TEXT;
ALTER TABLE handoffs ADD COLUMN message_gist
  /* internal: a digest of what there was to say then */ TEXT;
ALTER TABLE handoffs ADD COLUMN settled_at
  /* when a person recorded how it ended; it is then not open, whatever its state */ TEXT;
ALTER TABLE handoffs ADD COLUMN charged
  /* what it cost, once it is settled */ REAL;
ALTER TABLE handoffs ADD COLUMN charged_currency
  /* an ISO 4217 code */ TEXT;

-- What was quiet stays so, but for a conclusion with a failed check, which waits for a person until it is settled.
UPDATE handoffs SET no_longer_needed_at = NULL WHERE state = 'concluded' AND NOT unread;
UPDATE handoffs SET delivery_seen_at = NULL WHERE delivery_seen_at >= concluded_at;

ALTER TABLE handoffs ADD COLUMN check_failed
  /* internal: one of its rows in checks has not passed */ INTEGER NOT NULL DEFAULT 0;
UPDATE handoffs SET check_failed = 1 WHERE ref IN (SELECT ref FROM checks WHERE NOT passed);
CREATE TRIGGER checks_insert AFTER INSERT ON checks BEGIN
  UPDATE handoffs SET check_failed = (SELECT NOT min(passed) FROM checks WHERE ref = NEW.ref) WHERE ref = NEW.ref;
END;

CREATE INDEX handoffs_by_project ON handoffs (project, account, archived_at, state, alarm_at);
CREATE INDEX handoffs_live ON handoffs (account) WHERE archived_at IS NULL AND (unread OR settled_at IS NULL
  AND (state <> 'concluded' OR no_longer_needed_at NOTNULL OR check_failed
  OR deliverable_at >= concluded_at OR delivery_seen_at >= concluded_at));

CREATE TRIGGER handoffs_unread_insert AFTER INSERT ON handoffs WHEN NEW.unread AND NEW.archived_at IS NULL BEGIN
  UPDATE accounts SET unread = unread + 1 WHERE id = NEW.account;
END;
CREATE TRIGGER handoffs_unread_update AFTER UPDATE OF account, unread, archived_at ON handoffs BEGIN
  UPDATE accounts SET unread = unread - (OLD.unread AND OLD.archived_at IS NULL) WHERE id = OLD.account;
  UPDATE accounts SET unread = unread + (NEW.unread AND NEW.archived_at IS NULL) WHERE id = NEW.account;
END;

-- Approvals

ALTER TABLE approvals ADD COLUMN unheard
  /* internal: whoever asked has yet to take in how it ended */ INTEGER NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN uncompared
  /* internal: later filings may not have been shown its need */ INTEGER NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN may_repeat
  /* internal: a JSON array of the refs in other accounts that its need may repeat */ TEXT;
CREATE INDEX approvals_unheard ON approvals (account) WHERE unheard;

UPDATE approvals SET unheard = 1, uncompared = 1
  WHERE state IN ('pending', 'granted') AND expires_at > strftime('%Y-%m-%dT%H:%M:%fZ');

-- Acknowledging gave up a need that was not filed, unless its approval was to be tried again.
UPDATE handoffs SET no_longer_needed_at = strftime('%Y-%m-%dT%H:%M:%fZ')
  WHERE dismissed AND state IN ('not_sent', 'rejected') AND deadline >= strftime('%Y-%m-%dT%H:%M:%fZ')
  AND NOT EXISTS (SELECT 1 FROM approvals WHERE ref = handoffs.ref AND unheard);
ALTER TABLE handoffs DROP COLUMN dismissed;

-- An approval to file, or its denial, is bound to the need as it is sent, whatever was masked out of it.
UPDATE approvals SET args_digest = digest(action || char(10) || h.need_digest) FROM handoffs h
  WHERE h.ref = approvals.ref AND action = 'find_specialist' AND h.need_digest NOTNULL;

-- News

-- Earlier news stays unread, but wakes no conversation.
DELETE FROM cursors WHERE name GLOB 'tell *';
INSERT INTO shown SELECT ref, 'told', (SELECT max(seq) FROM audit_events) FROM handoffs WHERE unread;

-- The log

DROP INDEX audit_by_account;

-- Notes

ALTER TABLE notes ADD COLUMN last_from
  /* the byte at which the last addition starts */ INTEGER NOT NULL DEFAULT 0;

-- +goose StatementEnd
