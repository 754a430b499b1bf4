CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    time TEXT,
    source TEXT NOT NULL,
    environment TEXT NOT NULL,
    status TEXT NOT NULL,
    profile TEXT,
    tag TEXT,
    warnings TEXT NOT NULL,
    details TEXT NOT NULL
);

CREATE TABLE cases (
    id INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL,
    benchmark TEXT NOT NULL,
    params TEXT NOT NULL,
    setting TEXT NOT NULL,
    UNIQUE (experiment, benchmark, params, setting)
);

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    source TEXT NOT NULL,
    case_id INTEGER NOT NULL REFERENCES cases,
    metric TEXT NOT NULL,
    unit TEXT NOT NULL,
    better TEXT NOT NULL,
    UNIQUE (host, source, case_id, metric)
);

CREATE TABLE samples (
    run_id INTEGER NOT NULL REFERENCES runs,
    series_id INTEGER NOT NULL REFERENCES series,
    repetition INTEGER NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run_id, series_id, repetition)
) WITHOUT ROWID;

-- Derived from the samples, and rewritten with them, so that a history reads one row a run.
CREATE TABLE summaries (
    series_id INTEGER NOT NULL REFERENCES series,
    run_id INTEGER NOT NULL REFERENCES runs,
    count INTEGER NOT NULL,
    median REAL NOT NULL,
    least REAL NOT NULL,
    most REAL NOT NULL,
    PRIMARY KEY (series_id, run_id)
) WITHOUT ROWID;

CREATE INDEX summaries_by_run ON summaries (run_id, series_id, count, median);

-- It counts the writes, so that a reader knows when what it has derived is out of date.
CREATE TABLE versions (
    host TEXT NOT NULL,
    source TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (host, source)
) WITHOUT ROWID;

CREATE TABLE triage (
    id INTEGER PRIMARY KEY,
    series_id INTEGER NOT NULL REFERENCES series,
    direction TEXT NOT NULL,
    state TEXT,
    note TEXT NOT NULL,
    window_start TEXT NOT NULL,
    window_end TEXT NOT NULL,
    time TEXT NOT NULL,
    UNIQUE (series_id, window_start, time)
);

CREATE TABLE gaps (
    run_id INTEGER NOT NULL REFERENCES runs,
    case_id INTEGER NOT NULL REFERENCES cases,
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (run_id, case_id)
) WITHOUT ROWID;

-- An answer is text, since an unsigned 64-bit count does not fit SQLite's integers.
CREATE TABLE evidence (
    run_id INTEGER NOT NULL REFERENCES runs,
    case_id INTEGER NOT NULL REFERENCES cases,
    answer TEXT,
    proofs TEXT NOT NULL,
    PRIMARY KEY (run_id, case_id)
) WITHOUT ROWID;
