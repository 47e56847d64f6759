-- Times in these tables are microseconds since 1970.

CREATE TABLE memories (
    id TEXT PRIMARY KEY,
    parent_id TEXT,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    restricted BIGINT NOT NULL,
    -- How many of its records are active.
    records BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX memories_by_parent ON memories (parent_id, id);

CREATE TABLE memory_grants (
    id TEXT PRIMARY KEY,
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    principal TEXT NOT NULL,
    -- 1 for the creator's grant, which cannot be revoked.
    implicit BIGINT NOT NULL,
    -- The sum of 1 read, 2 write, 4 create and 8 delete.
    privileges BIGINT NOT NULL,
    UNIQUE (memory_id, principal, implicit)
);
CREATE INDEX memory_grants_by_principal ON memory_grants (principal);

-- Every version of every record. Those of a deleted memory go in batches; see `memory_purges`.
CREATE TABLE memory_versions (
    -- When it was written, times 1024, plus a number that tells nodes apart.
    stamp BIGINT PRIMARY KEY,
    memory_id TEXT NOT NULL,
    record_id TEXT NOT NULL,
    version BIGINT NOT NULL,
    kind TEXT NOT NULL,
    -- When it was superseded or forgotten.
    closed_at BIGINT,
    forgotten BIGINT NOT NULL,
    valid_from BIGINT,
    valid_to BIGINT,
    body TEXT NOT NULL,
    -- What it is found by, with spaces between. Never updated.
    terms TEXT NOT NULL,
    UNIQUE (record_id, version)
);
CREATE INDEX memory_versions_by_age ON memory_versions (memory_id, stamp);
CREATE INDEX memory_versions_by_validity ON memory_versions (memory_id, valid_from)
    WHERE valid_from IS NOT NULL;

-- A `contradicts` reference as one of its ends holds it. It belongs to no one version.
CREATE TABLE memory_contradictions (
    record_id TEXT NOT NULL,
    other_id TEXT NOT NULL,
    since BIGINT NOT NULL,
    until BIGINT,
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    PRIMARY KEY (record_id, other_id, since)
);
CREATE INDEX memory_contradictions_by_other ON memory_contradictions (other_id);
CREATE INDEX memory_contradictions_by_memory ON memory_contradictions (memory_id);

-- What each write with an idempotency key did. It names versions and holds no content.
CREATE TABLE memory_receipts (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    member TEXT NOT NULL,
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    receipt TEXT NOT NULL,
    PRIMARY KEY (memory_id, member, name)
);

CREATE TABLE memory_queries (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (memory_id, name)
);

CREATE TABLE memory_snapshots (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    message TEXT NOT NULL,
    taken_at BIGINT NOT NULL,
    PRIMARY KEY (memory_id, id)
);

-- The member that a harness is when one principal runs it.
CREATE TABLE memory_agents (
    principal TEXT NOT NULL,
    harness TEXT NOT NULL,
    member TEXT NOT NULL UNIQUE,
    default_memory TEXT,
    observe BIGINT NOT NULL,
    PRIMARY KEY (principal, harness)
);

-- Deleted memories whose versions or files may still be there.
CREATE TABLE memory_purges (
    memory_id TEXT PRIMARY KEY
);
