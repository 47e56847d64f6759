-- Times are milliseconds since 1970. Ids sort by age.

-- One row per live node. `commits` rises with each of its commits, which renews its lease.
CREATE TABLE nodes (
    fence BIGINT PRIMARY KEY,
    commits BIGINT NOT NULL
);

-- Totals that would otherwise need a scan, and the last fencing number given out.
CREATE TABLE counters (
    name TEXT PRIMARY KEY,
    total BIGINT NOT NULL
);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    harness TEXT NOT NULL,
    title TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    last_task TEXT NOT NULL,
    -- As for tasks.
    hidden BIGINT NOT NULL DEFAULT 0,
    origin TEXT,
    -- The last task that worked in the session's folders.
    holder TEXT,
    state TEXT
);
CREATE INDEX sessions_by_age ON sessions (principal, last_task) WHERE hidden = 0;
CREATE INDEX sessions_by_harness ON sessions (principal, harness, last_task);

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    session_id TEXT NOT NULL,
    turn BIGINT NOT NULL,
    harness TEXT NOT NULL,
    -- 0 pending, 1 running; the rest are final.
    status BIGINT NOT NULL,
    -- A sum of flags: 1 imported, 2 not to be stored, 4 deleted, 8 retired, 16 erased.
    hidden BIGINT NOT NULL,
    -- Whether it is part of a total in `counters`.
    counted BIGINT NOT NULL DEFAULT 0,
    -- The lease of the node that runs it; 0 while it waits for one.
    fence BIGINT NOT NULL,
    cancel BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    updated_at BIGINT NOT NULL,
    entries BIGINT NOT NULL,
    progress TEXT,
    request TEXT NOT NULL,
    ending TEXT,
    -- A large input is in `inputs` instead, so that updates do not copy it.
    input TEXT,
    -- The log's last segment, so that a short task needs no other row. Null once erased.
    tail BYTEA
);
CREATE INDEX tasks_by_session ON tasks (session_id, turn);
CREATE INDEX tasks_by_status ON tasks (principal, status, id) WHERE hidden = 0;
CREATE INDEX tasks_by_owner ON tasks (fence, id) WHERE status < 2;

CREATE TABLE inputs (
    task_id TEXT PRIMARY KEY,
    input TEXT NOT NULL
);

-- A run of a log's entries, all from one commit.
CREATE TABLE segments (
    task_id TEXT NOT NULL,
    end_seq BIGINT NOT NULL,
    end_chunks BIGINT NOT NULL,
    -- How many of its entries are neither text nor chunks.
    notes BIGINT NOT NULL,
    size BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (task_id, end_seq)
);
CREATE INDEX segments_by_chunk ON segments (task_id, end_chunks, end_seq);

CREATE TABLE idempotency (
    principal TEXT NOT NULL,
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    task_id TEXT NOT NULL,
    PRIMARY KEY (principal, name)
);
CREATE INDEX idempotency_by_task ON idempotency (task_id);

CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

-- Each version of each path in a session's folders, current from `since_turn` to before `until_turn`.
CREATE TABLE files (
    session_id TEXT NOT NULL,
    path BYTEA NOT NULL,
    since_turn BIGINT NOT NULL,
    until_turn BIGINT NOT NULL,
    -- 0 file, 1 executable file, 2 folder, 3 symbolic link.
    kind BIGINT NOT NULL,
    -- The SHA-256 of a file, or the target of a link.
    content BYTEA NOT NULL,
    size BIGINT NOT NULL,
    -- The blob that holds the bytes, and where they start in it.
    pack TEXT,
    start BIGINT NOT NULL,
    stamp BIGINT NOT NULL,
    artifact TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (session_id, path, since_turn)
);
CREATE INDEX files_by_artifact ON files (session_id, artifact) WHERE artifact IS NOT NULL;

-- Deletions that are promised and not yet carried out.
CREATE TABLE purges (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    -- What `id` names: 0 a task, whose content goes, 1 a session, 2 a blob.
    kind BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX purges_by_time ON purges (due_at);
