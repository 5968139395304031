-- +goose Up

-- One row.
CREATE TABLE owner (epoch INTEGER NOT NULL) STRICT;
INSERT INTO owner VALUES (0);

-- One row, as of the last checkpoint.
CREATE TABLE totals (
    last_id      INTEGER NOT NULL,
    stored_bytes INTEGER NOT NULL
) STRICT;
INSERT INTO totals VALUES (0, 0);

CREATE TABLE queues (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL UNIQUE CHECK (name <> '' AND name NOT GLOB 'amqgres.temp.*'),
    created_at TEXT NOT NULL DEFAULT current_timestamp,
    deleting   INTEGER NOT NULL DEFAULT false
) STRICT;

-- A running broker would go on accepting messages for a queue that had been deleted behind its back.
-- +goose StatementBegin
CREATE TRIGGER guard_delete BEFORE DELETE ON queues WHEN NOT old.deleting BEGIN
    SELECT raise(ABORT, 'queues cannot be deleted with SQL; use "amqgres queues delete"');
END;
CREATE TRIGGER guard_rename BEFORE UPDATE ON queues WHEN old.name <> new.name OR old.id <> new.id BEGIN
    SELECT raise(ABORT, 'queues cannot be renamed');
END;
-- OR REPLACE would delete the old row without firing guard_delete.
CREATE TRIGGER guard_replace BEFORE INSERT ON queues WHEN new.name IN (SELECT name FROM queues) BEGIN
    SELECT raise(IGNORE);
END;
-- +goose StatementEnd

CREATE TABLE private_queues (
    id        INTEGER PRIMARY KEY,
    kind      INTEGER NOT NULL,
    name      TEXT NOT NULL,
    topic     TEXT NOT NULL,
    client_id TEXT NOT NULL,
    shared    INTEGER NOT NULL,
    selector  TEXT NOT NULL,
    no_local  INTEGER NOT NULL,
    owner     TEXT NOT NULL
) STRICT;

CREATE TABLE lanes (
    queue_id INTEGER,
    number   INTEGER,
    head     INTEGER NOT NULL,
    tail     INTEGER NOT NULL,
    messages INTEGER NOT NULL,
    bytes    INTEGER NOT NULL,
    oldest   INTEGER NOT NULL,
    PRIMARY KEY (queue_id, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE gateways (
    incarnation TEXT PRIMARY KEY,
    record      BLOB NOT NULL
) STRICT;

CREATE TABLE journal (
    sequence INTEGER PRIMARY KEY,
    epoch    INTEGER NOT NULL,
    entry    BLOB NOT NULL
) STRICT;

CREATE TABLE segments (
    id        INTEGER PRIMARY KEY,
    queue_id  INTEGER NOT NULL,
    stored_at INTEGER NOT NULL,
    wake_at   INTEGER NOT NULL,
    state     BLOB,
    data      BLOB NOT NULL
) STRICT;
CREATE INDEX segments_by_queue ON segments (queue_id);
CREATE INDEX segments_waking ON segments (wake_at) WHERE wake_at > 0;

CREATE TABLE bodies (
    id    INTEGER PRIMARY KEY,
    refs  INTEGER NOT NULL,
    bytes INTEGER NOT NULL
) STRICT;

CREATE TABLE body_parts (
    body_id INTEGER NOT NULL,
    start   INTEGER NOT NULL,
    data    BLOB NOT NULL,
    PRIMARY KEY (body_id, start)
) STRICT;

CREATE TABLE deduplication (
    high    INTEGER,
    low     INTEGER,
    expires INTEGER NOT NULL,
    PRIMARY KEY (high, low)
) STRICT, WITHOUT ROWID;
CREATE INDEX deduplication_expiry ON deduplication (expires);
