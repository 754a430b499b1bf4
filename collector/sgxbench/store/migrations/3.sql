CREATE TABLE names (
    series_id INTEGER NOT NULL REFERENCES series,
    name TEXT NOT NULL,
    direction TEXT NOT NULL,
    run TEXT NOT NULL,
    drift INTEGER NOT NULL,
    window_start TEXT NOT NULL,
    window_end TEXT NOT NULL,
    time TEXT NOT NULL,
    PRIMARY KEY (series_id, name, direction, run, drift, window_start, window_end, time)
) WITHOUT ROWID;

-- Its host's version at a run's last write. A run with no row is older than any analysis.
CREATE TABLE run_versions (
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    version INTEGER NOT NULL
);

CREATE TABLE stamps (
    host TEXT NOT NULL,
    source TEXT NOT NULL,
    runs TEXT NOT NULL DEFAULT (hex(randomblob(8))),
    records TEXT NOT NULL DEFAULT (hex(randomblob(8))),
    PRIMARY KEY (host, source)
) WITHOUT ROWID;

INSERT INTO stamps (host, source) SELECT host, source FROM versions;

-- Derived from the runs: any row may be deleted, and is then worked out again.
CREATE TABLE analyses (
    host TEXT NOT NULL,
    source TEXT NOT NULL,
    part TEXT NOT NULL,
    basis TEXT NOT NULL,
    version INTEGER NOT NULL,
    runs TEXT NOT NULL,
    document BLOB NOT NULL,
    UNIQUE (host, source, part)
);

CREATE INDEX runs_by_host ON runs (host, source, time);
