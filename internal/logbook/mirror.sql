-- The first run of `handoffd audit mirror` applies this file. Applying it again brings a mirror up to date.

CREATE TABLE IF NOT EXISTS handoffd_logs (
  id          text PRIMARY KEY,
  machine     text NOT NULL,
  mirrored_at timestamptz NOT NULL
);

-- Every column is as it was hashed. jsonb would rewrite a detail, or refuse it.
CREATE TABLE IF NOT EXISTS handoffd_events (
  log_id      text NOT NULL,
  seq         bigint NOT NULL,
  at          text NOT NULL,
  kind        text NOT NULL,
  action      text,
  actor       text,
  via         text,
  session     text,
  account     text,
  ref         text,
  risk        text,
  approval    text,
  outcome     text,
  duration_ms bigint,
  detail      text NOT NULL,
  hash        text NOT NULL,
  PRIMARY KEY (log_id, seq)
);

-- A restored log shares its first events, and so their hashes, with the log it once was.
CREATE INDEX IF NOT EXISTS handoffd_events_by_hash ON handoffd_events USING hash (hash);
DROP INDEX IF EXISTS handoffd_events_with_id;
CREATE INDEX handoffd_events_with_id ON handoffd_events (log_id, ref, seq)
  WHERE kind IN ('need_filed', 'need_linked', 'need_tracked', 'need_unconfirmed', 'erased');

CREATE OR REPLACE VIEW handoffd_fleet AS
SELECT l.machine, e.log_id, e.seq, e.at::timestamptz AS at, e.kind, e.action, e.actor, e.via, e.session, e.account, e.ref,
  (SELECT id FROM handoffd_events n, substring(n.detail FROM '"handoff_id":"([^"]+)"') id
   WHERE n.log_id = e.log_id AND n.ref = e.ref AND n.kind IN ('need_filed', 'need_linked', 'need_tracked', 'need_unconfirmed', 'erased')
     AND (id IS NOT NULL OR n.kind = 'need_unconfirmed') -- which follows a link that was undone
   ORDER BY n.seq DESC LIMIT 1) AS handoff_id,
  e.risk, e.approval, e.outcome, e.duration_ms,
  -- Without NUL and lone surrogates, on which the JSON operators fail.
  regexp_replace(replace(e.detail, '\\', '\u005c'), '(\\ud[89ab]..\\ud[c-f]..)|\\u(?:0000|d[89a-f]..)', '\1', 'gi')::json AS detail
FROM handoffd_events e JOIN handoffd_logs l ON l.id = e.log_id
WHERE NOT EXISTS (SELECT FROM handoffd_events twin WHERE twin.hash = e.hash AND twin.log_id < e.log_id);
