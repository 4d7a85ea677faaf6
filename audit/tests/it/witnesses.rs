//! The client and the witness, against each other and against witnesses that misbehave.

use std::fs;
use std::net::TcpListener;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

use kumiki_audit::{
    Error, Log, Policy, Result, SignerKey, Witness, WitnessResponse, WitnessTransport, Witnesses,
};
use tempfile::TempDir;

use crate::support::{Files, event, key};

/// A log, and three witnesses that know it. Two of them are a quorum.
struct Network {
    files: Files,
    key: SignerKey,
    origin: String,
    states: TempDir,
    witnesses: Vec<Witness>,
}

impl Network {
    fn new() -> Self {
        let (files, key) = (Files::in_segments(5, 600), key());
        let origin = files.reader().origin(&key.verifier_key()).unwrap();
        let states = tempfile::tempdir().unwrap();
        let mut network = Self { files, key, origin, states, witnesses: Vec::new() };
        network.witnesses = (0..3).map(|index| network.start(index)).collect();
        network
    }

    fn start(&self, index: usize) -> Witness {
        let path = |name| self.states.path().join(format!("{index}.{name}"));
        let own = SignerKey::load_or_generate(path("key"), format!("w{index}")).unwrap();
        Witness::open(path("state"), own).unwrap().log(&self.origin, self.key.verifier_key())
    }

    fn policy_at(&self, urls: [&str; 3]) -> Policy {
        let line = |index: usize| {
            format!("witness w{index} {} {}\n", self.witnesses[index].key(), urls[index])
        };
        let (log, witnesses) = (self.key.verifier_key(), (0..3).map(line).collect::<String>());
        Policy::parse(format!("log {log}\n{witnesses}group two 2 w0 w1 w2\nquorum two")).unwrap()
    }

    fn policy(&self) -> Policy {
        self.policy_at(["0", "1", "2"])
    }

    /// Carries requests without sockets, and lets `meddle` change each witness's answer.
    fn transport(
        &self,
        meddle: impl Fn(usize, WitnessResponse) -> Result<WitnessResponse> + Send + Sync + 'static,
    ) -> impl WitnessTransport {
        let witnesses = self.witnesses.clone();
        move |url: &str, body: &str, _: Duration| {
            let index: usize = url.strip_suffix("/add-checkpoint").unwrap().parse().unwrap();
            meddle(index, witnesses[index].add_checkpoint(body.as_bytes()))
        }
    }

    fn client(&self) -> Witnesses {
        Witnesses::new(self.policy()).transport(self.transport(|_, answer| Ok(answer)))
    }
}

#[test]
fn checkpoints_and_proofs_are_cosigned_as_the_log_grows_and_is_pruned() {
    let network = Network::new();
    let (key, policy) = (&network.key, network.policy().origin(&network.origin));
    let log = Log::builder().segment_bytes(600).open(network.files.path()).unwrap();
    let first = network.client().checkpoint(&log, key).unwrap();
    assert!(first.failures.is_empty());
    assert_eq!(first.cosigned.verify_with(&policy).unwrap().cosignatures().len(), 3);
    assert!(log.checkpoint(key).unwrap().verify_with(&policy).unwrap_err().is_unverified());

    // A new client does not know the witnesses' sizes, and theirs is before the log's start.
    log.append_batch((5..20).map(event)).unwrap();
    assert_eq!(log.prune(12, key).unwrap().start, 12);
    let proof = network.client().prove(&log, 15, key).unwrap().cosigned;
    assert_eq!(proof.verify_with(&policy).unwrap().entry().seq(), 15);
    assert!(log.prove(15, key).unwrap().verify_with(&policy).unwrap_err().is_unverified());
    assert_eq!(network.start(0).latest(&network.origin).unwrap().unwrap().claimed_size(), 20);
}

#[test]
fn a_cut_tail_and_a_rewrite_get_no_quorum() {
    let network = Network::new();
    let (files, key) = (&network.files, &network.key);
    network.client().checkpoint(&files.open(), key).unwrap();
    let refusal = |log: &Log| {
        let error = network.client().checkpoint(log, key).unwrap_err();
        assert!(error.is_unverified(), "{error}");
        error.to_string()
    };

    fs::remove_file(files.last_segment()).unwrap();
    fs::remove_file(files.path().join("latest.checkpoint")).unwrap();
    assert!(refusal(&files.open()).contains("it has 4 entries, and the witness has seen 5"));
    for _ in 0..2 {
        files.open().append(event(99)).unwrap();
        assert!(refusal(&files.open()).contains("does not extend the checkpoint"));
    }
    assert!(refusal(&Files::with_entries(9).open()).contains("has not been told the origin"));
}

#[test]
fn only_verified_cosignatures_count_towards_a_quorum() {
    type Meddle = fn(WitnessResponse) -> Result<WitnessResponse>;
    let with_changed_signature: Meddle = |answer| {
        let mut body = answer.body().to_owned();
        let at = body.len() - 10;
        body.replace_range(at..=at, if &body[at..=at] == "A" { "B" } else { "A" });
        Ok(WitnessResponse::new(200, body))
    };
    let cases: [(Meddle, &str); _] = [
        (|_| Err(Error::other("unreachable")), "unreachable"),
        (|_| Ok(WitnessResponse::new(200, "")), "has no cosignature"),
        (
            |answer| Ok(WitnessResponse::new(200, answer.body().replace(" w", " x"))),
            "has no cosignature",
        ),
        (with_changed_signature, "does not match"),
        (|answer| Ok(WitnessResponse::new(202, answer.body())), "answered 202"),
        (|_| Ok(WitnessResponse::new(500, "\u{1b}[2J")), r"\u{1b}"),
        (|_| Ok(WitnessResponse::new(409, "soon")), "without a size"),
        (|_| Ok(WitnessResponse::new(409, "1\n")), "every time"),
        (|_| panic!("the transport fails"), "panicked"),
    ];
    for (meddle, cause) in cases {
        let ask = |faulty: usize| {
            let network = Network::new();
            let transport =
                network.transport(
                    move |index, answer| if index < faulty { meddle(answer) } else { Ok(answer) },
                );
            let client = Witnesses::new(network.policy()).transport(transport);
            client.checkpoint(&network.files.open(), &network.key)
        };
        let failures = ask(1).unwrap().failures;
        assert!(failures.len() == 1 && failures[0].to_string().contains(cause), "{failures:?}");
        let error = ask(2).unwrap_err();
        assert!(error.is_unverified() && error.to_string().contains("is not met"), "{error}");
    }
}

#[test]
fn appending_and_signing_go_on_while_witnesses_keep_a_client_waiting() {
    let network = Network::new();
    let (log, meeting) = (network.files.open(), Arc::new(Barrier::new(4)));
    let stall = Arc::clone(&meeting);
    let transport = network.transport(move |_, answer| {
        stall.wait();
        stall.wait();
        Ok(answer)
    });
    let client = Witnesses::new(network.policy()).transport(transport);
    thread::scope(|scope| {
        let asking = scope.spawn(|| client.checkpoint(&log, &network.key).unwrap());
        meeting.wait();
        log.append(event(5)).unwrap();
        assert_eq!(log.checkpoint(&network.key).unwrap().claimed_size(), 6);
        meeting.wait();
        assert_eq!(asking.join().unwrap().cosigned.claimed_size(), 5);
    });
}

#[test]
fn a_client_that_another_overtakes_signs_again() {
    let network = Arc::new(Network::new());
    let (direct, rival) =
        (network.transport(|_, answer| Ok(answer)), Mutex::new(Some(Arc::clone(&network))));
    let overtaken = move |url: &str, body: &str, timeout| {
        if let Some(network) = rival.lock().unwrap().take() {
            let log = network.files.open();
            log.append(event(5)).unwrap();
            network.client().checkpoint(&log, &network.key).unwrap();
        }
        direct.post(url, body, timeout)
    };
    let client = Witnesses::new(network.policy()).transport(overtaken);
    let proof = client.prove(&network.files.open(), 2, &network.key).unwrap().cosigned;
    assert_eq!(proof.verify_with(&network.policy()).unwrap().checkpoint().size(), 6);
}

#[test]
fn a_witness_answers_as_the_protocol_says_and_remembers() {
    let network = Network::new();
    let (log, key) = (network.files.open(), &network.key);
    // Every request meets a witness that has just been started.
    let ask = |request: &str| network.start(0).add_checkpoint(request.as_bytes());
    let from = |old_size| log.prove_consistency(old_size, key).unwrap().to_string();
    let first = from(0);
    assert_eq!(ask(&from(3).replacen("old 3", "old 0", 1)).status(), 422);
    assert_eq!(ask(&first).status(), 200);

    log.append(event(5)).unwrap();
    let stale = ask(&from(0));
    assert_eq!(
        (stale.status(), stale.body(), stale.content_type()),
        (409, "5\n", "text/x.tlog.size")
    );
    for (request, status) in [
        ("hello".to_owned(), 400),
        ("x".repeat(Witness::MAX_REQUEST_BYTES + 1), 400),
        (from(5).replacen("old 5", "old 7", 1), 400),
        (from(5).replacen("\n6\n", "\n7\n", 1), 403),
        (log.prove_consistency(5, &crate::support::key()).unwrap().to_string(), 403),
        (Files::with_entries(1).open().prove_consistency(0, key).unwrap().to_string(), 404),
        (from(4).replacen("old 4", "old 5", 1), 422),
        (from(5) + &"\u{2014} stranger AAAAAAAAAAAA\n".repeat(99), 200),
        (from(6), 200),
        (first, 409),
    ] {
        assert_eq!(ask(&request).status(), status, "{request:.300}");
    }

    // A state that cannot be read is never taken for none.
    let state = fs::read_dir(network.states.path().join("0.state")).unwrap().next().unwrap();
    fs::write(state.unwrap().path(), "").unwrap();
    assert_eq!(ask(&from(0)).status(), 500);
}

#[test]
fn of_two_histories_that_race_a_witness_cosigns_one() {
    let network = Network::new();
    let forks = [0, 1, 2, 3].map(|n| {
        let fork = Files::with_entries(0);
        fork.open().copy_from(&network.files.reader()).unwrap();
        fork.open().append(event(n)).unwrap();
        (network.start(0), fork.open().prove_consistency(0, &network.key).unwrap().to_string())
    });
    let start = &Barrier::new(forks.len());
    let mut statuses = thread::scope(|scope| {
        let asking = forks.map(|(witness, request)| {
            scope.spawn(move || {
                (start.wait(), witness.add_checkpoint(request.as_bytes()).status()).1
            })
        });
        asking.map(|thread| thread.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409]);
}

#[test]
fn over_http_a_silent_witness_costs_only_the_timeout() {
    let network = Network::new();
    let serve = |index: usize| {
        let (server, witness) =
            (tiny_http::Server::http("127.0.0.1:0").unwrap(), network.start(index));
        let url = format!("http://{}/prefix/", server.server_addr());
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                assert_eq!(request.url(), "/prefix/add-checkpoint");
                let mut body = Vec::new();
                request.as_reader().read_to_end(&mut body).unwrap();
                let answer = witness.add_checkpoint(&body);
                let response = tiny_http::Response::from_data(answer.body());
                request.respond(response.with_status_code(answer.status())).unwrap();
            }
        });
        url
    };
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_url = format!("http://{}", silent.local_addr().unwrap());
    let policy = network.policy_at([&serve(0), &silent_url, &serve(2)]);

    // The witnesses have a size that this client must first be told.
    let log = network.files.open();
    network.client().checkpoint(&log, &network.key).unwrap();
    log.append(event(5)).unwrap();
    let client = Witnesses::new(policy).timeout(Duration::from_secs(4));
    let failures = client.checkpoint(&log, &network.key).unwrap().failures;
    assert!(
        failures.len() == 1 && failures[0].to_string().starts_with("witness w1: timeout"),
        "{failures:?}"
    );
}
