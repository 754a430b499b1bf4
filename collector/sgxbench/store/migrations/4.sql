CREATE TABLE curation (
    time TEXT NOT NULL,
    action TEXT NOT NULL,
    host TEXT NOT NULL,
    subject TEXT NOT NULL,
    at TEXT,
    note TEXT NOT NULL,
    PRIMARY KEY (time, action, host, subject)
) WITHOUT ROWID;

-- The name under which a run was measured, where a rename has given it another.
CREATE TABLE recorded_hosts (
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    host TEXT NOT NULL
);

-- This table and the next are derived from the curation, and rewritten with it.
CREATE TABLE former_hosts (
    name TEXT PRIMARY KEY,
    host TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE excluded_runs (
    run_id INTEGER PRIMARY KEY REFERENCES runs
);

-- The version at which a history last lost or regained runs. No older analysis can be continued.
CREATE TABLE cuts (
    host TEXT NOT NULL,
    source TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (host, source)
) WITHOUT ROWID;

-- What each target has been told, or is being told. A target is a service's name, and never its URL.
CREATE TABLE messages (
    key TEXT NOT NULL,
    target TEXT NOT NULL,
    sent TEXT,
    held_until TEXT,
    PRIMARY KEY (key, target)
) WITHOUT ROWID;

-- What `releases --update` has read: a row for each CPU that a release changed.
CREATE TABLE releases (
    name TEXT NOT NULL,
    signature TEXT NOT NULL,
    platforms INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    cpu TEXT NOT NULL,
    advisories TEXT NOT NULL,
    PRIMARY KEY (name, signature, platforms)
) WITHOUT ROWID;
