-- +goose Up
CREATE TABLE sandboxes (
  tenant   TEXT NOT NULL,
  id       TEXT NOT NULL, -- its maker may choose it
  folder   TEXT NOT NULL, -- of its journal and recordings, on its node
  node     TEXT NOT NULL,
  template TEXT NOT NULL,
  url      TEXT NOT NULL,
  idle     BIGINT NOT NULL, -- seconds
  created  BIGINT NOT NULL,
  expires  BIGINT NOT NULL,
  ended    BIGINT NOT NULL,
  reason   TEXT NOT NULL,
  PRIMARY KEY (tenant, id)
);
CREATE INDEX sandboxes_by_age ON sandboxes (tenant, created);
