use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use kumiki_ffi::kumiki_result::{InvalidInput, NullArgument, Unverified};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::audit::{append, signer};
use crate::project::*;
use crate::retention::reader_of;
use crate::support::*;

/// Serves a witness on loopback, as a host would, and gives the text of a policy that needs it. It
/// knows the log of `reader` only if `is_told`.
fn witness_for(reader: &kumiki_reader, key: &str, dir: &Path, is_told: bool) -> String {
    let origin = string(|out| kumiki_reader_origin(Some(reader), key.into(), out)).unwrap();
    let logs = if is_told { json!({origin: [key]}) } else { json!({}) }.to_string();
    let (signer, state) = (signer(&dir.join("witness.key")).0, dir.join("witness"));
    let witness =
        handle(|out| kumiki_witness_open(path(&state), Some(&signer), (&logs).into(), out));
    let witness = witness.unwrap();
    let witness_key = string(|out| kumiki_witness_key(Some(&witness), out)).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(|it| respond(&witness, it.unwrap())));
    format!("log {key}\nwitness second {witness_key} http://{address}\nquorum second\n")
}

fn respond(witness: &kumiki_witness, stream: TcpStream) {
    let mut stream = BufReader::new(stream);
    let head = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let length =
        head.filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut request = vec![0; length.last().unwrap()];
    stream.read_exact(&mut request).unwrap();
    let response = json(|out| kumiki_witness_add_checkpoint(Some(witness), (&request).into(), out));
    let response = response.unwrap();
    let [kind, body] = ["contentType", "body"].map(|name| response[name].as_str().unwrap());
    let (status, length) = (&response["status"], body.len());
    let head = format!("Content-Type: {kind}\r\nContent-Length: {length}\r\nConnection: close");
    write!(stream.get_mut(), "HTTP/1.1 {status} Answer\r\n{head}\r\n\r\n{body}").unwrap();
}

fn policy(text: &str, options: &str) -> Answer<Box<kumiki_policy>> {
    handle(|out| kumiki_policy_parse(text.into(), options.into(), out))
}

fn client(policy: &kumiki_policy) -> Box<kumiki_witnesses> {
    let options = r#"{"timeoutMs": 120000}"#.into();
    handle(|out| kumiki_witnesses_new(Some(policy), options, out)).unwrap()
}

#[test]
fn a_policy_takes_only_what_its_witness_has_cosigned() {
    let temp = tempfile::tempdir().unwrap();
    let (log, (signer, key)) =
        (open_log(&temp.path().join("log")), signer(&temp.path().join("key")));
    append(&log);
    let reader = reader_of(&log);
    let text = witness_for(&reader, &key, temp.path(), true);
    let demanding = policy(&text, "").unwrap();
    let witnesses = client(&demanding);
    let (witnesses, log, signer) = (Some(&*witnesses), Some(&*log), Some(&*signer));

    let bare = string(|out| kumiki_log_checkpoint(log, signer, out)).unwrap();
    let witnessed = json(|out| kumiki_witnesses_checkpoint(witnesses, log, signer, out)).unwrap();
    let cosigned = member(&witnessed, "cosigned");
    assert_eq!(witnessed["failures"], json!([]));
    let check = |policy, it| json(|out| kumiki_policy_verify_checkpoint(Some(policy), it, out));
    assert_eq!(check(&demanding, cosigned).unwrap()["cosignatures"][0]["witness"], "test");
    assert_fails(check(&demanding, (&bare).into()), Unverified, "");
    let elsewhere = policy(&text, r#"{"origin": "another log"}"#).unwrap();
    assert_fails(check(&elsewhere, cosigned), Unverified, "another log");

    let verify_log = |checkpoint| {
        judged(|it, out| {
            kumiki_reader_verify(Some(&reader), checkpoint, none(), Some(&demanding), it, out)
        })
    };
    assert!(verify_log(cosigned).unwrap().0);
    assert_fails(verify_log((&bare).into()), Unverified, "");
    assert_fails(verify_log(none()), NullArgument, "`checkpoint`");

    let verify_proof = |proof| json(|out| kumiki_policy_verify_proof(Some(&demanding), proof, out));
    let proof = json(|out| kumiki_witnesses_prove(witnesses, log, signer, 0, out)).unwrap();
    assert_eq!(verify_proof(member(&proof, "cosigned")).unwrap()["entry"]["action"], "pay");
    let bare_proof = string(|out| kumiki_log_prove(log, signer, 0, out)).unwrap();
    assert_fails(verify_proof((&bare_proof).into()), Unverified, "");

    append(log.unwrap());
    let growth = string(|out| kumiki_log_prove_consistency(log, signer, 1, out)).unwrap();
    let extend = |policy| {
        string(|out| {
            kumiki_policy_verify_consistency(Some(policy), (&growth).into(), cosigned, out)
        })
    };
    let lenient = policy("quorum none\n", &json!({"key": key}).to_string()).unwrap();
    assert_eq!(extend(&lenient).unwrap().lines().nth(1), Some("2"));
    assert_fails(extend(&demanding), Unverified, "");
    assert_fails(policy("quorum nobody\n", ""), InvalidInput, "nobody");
}

#[test]
fn a_receipt_is_replaced_only_with_a_quorum() {
    let project = Project::new();
    let (report, dir) = (project.answered("42"), project.dir.path());
    let reader = handle(|out| kumiki_reader_open(member(&report, "auditDir"), out)).unwrap();
    let load = |is_told| {
        let file = dir.join("policy.txt");
        fs::write(&file, witness_for(&reader, &project.key(), dir, is_told)).unwrap();
        handle(|out| kumiki_policy_load(path(&file), none(), out)).unwrap()
    };
    let witness = |policy: &kumiki_policy| -> Answer<Value> {
        let (gate, run_id) = (Some(&*project.gate), member(&report, "runId"));
        json(|out| kumiki_gate_witness(gate, run_id, Some(&client(policy)), out))
    };
    let (unwilling, policy) = (load(false), load(true));
    assert_fails(witness(&unwilling), Unverified, "404");
    let file = member(&report, "receipt");
    let verify_file = || {
        judged(|it, out| kumiki_policy_verify_receipt_file(Some(&policy), file, none(), it, out))
    };
    assert_fails(verify_file(), Unverified, "");

    assert_eq!(witness(&policy).unwrap(), json!({"receipt": report["receipt"], "failures": []}));
    assert_eq!(verify_file().unwrap().0, kumiki_outcome::Accepted);
    let text = fs::read_to_string(report["receipt"].as_str().unwrap()).unwrap();
    let (text, tree) = ((&text).into(), path(&project.workspace));
    let with_tree =
        judged(|it, out| kumiki_policy_verify_receipt(Some(&policy), text, tree, it, out));
    assert_fails(with_tree, Unverified, "without the change");
}
