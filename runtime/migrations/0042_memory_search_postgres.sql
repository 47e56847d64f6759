-- With `fastupdate`, every search would read through megabytes of pending entries.
CREATE INDEX memory_versions_search ON memory_versions
    USING gin (array_to_tsvector(string_to_array(terms, ' '))) WITH (fastupdate = off);
