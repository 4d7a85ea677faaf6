use std::ffi::CStr;
use std::path::Path;
use std::{env, fs};

use kumiki_ffi::*;

/// Replaces the `#if` around each item that needs a feature with a last line in its comment. A host
/// then needs no macro to see a function, and the header cannot disagree with the source.
fn features_as_sentences(header: &str) -> String {
    let (mut rewritten, mut sentence) = (String::new(), None);
    // For each open `#if`, whether it is about a feature.
    let mut open = Vec::new();
    for line in header.lines() {
        if line.contains("FEATURE_") {
            // The constants of an enum repeat its condition.
            if !open.contains(&true) {
                sentence = Some(sentence_for(line));
            }
            open.push(true);
            continue;
        }
        if line.starts_with("#if") {
            open.push(false);
        }
        if line.starts_with("#endif") && open.pop().unwrap() {
            assert_eq!(sentence, None, "an item that needs a feature has no comment");
            continue;
        }
        if let Some(sentence) = sentence.take_if(|_| line == " */") {
            rewritten += &format!(" *\n * {sentence}\n");
        }
        rewritten += &format!("{line}\n");
    }
    rewritten
}

fn sentence_for(condition: &str) -> String {
    let names = condition.split("FEATURE_").skip(1).map(|rest| rest.split(')').next().unwrap());
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    match (condition.contains("&&"), condition.contains("||")) {
        (true, true) => panic!("no sentence fits {condition}"),
        (true, false) => format!("Needs the features {}.", names.join(" and ")),
        (false, _) => format!("Needs the feature {}.", names.join(" or ")),
    }
}

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    let generated = features_as_sentences(str::from_utf8(&generated).unwrap());

    let header = root.join("include/kumiki.h");
    if env::var_os("KUMIKI_UPDATE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(header).unwrap().lines().eq(generated.lines()),
        "include/kumiki.h is stale; run KUMIKI_UPDATE_HEADER=1 cargo test -p kumiki-ffi header"
    );
}

#[test]
fn the_version_macros_are_the_package_s() {
    let macros = format!("{KUMIKI_VERSION_MAJOR}.{KUMIKI_VERSION_MINOR}.{KUMIKI_VERSION_PATCH}");
    assert_eq!(macros, env!("CARGO_PKG_VERSION"));
    // SAFETY: it is a static C string.
    assert_eq!(unsafe { CStr::from_ptr(kumiki_version()) }.to_str(), Ok(&*macros));
}

#[test]
fn zero_never_means_success() {
    let zeroes = include_str!("../../include/kumiki.h").lines().map(str::trim);
    let zeroes: Vec<_> = zeroes.filter_map(|line| line.strip_suffix(" = 0,")).collect();
    assert!(zeroes.contains(&"KUMIKI_OUTCOME_NO_VERDICT"));
    for name in zeroes {
        let undecided = ["_UNSET", "_UNDECIDED", "_UNDETERMINED", "_NO_VERDICT"];
        assert!(undecided.iter().any(|ending| name.ends_with(ending)), "{name} is zero");
    }
}

#[test]
fn the_library_knows_its_features() {
    let has = |name: &str| kumiki_has_feature(name.into());
    assert!(has("catalog") && has("gate") && has("witness") && !has("default"));
    assert_eq!(has("postgres"), cfg!(feature = "postgres"));
    assert!(!kumiki_has_feature(kumiki_text::default()));
}
