CREATE VIRTUAL TABLE memory_versions_search USING fts5 (
    terms,
    content = 'memory_versions',
    content_rowid = 'stamp',
    tokenize = 'ascii',
    detail = none,
    columnsize = 0
);

-- The words of an erased record leave the index at once, not at its next merge.
INSERT INTO memory_versions_search (memory_versions_search, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER memory_versions_added AFTER INSERT ON memory_versions BEGIN
    INSERT INTO memory_versions_search (rowid, terms) VALUES (new.stamp, new.terms);
END;

CREATE TRIGGER memory_versions_removed AFTER DELETE ON memory_versions BEGIN
    INSERT INTO memory_versions_search (memory_versions_search, rowid, terms)
        VALUES ('delete', old.stamp, old.terms);
END;
