-- One row per task that still owes callbacks. What is sent is read from the task's log.
CREATE TABLE callbacks (
    task_id TEXT PRIMARY KEY,
    -- Digests of the principal, the endpoint's origin and its path.
    lane TEXT NOT NULL,
    -- Whether events and chunks are sent before the result.
    events BIGINT NOT NULL,
    chunks BIGINT NOT NULL,
    -- The first callback not known to have arrived, and how often it has failed.
    place BIGINT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT NOT NULL,
    -- The lease of the node that is sending; 0 while none is.
    fence BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX callbacks_by_lane ON callbacks (lane, fence, due_at);
CREATE INDEX callbacks_by_time ON callbacks (due_at);

-- The tasks for which a callback was given up.
CREATE TABLE callback_failures (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    failed_at BIGINT NOT NULL,
    reason TEXT NOT NULL
);

-- The signing secrets of principals that have none configured.
CREATE TABLE callback_secrets (
    principal TEXT PRIMARY KEY,
    secret TEXT NOT NULL
);
