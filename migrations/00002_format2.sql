-- +goose Up
-- +goose StatementBegin

-- Format 2: what changed since the first release.

-- +goose StatementEnd
