-- Times are milliseconds since 1970, and 0 is "not yet". What is "sealed" is encrypted with Bridle's key.

-- +goose Up
CREATE TABLE runs (
  id              TEXT PRIMARY KEY,
  tenant          TEXT NOT NULL,
  status          TEXT NOT NULL,
  kind            TEXT NOT NULL,
  task            TEXT NOT NULL,
  url             TEXT NOT NULL,
  site            TEXT NOT NULL,
  words           TEXT NOT NULL, -- what a search looks in
  priority        INTEGER NOT NULL,
  schedule        TEXT NOT NULL,
  submitted_by    TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  digest          TEXT NOT NULL, -- of the submission
  created         BIGINT NOT NULL,
  started         BIGINT NOT NULL DEFAULT 0,
  finished        BIGINT NOT NULL DEFAULT 0,
  -- The lease is these two. Each claim raises attempts, which shuts the holder before it out.
  node            TEXT NOT NULL DEFAULT '',
  attempts        INTEGER NOT NULL DEFAULT 0,
  claimed         BIGINT NOT NULL DEFAULT 0,
  ticket          INTEGER NOT NULL DEFAULT 0,
  retries         INTEGER NOT NULL DEFAULT 0,
  parked          BOOLEAN NOT NULL DEFAULT FALSE,
  cancelled       BOOLEAN NOT NULL DEFAULT FALSE,
  origin          TEXT NOT NULL DEFAULT '',
  resume          TEXT NOT NULL DEFAULT '',
  resumed_seq     BIGINT NOT NULL DEFAULT 0,
  lost            INTEGER NOT NULL DEFAULT 0,
  folder          TEXT NOT NULL DEFAULT '',
  takeover        BOOLEAN NOT NULL DEFAULT FALSE,
  cost            DOUBLE PRECISION NOT NULL DEFAULT 0,
  brief           BYTEA
);
CREATE INDEX runs_by_tenant ON runs (tenant, id, words);
CREATE INDEX runs_by_status ON runs (tenant, status, id);
CREATE INDEX runs_by_kind ON runs (tenant, kind, id);
CREATE INDEX runs_by_schedule ON runs (tenant, schedule, id) WHERE schedule <> '';
CREATE INDEX runs_by_end ON runs (finished, tenant, status, started, cost, takeover);
CREATE INDEX runs_by_claim ON runs (claimed);
CREATE INDEX runs_held ON runs (node) WHERE node <> '' AND finished = 0;
CREATE INDEX runs_parked ON runs (tenant, site, priority DESC, id) WHERE parked;
CREATE UNIQUE INDEX runs_by_key ON runs (tenant, idempotency_key) WHERE idempotency_key <> '';
CREATE UNIQUE INDEX runs_never_overlap ON runs (schedule) WHERE schedule <> '' AND finished = 0;

-- What is large stays out of the table that lists are read from.
CREATE TABLE run_bodies (
  run        TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  submission BYTEA NOT NULL, -- sealed
  result     BYTEA,
  recipe     BYTEA -- sealed
);

CREATE TABLE events (
  run  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  seq  BIGINT NOT NULL,
  time BIGINT NOT NULL,
  kind TEXT NOT NULL,
  step INTEGER NOT NULL,
  data BYTEA,
  PRIMARY KEY (run, seq)
);

-- The files that another node needs to go on with a flow or a batch, in pieces.
CREATE TABLE checkpoints (
  run     TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  path    TEXT NOT NULL,
  start   BIGINT NOT NULL,
  content BYTEA, -- sealed
  PRIMARY KEY (run, path, start)
);

CREATE TABLE artefacts (
  run  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  path TEXT NOT NULL,
  size BIGINT NOT NULL,
  PRIMARY KEY (run, path)
);

CREATE TABLE approvals (
  id         TEXT PRIMARY KEY,
  tenant     TEXT NOT NULL,
  run        TEXT NOT NULL, -- or a sandbox
  task       TEXT NOT NULL,
  kind       TEXT NOT NULL,
  request    BYTEA,
  question   TEXT NOT NULL,
  state      TEXT NOT NULL,
  decided_by TEXT NOT NULL DEFAULT '',
  reason     TEXT NOT NULL DEFAULT '',
  created    BIGINT NOT NULL,
  expires    BIGINT NOT NULL,
  decided    BIGINT NOT NULL DEFAULT 0,
  answer     BYTEA, -- sealed
  screenshot BYTEA
);
CREATE INDEX approvals_by_tenant ON approvals (tenant, id);
CREATE INDEX approvals_by_state ON approvals (state, tenant, id);
CREATE INDEX approvals_by_run ON approvals (run);

-- A tenant's recipes, secrets, profiles and schedules.
CREATE TABLE items (
  tenant  TEXT NOT NULL,
  kind    TEXT NOT NULL,
  name    TEXT NOT NULL,
  updated BIGINT NOT NULL,
  value   BYTEA NOT NULL, -- sealed
  PRIMARY KEY (tenant, kind, name)
);

CREATE TABLE nodes (
  id      TEXT PRIMARY KEY,
  address TEXT NOT NULL,
  seen    BIGINT NOT NULL, -- by the database's clock
  report  BYTEA NOT NULL
);
