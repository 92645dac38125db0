-- +goose Up
-- +goose StatementBegin

-- Format 2: what changed since the first release.

DROP INDEX handoffs_by_words;
ALTER TABLE handoffs DROP COLUMN words_digest;
-- Internal. An HMAC, under the agent's key, of what was masked out of the need. Erasing clears it.
ALTER TABLE handoffs ADD COLUMN masked_digest TEXT;

-- +goose StatementEnd
