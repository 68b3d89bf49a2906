-- Only the SHA-256 of a token is kept.

-- +goose Up
CREATE TABLE tenants (
  name    TEXT PRIMARY KEY,
  created BIGINT NOT NULL,
  closed  BOOLEAN NOT NULL DEFAULT FALSE -- the row stays, so that nobody inherits its runs with its name
);
INSERT INTO tenants (name, created) VALUES ('default', 0);

CREATE TABLE api_keys (
  id        TEXT PRIMARY KEY,
  tenant    TEXT NOT NULL REFERENCES tenants,
  name      TEXT NOT NULL,
  role      TEXT NOT NULL,
  hash      TEXT NOT NULL UNIQUE,
  created   BIGINT NOT NULL,
  last_used BIGINT NOT NULL DEFAULT 0
);

-- Cookies, sign-in links and the tokens in URLs: each stands for a key, for one purpose and a while.
CREATE TABLE passes (
  hash    TEXT PRIMARY KEY,
  api_key TEXT NOT NULL REFERENCES api_keys ON DELETE CASCADE,
  purpose TEXT NOT NULL,
  expires BIGINT NOT NULL
);
CREATE INDEX passes_by_end ON passes (expires);

CREATE TABLE audit (
  id      BIGINT NOT NULL, -- its time, in microseconds
  tenant  TEXT NOT NULL,
  time    BIGINT NOT NULL,
  api_key TEXT NOT NULL,
  name    TEXT NOT NULL,
  method  TEXT NOT NULL,
  path    TEXT NOT NULL,
  status  INTEGER NOT NULL,
  address TEXT NOT NULL
);
CREATE INDEX audit_by_tenant ON audit (tenant, id);
CREATE INDEX audit_by_time ON audit (time);
