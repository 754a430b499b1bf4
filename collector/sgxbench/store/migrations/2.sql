CREATE TABLE attestations (
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    quote BLOB NOT NULL,
    collateral TEXT,
    time TEXT NOT NULL
);
