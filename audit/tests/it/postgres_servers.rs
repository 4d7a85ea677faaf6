//! What takes a PostgreSQL server of its own: TLS, with `psql` as the judge, and standbys.

use std::collections::HashMap;
use std::io::Write;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use kumiki_audit::{Log, PostgresStore};
use tempfile::TempDir;

use crate::support::{event, key};

struct Server {
    dir: TempDir,
    port: u16,
}

impl Server {
    fn new() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { dir: tempfile::tempdir().unwrap(), port };
        server.run(&["initdb", "--no-sync", "--no-locale", "-A", "trust", "-U", "tester", "data"]);
        server.configure(&format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off"
        ));
        server
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env::var("KUMIKI_TEST_POSTGRES_CONTROL").unwrap());
        command.arg("--in").arg(self.dir.path()).args(args).stdout(Stdio::null());
        command
    }

    fn run(&self, args: &[&str]) {
        assert!(self.command(args).status().unwrap().success(), "{args:?}");
    }

    /// Adds to the settings, and starts the server anew.
    fn configure(&self, settings: &str) {
        let path = self.dir.path().join("data/postgresql.conf");
        writeln!(fs::File::options().append(true).open(path).unwrap(), "{settings}").unwrap();
        let is_running = self.dir.path().join("data/postmaster.pid").exists();
        let action = if is_running { "restart" } else { "start" };
        self.run(&["pg_ctl", "-D", "data", "-l", "server.log", "-m", "fast", action]);
    }

    fn url(&self) -> String {
        format!("postgres://tester@127.0.0.1:{}/postgres", self.port)
    }

    fn ask(&self, sql: &str) -> String {
        let output = Command::new("psql").args([&self.url(), "-Atc", sql]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.command(&["pg_ctl", "-D", "data", "-m", "immediate", "stop"]).status();
    }
}

/// Makes `NAME.crt` and `NAME.key` for each kind of certificate. Without extensions, OpenSSL 3.0
/// makes version 1, as it does for the recipes in PostgreSQL's manual.
const CERTIFICATES: &str = r#"
    set -e; umask 077
    ec="-newkey ec -pkeyopt ec_paramgen_curve:P-256"
    own() { openssl req -x509 $ec -nodes -subj "/CN=$2" -keyout $1.key -out $1.crt; }
    issue() {
        openssl req -new ${key:-$ec} -nodes -subj "/CN=$2" -keyout $1.key -out $1.csr
        printf "$4" >$1.ext
        openssl x509 -req -in $1.csr -CA $3.crt -CAkey $3.key -days ${days:-2} ${4:+-extfile $1.ext} -out $1.crt
        cat $3.crt >>$1.crt
    }
    own root root; own impostor root; own self localhost
    issue v1 localhost root
    key="-newkey rsa:2048"; issue v1-rsa localhost root; key=
    days=-1; issue expired localhost root; days=
    issue middle middle root 'basicConstraints=critical,CA:TRUE,pathlen:0'
    issue under-middle localhost middle
    issue too-deep too-deep middle 'basicConstraints=critical,CA:TRUE'
    issue under-too-deep localhost too-deep
    issue fenced fenced root 'basicConstraints=critical,CA:TRUE\nnameConstraints=permitted;DNS:example.com'
    issue under-fenced db.example.org fenced
    issue named localhost root 'subjectAltName=DNS:*.example.org'
    issue under-named localhost named
    issue under-v1 localhost v1
    issue common-name localhost root 'basicConstraints=CA:FALSE'
    issue tester tester root
    cp tester.key open.key; chmod 644 open.key
    openssl x509 -in v1.crt -noout -text | grep -q 'Version: 1'
"#;

/// A server, and the files that its clients have.
struct Tls {
    server: Server,
    files: TempDir,
}

impl Tls {
    fn new() -> Self {
        let files = tempfile::tempdir().unwrap();
        let made =
            Command::new("sh").args(["-c", CERTIFICATES]).current_dir(&files).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        Self { server: Server::new(), files }
    }

    fn serve(&self, certificate: &str, settings: &str) {
        let data = self.server.dir.path().join("data");
        for (from, to) in [
            (format!("{certificate}.crt"), "server.crt"),
            (format!("{certificate}.key"), "server.key"),
            ("root.crt".into(), "root.crt"),
        ] {
            fs::copy(self.files.path().join(from), data.join(to)).unwrap();
        }
        self.server.configure(&format!("ssl = on\n{settings}"));
    }

    /// Requires that both the store and `psql` do as expected, given `NAME=value` variables in
    /// which `~` is the folder of files.
    #[track_caller]
    fn connects(&self, variables: &str, expected: bool) {
        let (home, port) = (self.files.path().display(), self.server.port);
        let variables = format!(
            "HOME=~ PGHOST=localhost PGHOSTADDR=127.0.0.1 PGPORT={port} PGUSER=tester \
             PGDATABASE=postgres {variables}"
        );
        let pair = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap();
            (name.to_owned(), value.replace('~', &home.to_string()))
        };
        let environment: HashMap<_, _> = variables.split_whitespace().map(pair).collect();
        let psql = Command::new("psql").args(["-wc", ""]).envs(&environment).output().unwrap();
        let said = String::from_utf8_lossy(&psql.stderr);
        assert_eq!(psql.status.success(), expected, "psql, with {variables}: {said}");
        let store =
            PostgresStore::builder().environment(move |name| environment.get(name).cloned());
        let opened = store.open("postgres://");
        assert_eq!(opened.is_ok(), expected, "{variables}: {opened:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn servers_are_trusted_as_psql_trusts_them() {
    let tls = Tls::new();
    tls.connects("", true);
    for demand in
        ["PGSSLMODE=require", "PGSSLMODE=verify-full PGSSLROOTCERT=~/root.crt", "PGREQUIRESSL=1"]
    {
        tls.connects(demand, false);
    }

    for (certificate, root, host, leads_to_root, has_the_name) in [
        ("self", "self", "localhost", true, true),
        ("self", "root", "localhost", false, true),
        ("v1", "root", "LOCALHOST", true, true),
        ("v1", "root", "127.0.0.1", true, false),
        ("v1", "impostor", "localhost", false, true),
        ("expired", "root", "localhost", false, true),
        ("under-middle", "root", "localhost", true, true),
        ("under-too-deep", "root", "localhost", false, true),
        ("under-fenced", "root", "db.example.org", false, true),
        ("under-named", "root", "localhost", false, true),
        ("under-v1", "root", "localhost", false, true),
        ("common-name", "root", "localhost", true, true),
        ("named", "root", "db.example.org", true, true),
        ("named", "root", "a.db.example.org", true, false),
        ("named", "root", "localhost", true, false),
    ] {
        tls.serve(certificate, "");
        tls.connects("PGSSLMODE=require", true);
        let trusting = format!("PGSSLROOTCERT=~/{root}.crt PGHOST={host}");
        tls.connects(&trusting, true);
        tls.connects(&format!("{trusting} PGSSLMODE=require"), leads_to_root);
        tls.connects(&format!("{trusting} PGSSLMODE=verify-ca"), leads_to_root);
        tls.connects(&format!("{trusting} PGSSLMODE=verify-full"), leads_to_root && has_the_name);
    }

    for certificate in ["v1", "v1-rsa"] {
        tls.serve(certificate, "ssl_max_protocol_version = 'TLSv1.2'");
        tls.connects("PGSSLMODE=verify-full PGSSLROOTCERT=~/root.crt", true);
        tls.connects("PGSSLMODE=require PGSSLMINPROTOCOLVERSION=TLSv1.3", false);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn clients_prove_themselves_as_psql_does() {
    let tls = Tls::new();
    let rules = tls.server.dir.path().join("data/pg_hba.conf");
    fs::write(&rules, "hostssl all all 127.0.0.1/32 cert\n").unwrap();
    tls.serve("v1", "ssl_ca_file = 'root.crt'");
    tls.connects("", false);
    for (key, mode, expected) in [
        ("tester", "require", true),
        ("tester", "allow", true),
        ("tester", "disable", false),
        ("open", "require", false),
        ("v1", "require", false),
        ("missing", "require", false),
    ] {
        tls.connects(
            &format!("PGSSLCERT=~/tester.crt PGSSLKEY=~/{key}.key PGSSLMODE={mode}"),
            expected,
        );
    }

    let defaults = tls.files.path().join(".postgresql");
    fs::create_dir(&defaults).unwrap();
    let install = |from, to| fs::copy(tls.files.path().join(from), defaults.join(to)).unwrap();
    install("tester.crt", "postgresql.crt");
    install("tester.key", "postgresql.key");
    install("root.crt", "root.crt");
    tls.connects("PGSSLMODE=verify-full", true);
    install("impostor.crt", "root.crt");
    tls.connects("PGSSLMODE=require", false);

    fs::write(&rules, "hostnossl all all 127.0.0.1/32 trust\n").unwrap();
    tls.serve("v1", "");
    tls.connects("PGSSLROOTCERT=~/root.crt", true);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn nothing_is_acknowledged_or_signed_that_no_synchronous_standby_has() {
    let (server, key) = (Server::new(), key());
    let open = |seconds| {
        let store = PostgresStore::builder().timeout(Duration::from_secs(seconds));
        // A session that hides warnings must not hide the one about the standby.
        let url = server.url() + "?options=-cclient_min_messages%3Derror";
        Log::builder().open_store(store.open(&url).unwrap()).unwrap()
    };
    let waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    let wait_for_a_commit = || {
        let is_waiting = |_| {
            thread::sleep(Duration::from_millis(20));
            !server.ask(&format!("SELECT pid {waiting}")).is_empty()
        };
        assert!((0..200).any(is_waiting), "no commit waits for a standby");
    };
    let cancel = || drop(server.ask(&format!("SELECT pg_cancel_backend(pid) {waiting}")));
    let restart = || server.configure("");
    let log = open(2);
    log.append(event(0)).unwrap();
    server.configure("synchronous_standby_names = 'pg_receivewal'");

    for interrupt in [&cancel as &dyn Fn(), &restart] {
        thread::scope(|scope| {
            let appending = scope.spawn(|| log.append(event(1)));
            wait_for_a_commit();
            interrupt();
            assert!(appending.join().unwrap().unwrap_err().is_outcome_unknown());
        });
        restart();
    }
    assert_eq!(log.reader().verify().unwrap().entries(), 3);
    assert!(log.sync().is_err());
    restart();
    let signer = open(1);
    // The second time, the checkpoint is in its table already and there is nothing to write.
    for _ in 0..2 {
        assert!(signer.checkpoint(&key).is_err());
        restart();
    }

    // A standby that turns up in time settles the doubt.
    let patient = open(60);
    thread::scope(|scope| {
        let appending = scope.spawn(|| patient.append(event(3)));
        wait_for_a_commit();
        cancel();
        fs::create_dir(server.dir.path().join("standby")).unwrap();
        let args =
            ["pg_receivewal", "--synchronous", "--no-loop", "-D", "standby", "-d", &server.url()];
        let mut standby = server.command(&args).spawn().unwrap();
        assert_eq!(appending.join().unwrap().unwrap().seq, 3);
        assert_eq!(log.sync().unwrap(), 4);
        standby.kill().and_then(|()| standby.wait()).unwrap();
    });
}
