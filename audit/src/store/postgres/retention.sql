-- The statement of where each pruned log starts.
CREATE TABLE IF NOT EXISTS kumiki_audit_starts (
    log text COLLATE "C" PRIMARY KEY,
    seq bigint NOT NULL,
    note bytea NOT NULL
);

-- The hashes of pruned entries, from first_seq up to end_seq. Its rows may be deleted.
CREATE TABLE IF NOT EXISTS kumiki_audit_pruned (
    log text COLLATE "C" NOT NULL,
    first_seq bigint NOT NULL,
    end_seq bigint NOT NULL,
    hashes bytea NOT NULL,
    PRIMARY KEY (log, end_seq, first_seq)
);

-- Whoever could read a log before it was pruned must be able to afterwards.
DO $$
DECLARE
    reader text;
BEGIN
    FOR reader IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE oid = 'kumiki_audit_entries'::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE 'GRANT SELECT ON kumiki_audit_starts, kumiki_audit_pruned TO ' || reader;
    END LOOP;
END
$$;
