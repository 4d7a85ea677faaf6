//! Witnessing against other people's implementations, which `.ci/witness-tools` installs.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use kumiki_audit::{Log, Policy, SignerKey, Witness, Witnesses};

use crate::support::{Files, event, key};

fn tool(name: &str) -> Command {
    let tools = std::env::var_os("KUMIKI_TEST_WITNESS_TOOLS").expect("see .ci/witness-tools");
    let mut command = Command::new(PathBuf::from(tools).join("bin").join(name));
    command.env("PYTHONUTF8", "1");
    command
}

/// What the command prints, or `None` if it fails.
fn run(command: &mut Command, input: &str) -> Option<String> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

fn tlog_scales(args: &[&str], input: &str) -> Option<String> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/tlog_scales_peer.py");
    run(tool("python").arg(script).args(args), input)
}

/// An `aics-witness` server on loopback.
struct Aics {
    server: Child,
    key: String,
    address: String,
    _dir: tempfile::TempDir,
}

impl Aics {
    fn serve(log: &Log, signer: &SignerKey) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let aics = |args: &[&str]| {
            let mut command = tool("aics-witness");
            command.args(args).arg("--config").arg(dir.path().join("witness.json"));
            command
        };
        let key = run(&mut aics(&["init", "--name", "aics.example.org", "--listen", &address]), "");
        let trusted = signer.verifier_key();
        let origin = log.reader().origin(&trusted).unwrap();
        run(&mut aics(&["add-log", "--origin", &origin, "--vkey", &trusted.to_string()]), "")
            .unwrap();
        let server = aics(&["serve"]).spawn().unwrap();
        let aics = Self { server, key: key.unwrap().trim().to_owned(), address, _dir: dir };
        let is_up = |_| {
            std::thread::sleep(Duration::from_millis(50));
            TcpStream::connect(&aics.address).is_ok()
        };
        assert!((0..1200).any(is_up), "aics-witness did not start");
        aics
    }
}

impl Drop for Aics {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
#[ignore = "needs the programs that .ci/witness-tools installs"]
fn an_independent_witness_cosigns_a_growing_log_and_refuses_a_fork() {
    let (files, fork, key) = (Files::with_entries(5), Files::with_entries(0), key());
    let log = Log::builder().segment_bytes(20_000).open(files.path()).unwrap();
    fork.open().copy_from(log.reader()).unwrap();
    let aics = Aics::serve(&log, &key);
    let text = format!(
        "log {}\nwitness aics {} http://{}\nquorum aics",
        key.verifier_key(),
        aics.key,
        aics.address
    );
    let policy = Policy::parse(text).unwrap();
    let client = || Witnesses::new(policy.clone()).timeout(Duration::from_secs(60));
    client().checkpoint(&log, &key).unwrap();

    log.append_batch((5..605).map(event)).unwrap();
    assert!(log.prune(400, &key).unwrap().start > 300);
    let proof = client().prove(&log, 500, &key).unwrap().cosigned;
    let proven = proof.verify_with(&policy).unwrap();
    assert_eq!(proven.checkpoint().cosignatures()[0].witness(), "aics.example.org");

    fork.open().append_batch((0..700).map(event)).unwrap();
    let error = client().checkpoint(&fork.open(), &key).unwrap_err().to_string();
    assert!(error.contains("does not extend the checkpoint"), "{error}");
}

#[test]
#[ignore = "needs the programs that .ci/witness-tools installs"]
fn an_independent_verifier_accepts_a_proof_that_our_witness_cosigned() {
    let (files, state, key) = (Files::in_segments(300, 9000), tempfile::tempdir().unwrap(), key());
    let (log, trusted) = (files.open(), key.verifier_key());
    log.prune(100, &key).unwrap();
    let witness = Witness::open(&state, SignerKey::generate("w.example.org").unwrap()).unwrap();
    let witness = witness.log(log.reader().origin(&trusted).unwrap(), trusted.clone());
    let keys = [trusted.to_string(), witness.key().to_string()];
    let client = Witnesses::new(format!("witness w {} direct\nquorum w", keys[1]).parse().unwrap())
        .transport(move |_: &str, body: &str, _| Ok(witness.add_checkpoint(body.as_bytes())));

    let verifies = |proof: &str| tlog_scales(&["verify", &keys[0], &keys[1]], proof).is_some();
    let proof = client.prove(&log, 123, &key).unwrap().cosigned.to_string();
    assert!(verifies(&proof));
    assert!(!verifies(&proof.replace("index 123", "index 124")));
    assert!(!verifies(&log.prove(123, &key).unwrap().to_string()));
}

#[cfg(feature = "witness-ml-dsa")]
#[test]
#[ignore = "needs the programs that .ci/witness-tools installs"]
fn an_independent_ml_dsa_cosignature_counts_for_its_own_checkpoint_only() {
    let (log, key) = (Files::with_entries(2), key());
    let first = log.open().checkpoint(&key).unwrap().to_string();
    log.open().append(event(2)).unwrap();
    let second = log.open().checkpoint(&key).unwrap().to_string();
    let answer = tlog_scales(&["cosign", "pq.example.org"], &first).unwrap();
    let (witness, line) = answer.split_once('\n').unwrap();
    let policy = format!("log {}\nwitness pq {witness}\nquorum pq", key.verifier_key());
    let verify = |checkpoint: String| {
        kumiki_audit::SignedCheckpoint::parse(checkpoint + line)?.verify_with(&policy.parse()?)
    };
    assert_eq!(verify(first).unwrap().cosignatures().len(), 1);
    assert!(verify(second).unwrap_err().is_unverified());
}

#[cfg(feature = "witness-https")]
#[test]
#[ignore = "needs openssl"]
fn https_reaches_only_a_witness_that_the_system_trusts() {
    use std::io::Read;
    use std::sync::Arc;

    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, PrivateKeyDer};

    // The authorities are named by a variable, so the client is this test in a process of its own.
    if let Ok(url) = std::env::var("KUMIKI_TEST_WITNESS_URL") {
        let witness = kumiki_audit::WitnessKey::from(key().verifier_key());
        let client =
            Witnesses::new(format!("witness w {witness} {url}\nquorum w").parse().unwrap());
        let files = Files::with_entries(1);
        return println!("{}", client.checkpoint(&files.open(), &key()).unwrap_err());
    }

    let dir = tempfile::tempdir().unwrap();
    let make = "for name in own other; do openssl req -x509 -newkey ed25519 -nodes -subj /CN=$name \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
                -keyout $name.key -out $name.crt; done";
    run(Command::new("sh").args(["-c", make]).current_dir(&dir), "").unwrap();
    let pem = |name| std::fs::read(dir.path().join(name)).unwrap();
    #[allow(deprecated, reason = "it is the provider that the crate is built with")]
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(
        vec![CertificateDer::from_pem_slice(&pem("own.crt")).unwrap()],
        PrivateKeyDer::from_pem_slice(&pem("own.key")).unwrap(),
    );
    let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let session = rustls::ServerConnection::new(Arc::clone(&config)).unwrap();
            let mut stream = rustls::StreamOwned::new(session, socket.unwrap());
            let _ = (stream.read_exact(&mut [0]))
                .and_then(|()| stream.write_all(b"HTTP/1.1 418 x\r\nContent-Length: 0\r\n\r\n"))
                .and_then(|()| stream.read_to_end(&mut Vec::new()));
        }
    });
    for (trusted, said) in [("own.crt", "it answered 418"), ("other.crt", "certificate")] {
        let mut client = Command::new(std::env::current_exe().unwrap());
        client.args(["--ignored", "--nocapture", "https_reaches_only"]).env_remove("SSL_CERT_DIR");
        client.env("KUMIKI_TEST_WITNESS_URL", &url).env("SSL_CERT_FILE", dir.path().join(trusted));
        let printed = run(&mut client, "").unwrap();
        assert!(printed.contains(said), "{printed}");
    }
}
