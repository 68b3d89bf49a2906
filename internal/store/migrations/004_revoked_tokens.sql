-- +goose Up
-- So that $BRIDLE_TOKEN cannot bring a revoked token back as the first admin's.
CREATE TABLE revoked_tokens (
  hash TEXT PRIMARY KEY
);
