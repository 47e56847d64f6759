-- A session's read-only link. Knowing `id` is all that it takes to open it.
CREATE TABLE shares (
    session_id TEXT NOT NULL PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    id TEXT NOT NULL UNIQUE,
    principal TEXT NOT NULL
);
