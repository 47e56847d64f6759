CREATE TABLE environments (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    slug TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    active BIGINT,
    latest BIGINT NOT NULL DEFAULT 0,
    -- The lease of the node that is building the latest version, while it is.
    builder BIGINT,
    -- Totals over `environment_files`.
    folders BIGINT NOT NULL DEFAULT 0,
    files BIGINT NOT NULL DEFAULT 0,
    bytes BIGINT NOT NULL DEFAULT 0,
    settings TEXT NOT NULL
);
CREATE UNIQUE INDEX environments_by_slug ON environments (principal, slug);
CREATE INDEX environments_by_builder ON environments (builder);

-- The source. A row with no pack is a folder.
CREATE TABLE environment_files (
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    -- The blob that holds the bytes, and where they start in it.
    pack TEXT,
    start BIGINT NOT NULL,
    size BIGINT NOT NULL,
    executable BIGINT NOT NULL,
    modified_at BIGINT NOT NULL,
    PRIMARY KEY (environment_id, path)
);
CREATE INDEX environment_files_by_pack ON environment_files (pack);

CREATE TABLE environment_builds (
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    version BIGINT NOT NULL,
    status TEXT NOT NULL,
    stage TEXT NOT NULL DEFAULT '',
    error TEXT NOT NULL DEFAULT '',
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    -- The blob that holds the finished version as a tar.
    archive TEXT,
    files BIGINT NOT NULL DEFAULT 0,
    bytes BIGINT NOT NULL DEFAULT 0,
    package_count BIGINT NOT NULL DEFAULT 0,
    packages TEXT NOT NULL DEFAULT '[]',
    log TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (environment_id, version)
);
CREATE INDEX environment_builds_by_status ON environment_builds (status);

-- Every blob of every environment, noted before it is written so that none is ever lost track of.
CREATE TABLE environment_blobs (
    name TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL,
    -- From when to delete it unless a file refers to it. Null while it is known to be in use.
    doubted_at BIGINT
);
CREATE INDEX environment_blobs_by_owner ON environment_blobs (environment_id);
CREATE INDEX environment_blobs_by_doubt ON environment_blobs (doubted_at);
