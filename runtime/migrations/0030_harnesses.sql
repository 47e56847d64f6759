-- Harnesses that were made through the API. Configured ones are not stored.
CREATE TABLE harnesses (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    base TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    idempotency_key TEXT,
    fingerprint TEXT,
    -- Set while the harness is retired.
    restorable_until BIGINT,
    settings TEXT NOT NULL
);
CREATE INDEX harnesses_by_owner ON harnesses (principal, id);
CREATE UNIQUE INDEX harnesses_by_key ON harnesses (principal, idempotency_key);
CREATE INDEX harnesses_to_purge ON harnesses (restorable_until);

-- The files of each skill and plugin, under their digest.
CREATE TABLE harness_bundles (
    digest TEXT NOT NULL,
    harness_id TEXT NOT NULL REFERENCES harnesses (id) ON DELETE CASCADE,
    -- Set once an update drops the bundle, which a waiting task may still need.
    dropped_at BIGINT,
    files TEXT NOT NULL,
    PRIMARY KEY (harness_id, digest)
);
CREATE INDEX harness_bundles_by_digest ON harness_bundles (digest);
CREATE INDEX harness_bundles_to_purge ON harness_bundles (dropped_at);
