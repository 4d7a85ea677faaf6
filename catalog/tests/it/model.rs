//! The real all-MiniLM-L6-v2.

use std::fs;

use kumiki_catalog::{Embedder, ListRequest, SentenceModel};
use serde_json::json;

use crate::support::{names, with_specs};

#[test]
#[ignore = "downloads all-MiniLM-L6-v2"]
fn the_model_agrees_with_onnx_runtime_and_finds_a_paraphrase() {
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/models");
    let model = SentenceModel::from_hub("all-MiniLM-L6-v2", cache).unwrap();
    // How each unit vector starts with ONNX Runtime and the `tokenizers` package.
    let cases = [
        ("Hello, World!", [-0.03818, 0.03291, -0.00546, 0.01437]),
        (
            "files read Text File: Café déjà-vu 東京の天気 unaffable x86_64 ☃",
            [0.06231, 0.04103, 0.00736, -0.06153],
        ),
    ];
    for (text, expected) in cases {
        let vector = model.embed_query(text).unwrap();
        let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
        for (part, expected) in vector.iter().zip(expected) {
            assert!((part / length - expected).abs() < 1e-4, "{text}: {}", part / length);
        }
    }

    let described = [("ls", "Lists a directory."), ("pay", "Sends money.")];
    let specs = described.map(|(name, text)| json!({"name": name, "description": text}));
    let catalog = with_specs(specs).embedder(model).build().unwrap();
    catalog.wait_for_vectors().unwrap();
    assert_eq!(names(&catalog, ListRequest::new().query("what is in this folder"))[0], "ls");
}

#[test]
fn what_is_not_a_model_is_refused_with_the_cause() {
    let dir = tempfile::tempdir().unwrap();
    let cause = || SentenceModel::from_folder(dir.path()).unwrap_err().to_string();
    assert!(cause().contains("config.json: ") && cause().contains("os error 2"), "{}", cause());
    let absent = SentenceModel::from_folder(dir.path()).unwrap_err();
    assert_eq!(absent.io_kind(), Some(std::io::ErrorKind::NotFound));
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        fs::write(dir.path().join(name), "{}").unwrap();
    }
    assert!(cause().contains("config.json: line 1: missing field"), "{}", cause());
    let outside = SentenceModel::from_hub("../up", dir.path()).unwrap_err();
    assert!(outside.to_string().contains("OWNER/NAME"));
}
