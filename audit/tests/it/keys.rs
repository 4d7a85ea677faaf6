use std::{fs, thread};

use kumiki_audit::{SignerKey, VerifierKey};

use crate::support::key;

#[test]
fn a_key_is_saved_privately_and_never_over_another() {
    let (dir, first) = (tempfile::tempdir().unwrap(), key());
    let path = dir.path().join("keys/signer.key");
    first.save(&path).unwrap();
    assert!(key().save(&path).unwrap_err().to_string().contains("signer.key"));
    assert_eq!(SignerKey::load(&path).unwrap().verifier_key(), first.verifier_key());
    assert_eq!(fs::read_dir(dir.path().join("keys")).unwrap().count(), 1);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn racing_callers_get_one_key() {
    let dir = tempfile::tempdir().unwrap();
    let get = || SignerKey::load_or_generate(dir.path().join("k"), "a").unwrap().verifier_key();
    let keys = thread::scope(|scope| [(); 8].map(|()| scope.spawn(get)).map(|t| t.join().unwrap()));
    assert!(keys.iter().all(|key| *key == get()));
}

#[test]
fn the_secret_is_in_no_debug_output_or_message() {
    let (dir, key) = (tempfile::tempdir().unwrap(), key());
    let path = dir.path().join("k");
    key.save(&path).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    let [_, _, name, id, secret] = text.splitn(5, '+').collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(format!("{key:?}"), format!("SignerKey({name}+{id})"));
    for error in [
        text.parse::<VerifierKey>().unwrap_err(),
        text.replace(name, "other").parse::<SignerKey>().unwrap_err(),
        text[..text.len() - 3].parse::<SignerKey>().unwrap_err(),
    ] {
        assert!(error.is_invalid_input() && !format!("{error:?}").contains(&secret[2..12]));
    }

    let utf16: Vec<u8> =
        format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{FEFF} {}\r\n\r\n", text.trim()).into_bytes(), utf16] {
        fs::write(&path, saved).unwrap();
        assert_eq!(SignerKey::load(&path).unwrap().verifier_key(), key.verifier_key());
    }
    let unmarked: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(&path, unmarked).unwrap();
    assert!(SignerKey::load(&path).unwrap_err().to_string().contains("save it as UTF-8"));
}

#[test]
fn bad_names_and_keys_are_refused() {
    for name in ["", "a b", "a+b", "a\u{a0}b", "a\u{1}", &"x".repeat(2000)] {
        assert!(SignerKey::generate(name).unwrap_err().is_invalid_input(), "{name:?}");
    }
    let good = key().verifier_key().to_string();
    assert_eq!(good.parse::<VerifierKey>().unwrap().to_string(), good);
    for text in ["", "name", &good.replace("audit", "other"), &good[..good.len() - 4]] {
        assert!(text.parse::<VerifierKey>().unwrap_err().is_invalid_input(), "{text}");
    }
    // With the neutral point as its key, anyone can sign anything.
    let neutral = std::array::from_fn(|at| u8::from(at == 0));
    assert!(VerifierKey::new("weak", &neutral).unwrap_err().is_invalid_input());
}
