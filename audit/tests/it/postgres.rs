//! What is special to PostgreSQL. The suite for every store runs against it too.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;
use std::{env, thread};

use kumiki_audit::conformance::Place;
use kumiki_audit::{Error, FaultKind, Log, LogBuilder, PostgresStore, Reader};
use tokio_postgres::NoTls;

use crate::support::{all, event, key};

fn server() -> String {
    env::var("KUMIKI_TEST_POSTGRES").expect("KUMIKI_TEST_POSTGRES is set by .ci/postgres")
}

/// The server's `host:port`.
fn address() -> String {
    server().split(['@', '/']).nth(3).unwrap().to_owned()
}

fn execute(url: &str, sql: &str) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let (client, socket) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(socket);
        client.batch_execute(sql).await.unwrap();
    });
}

/// An empty schema of its own, which is to the store as good as an empty database.
pub(crate) struct Database {
    schema: String,
    url: String,
}

impl Place for Database {
    fn fresh() -> Self {
        let schema = format!("test_{:x}", getrandom::u64().unwrap());
        execute(&server(), &format!("CREATE SCHEMA {schema}"));
        Self { url: format!("{}?options=-csearch_path%3D{schema}", server()), schema }
    }

    fn open_with(&self, builder: LogBuilder) -> Log {
        builder.open_store(PostgresStore::open(&self.url).unwrap()).unwrap()
    }

    fn reader(&self) -> Reader {
        Reader::new(PostgresStore::open(&self.url).unwrap())
    }
}

kumiki_audit::store_tests!(Database, #[ignore = "needs PostgreSQL: run .ci/postgres"]);
kumiki_audit::retention_tests!(Database, #[ignore = "needs PostgreSQL: run .ci/postgres"]);

fn open(url: &str, timeout: Duration) -> Result<Log, Error> {
    Log::builder().open_store(PostgresStore::builder().timeout(timeout).open(url)?)
}

const PATIENT: Duration = Duration::from_secs(20);

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn hosts_may_race_to_create_the_schema() {
    let (database, start) = (Database::fresh(), Barrier::new(8));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let store = PostgresStore::open(&database.url);
                start.wait();
                Log::builder().open_store(store.unwrap()).unwrap().append(event(0)).unwrap();
            });
        }
    });
    assert_eq!(all(&database.reader()).len(), 8);

    execute(&database.url, "UPDATE kumiki_audit_schema SET version = 2");
    let error = PostgresStore::open(&database.url).unwrap_err().to_string();
    assert!(error.contains("its schema has version 2"), "{error}");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn named_logs_share_a_database_and_names_are_only_text() {
    let database = Database::fresh();
    let names = ["a", "A", "'; DROP TABLE kumiki_audit_entries; --", "$1 \\ \"組木\"\n"];
    for (name, count) in names.into_iter().zip(1..) {
        let store = PostgresStore::builder().log(name).open(&database.url).unwrap();
        let log = Log::builder().open_store(store).unwrap();
        log.append_batch((0..count).map(event)).unwrap();
        assert_eq!(log.checkpoint(&key()).unwrap().claimed_size(), count);
    }
    assert_eq!(open(&format!("{}&log=%41", database.url), PATIENT).unwrap().sync().unwrap(), 2);
    assert_eq!(database.open().sync().unwrap(), 0);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn a_role_with_only_insert_and_select_appends_and_proves() {
    let database = Database::fresh();
    database.open();
    let name = &database.schema;
    execute(
        &database.url,
        &format!(
            "CREATE ROLE {name} LOGIN PASSWORD 'p@ss';
             ALTER ROLE {name} SET default_transaction_isolation = 'serializable';
             GRANT USAGE ON SCHEMA {name} TO {name};
             GRANT INSERT, SELECT ON ALL TABLES IN SCHEMA {name} TO {name}"
        ),
    );
    let url = format!("postgres://{name}:p%40ss@{}", database.url.split_once('@').unwrap().1);
    let (log, key) = (open(&url, PATIENT).unwrap(), key());
    log.append_batch((0..600).map(event)).unwrap();
    let proof = log.prove(3, &key).unwrap();
    // This role cannot replace a bad cache, so it has to do without.
    execute(&database.url, "UPDATE kumiki_audit_tree SET record = 'garbled'");
    assert_eq!(log.prove(3, &key).unwrap(), proof);

    execute(&database.url, &format!("REVOKE INSERT ON kumiki_audit_entries FROM {name}"));
    let error = log.append(event(0)).unwrap_err();
    assert!(!error.is_outcome_unknown() && error.to_string().contains("permission denied"));
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn changed_rows_are_caught() {
    let table = "kumiki_audit_entries";
    let moved = FaultKind::RemovedOrReordered;
    for (sql, kind, position) in [
        (
            format!("UPDATE {table} SET line = overlay(line PLACING 'x' FROM 150) WHERE seq = 4"),
            FaultKind::Edited,
            4,
        ),
        (
            format!("UPDATE {table} SET line = line || '\\x0a'::bytea WHERE seq = 4"),
            FaultKind::Edited,
            4,
        ),
        (format!("DELETE FROM {table} WHERE seq = 3"), moved, 3),
        (format!("UPDATE {table} SET seq = 9 WHERE seq = 4"), moved, 4),
    ] {
        let database = Database::fresh();
        let log = database.open();
        log.append_batch((0..5).map(event)).unwrap();
        execute(&database.url, &sql);
        let report = log.reader().verify().unwrap();
        assert_eq!((report.fault().unwrap().kind(), report.broken_at()), (kind, Some(position)));
        assert!(log.append(event(5)).unwrap_err().is_damaged(), "{sql}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn an_open_handle_does_not_reuse_the_numbers_of_deleted_rows() {
    let database = Database::fresh();
    let log = database.open();
    log.append_batch((0..5).map(event)).unwrap();
    for first_deleted in [3, 0] {
        execute(
            &database.url,
            &format!("DELETE FROM kumiki_audit_entries WHERE seq >= {first_deleted}"),
        );
        assert!(log.append(event(5)).unwrap_err().is_damaged());
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn commits_are_synchronous_even_where_the_default_is_not() {
    let database = Database::fresh();
    let log = open(&format!("{}%20-csynchronous_commit%3Doff", database.url), PATIENT).unwrap();
    for table in ["entries", "checkpoints", "tree"] {
        let check = "CHECK (current_setting('synchronous_commit') = 'on')";
        execute(&database.url, &format!("ALTER TABLE kumiki_audit_{table} ADD {check}"));
    }
    log.append_batch((0..256).map(event)).unwrap();
    log.checkpoint(&key()).unwrap();
    // The cache is written lazily, which shows that the check does bite.
    execute(&database.url, "ALTER TABLE kumiki_audit_tree ADD CHECK (position < 0)");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn a_writer_that_freezes_with_the_lock_loses_it_and_later_tries_again() {
    let database = Database::fresh();
    let (other, first) = (database.open(), AtomicBool::new(true));
    // The clock is read under the lock, and this one stops until another host has appended.
    let clock = move || {
        if first.swap(false, Ordering::Relaxed) {
            other.append(event(0)).unwrap();
        }
        kumiki_audit::Timestamp::now()
    };
    let store = PostgresStore::builder().timeout(Duration::from_secs(4)).open(&database.url);
    let log = Log::builder().clock(clock).open_store(store.unwrap()).unwrap();
    assert_eq!(log.append(event(1)).unwrap().seq, 1);
    assert_eq!(database.reader().verify().unwrap().to_string(), "valid: 2 entries");
}

#[derive(Clone, Copy, PartialEq)]
enum Cut {
    BeforeCommit,
    AfterCommit,
    /// After the commit, and no connection gets through again.
    ForGood,
}

/// A relay to the server that cuts the connection at the next COMMIT when told to.
fn relay(cut: Arc<Mutex<Option<Cut>>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().to_string();
    let down = Arc::new(AtomicBool::new(false));
    let serve = move |mut client: TcpStream| {
        if down.load(Ordering::SeqCst) {
            return;
        }
        let mut server = TcpStream::connect(address()).unwrap();
        let (mut answers, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        thread::spawn(move || {
            let _ = std::io::copy(&mut answers, &mut back);
            std::io::copy(&mut answers, &mut std::io::sink())
        });
        let (cut, down) = (Arc::clone(&cut), Arc::clone(&down));
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(len @ 1..) = client.read(&mut buffer) {
                let commits = buffer[..len].windows(7).any(|bytes| bytes == b"COMMIT\0");
                let cut = cut.lock().unwrap().take_if(|_| commits);
                if let Some(cut) = cut {
                    down.store(cut == Cut::ForGood, Ordering::SeqCst);
                    client.shutdown(Shutdown::Both).unwrap();
                    // The writer is back before its COMMIT arrives, and must wait for it.
                    thread::sleep(Duration::from_millis(100));
                }
                if cut != Some(Cut::BeforeCommit) {
                    server.write_all(&buffer[..len]).unwrap();
                }
            }
            server.shutdown(Shutdown::Write)
        });
    };
    thread::spawn(move || listener.incoming().map_while(Result::ok).for_each(serve));
    own
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn a_connection_lost_around_a_commit_neither_repeats_nor_loses_an_entry() {
    let (database, cut) = (Database::fresh(), Arc::new(Mutex::new(None)));
    let url = database.url.replace(&address(), &relay(Arc::clone(&cut))) + "&sslmode=disable";
    let log = open(&url, Duration::from_secs(3)).unwrap();
    let mut acknowledged = Vec::new();
    for when in [Cut::AfterCommit, Cut::BeforeCommit, Cut::AfterCommit] {
        *cut.lock().unwrap() = Some(when);
        acknowledged.extend(log.append_batch([event(0), event(1)]).unwrap().iter().map(|a| a.hash));
        assert!(cut.lock().unwrap().is_none(), "the connection was not cut");
    }
    assert!(all(&database.reader()).iter().map(|entry| entry.hash()).eq(acknowledged));

    *cut.lock().unwrap() = Some(Cut::ForGood);
    assert!(log.append(event(6)).unwrap_err().is_outcome_unknown());
    assert!(!log.append(event(7)).unwrap_err().is_outcome_unknown());
    assert_eq!(database.reader().verify().unwrap().to_string(), "valid: 7 entries");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn tls_checks_the_certificate_when_asked_to() {
    let ca = env::var("KUMIKI_TEST_POSTGRES_CA").unwrap();
    let connect = |url: String| PostgresStore::open(&url).map(drop).map_err(|e| e.to_string());
    assert_eq!(connect(format!("{}?sslmode=require", server())), Ok(()));
    assert_eq!(connect(format!("{}?sslmode=verify-full&sslrootcert={ca}", server())), Ok(()));
    let unknown_authority = connect(format!("{}?sslmode=verify-full", server()));
    assert!(unknown_authority.unwrap_err().contains("certificate"));
    let renamed = server().replace("127.0.0.1", "localhost");
    let wrong_name = connect(format!("{renamed}?hostaddr=127.0.0.1&sslrootcert={ca}"));
    assert!(wrong_name.unwrap_err().contains("not valid for name"));
    let wrong_password = connect(format!("postgres://kumiki:hunter2@{}/postgres", address()));
    assert!(
        wrong_password
            .is_err_and(|e| e.contains("password authentication") && !e.contains("hunter2"))
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
async fn the_store_can_be_opened_used_and_dropped_inside_a_runtime() {
    let log = thread::spawn(Database::fresh).join().unwrap().open();
    assert_eq!(log.append(event(0)).unwrap().seq, 0);
    assert!(log.reader().verify().unwrap().is_valid());
}

#[test]
fn a_silent_server_or_a_bad_url_is_an_error_without_the_password() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = silent.local_addr().unwrap();
    for (url, cause) in [
        (
            format!("postgres://u:hunter2@{at}/db"),
            format!("connect to postgres://{at}/db: timed out"),
        ),
        (format!("postgres://u@{at}/db?password=hunter2"), "timed out".into()),
        (format!("postgres://u:a@hunter2@{at}/db"), "%40".into()),
        (format!("postgres://u:a?hunter2@{at}/db"), "%3F".into()),
        (format!("postgres://u:hunter2@{at}/db?sslmode=sure"), "sslmode".into()),
        (format!("postgres://u:hunter2@{at}/db?log="), "a log's name".into()),
        ("postgres://u:hunter2".into(), "port".into()),
        ("password=hunter2".into(), "postgres://".into()),
    ] {
        let message = open(&url, Duration::from_millis(100)).unwrap_err().to_string();
        assert!(message.contains(&cause) && !message.contains("hunter2"), "{message}");
    }
    assert!(!format!("{:?}", PostgresStore::builder().password("hunter2")).contains("hunter2"));
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn the_manual_s_view_reads_every_row() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/audit-postgres.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let view =
        manual.split("```").find_map(|block| block.strip_prefix("sql\nCREATE VIEW")).unwrap();
    let database = Database::fresh();
    let log = database.open();
    execute(&database.url, &format!("CREATE VIEW{view}"));
    for (written, read) in [
        (r"a\u0000b", "a\u{FFFD}b"),
        (r"\\u0000 \\\u0000", "\\u0000 \\\u{FFFD}"),
        (r"\uD800 \udc00 \ud83e\udeb5", "\u{FFFD} \u{FFFD} 🪵"),
    ] {
        let event =
            format!(r#"{{"actor":"a","action":"b","result":"error","detail":"{written}"}}"#);
        let seq = log.append(serde_json::from_str(&event).unwrap()).unwrap().seq;
        let found = format!("SELECT entry->>'detail' FROM audit_entries WHERE seq = {seq}");
        execute(&database.url, &format!("DO $$ BEGIN ASSERT ({found}) = '{read}'; END $$"));
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn a_writer_s_role_cannot_prune_and_goes_on_after_the_owner_does() {
    let (database, key) = (Database::fresh(), key());
    let (owner, name) = (database.open(), &database.schema);
    execute(
        &database.url,
        &format!(
            "CREATE ROLE {name} LOGIN PASSWORD 'p';
             GRANT USAGE ON SCHEMA {name} TO {name};
             GRANT INSERT, SELECT ON ALL TABLES IN SCHEMA {name} TO {name}"
        ),
    );
    let url = format!("postgres://{name}:p@{}", database.url.split_once('@').unwrap().1);
    let writer = open(&url, PATIENT).unwrap();
    writer.append_batch((0..20).map(event)).unwrap();
    assert!(writer.prune(10, &key).unwrap_err().to_string().contains("permission denied"));
    assert_eq!(owner.prune(20, &key).unwrap().start, 19);
    execute(
        &database.url,
        "DO $$ BEGIN ASSERT (SELECT count(*) FROM kumiki_audit_entries) = 1; END $$",
    );

    writer.append_batch([event(20), event(21)]).unwrap();
    let checkpoint = writer.checkpoint(&key).unwrap().verify(&key.verifier_key()).unwrap();
    let verify = || writer.reader().verification().checkpoint(&checkpoint).run().unwrap();
    assert!(verify().is_valid());
    execute(&database.url, "DELETE FROM kumiki_audit_entries WHERE seq = 19");
    assert_eq!(verify().broken_at(), Some(19));
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn a_prune_that_fails_at_any_write_leaves_a_valid_log_and_can_be_finished() {
    for (table, when) in [
        ("checkpoints", "INSERT ON {} FOR EACH ROW"),
        ("pruned", "INSERT ON {} FOR EACH ROW"),
        ("starts", "UPDATE ON {} FOR EACH ROW"),
        ("entries", "DELETE ON {} FOR EACH ROW WHEN (OLD.seq = 7)"),
    ] {
        let (database, key) = (Database::fresh(), key());
        let log = database.open();
        log.append_batch((0..10).map(event)).unwrap();
        log.prune(2, &key).unwrap();
        let when = when.replace("{}", &format!("kumiki_audit_{table}"));
        let fail =
            "CREATE FUNCTION fail() RETURNS trigger AS 'BEGIN RAISE ''cut''; END' LANGUAGE plpgsql";
        execute(
            &database.url,
            &format!("{fail}; CREATE TRIGGER cut BEFORE {when} EXECUTE FUNCTION fail()"),
        );
        log.append(event(10)).unwrap();
        assert!(log.prune(9, &key).unwrap_err().to_string().ends_with("cut"), "{table}");

        log.append(event(11)).unwrap();
        let report = log.reader().verification().key(&key.verifier_key()).run().unwrap();
        assert_eq!(
            (report.fault(), report.start()),
            (None, if table == "entries" { 9 } else { 2 })
        );
        execute(&database.url, "DROP FUNCTION fail CASCADE");
        log.prune(9, &key).unwrap();
        execute(
            &database.url,
            "DO $$ BEGIN ASSERT (SELECT min(seq) FROM kumiki_audit_entries) = 9; END $$",
        );
    }
}

#[test]
fn a_setting_that_cannot_be_honoured_is_refused_and_not_ignored() {
    let unused = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://u@{}/db?sslrootcert=system", unused.local_addr().unwrap());
    for (variable, value, cause) in [
        ("PGSERVICE", "audit", "PGSERVICE"),
        ("PGREQUIREAUTH", "scram-sha-256", "PGREQUIREAUTH"),
        ("PGGSSENCMODE", "require", "PGGSSENCMODE"),
        ("PGSSLCRLDIR", "/", "revoked"),
        ("PGSSLCERTMODE", "require", "PGSSLCERTMODE"),
        ("PGSSLMAXPROTOCOLVERSION", "TLSv1.1", "PGSSLMAXPROTOCOLVERSION"),
        ("PGCHANNELBINDING", "sure", "channel_binding"),
    ] {
        let environment = move |name: &str| (name == variable).then(|| value.to_owned());
        let url = if variable == "PGSSLCRLDIR" { &url } else { url.split('?').next().unwrap() };
        let error = PostgresStore::builder().environment(environment).open(url).unwrap_err();
        assert!(error.is_invalid_input() && error.to_string().contains(cause), "{error}");
    }
}
