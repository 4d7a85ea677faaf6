CREATE TABLE IF NOT EXISTS kumiki_audit_schema (
    version integer PRIMARY KEY
);

CREATE TABLE IF NOT EXISTS kumiki_audit_entries (
    log text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    -- The line of format 1, without its LF.
    line bytea NOT NULL,
    -- Random for each transaction, so that a writer that lost its connection knows its own rows.
    commit_id bigint NOT NULL,
    PRIMARY KEY (log, seq)
);

CREATE TABLE IF NOT EXISTS kumiki_audit_checkpoints (
    log text COLLATE "C" NOT NULL,
    size bigint NOT NULL,
    note bytea NOT NULL,
    PRIMARY KEY (log, size)
);

-- A cache. Its rows may be deleted at any time.
CREATE TABLE IF NOT EXISTS kumiki_audit_tree (
    log text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (log, position)
);

INSERT INTO kumiki_audit_schema SELECT 1 WHERE NOT EXISTS (SELECT FROM kumiki_audit_schema);
