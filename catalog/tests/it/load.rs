use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, io};

use kumiki_catalog::{Catalog, Code, ListRequest, Scan, Source};
use serde_json::json;
use tempfile::tempdir;

use crate::support::{assert_fails, names, with_specs};

fn spec(name: &str) -> String {
    format!("{{\n\"name\": \"{name}\",\n\"description\": \"天気 🌦\",\n\"handler\": \"echo\"\n}}\n")
}

fn write(dir: &Path, file: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(dir.join(file).parent().unwrap()).unwrap();
    fs::write(dir.join(file), bytes).unwrap();
}

fn open(dir: &Path) -> Catalog {
    with_specs([]).directory(dir).build().unwrap()
}

#[tokio::test]
async fn specs_load_the_same_however_they_were_saved() {
    let dir = tempdir().unwrap();
    let utf16 = |text: String, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let marked = |name| format!("\u{FEFF}{}", spec(name).replace('\n', "\r\n"));
    let files = [
        ("a.JSON", spec("a").into_bytes()),
        ("deep/er/b.json", marked("b").into_bytes()),
        ("c.json", utf16(marked("c"), u16::to_le_bytes)),
        ("d.json", utf16(marked("d"), u16::to_be_bytes)),
        ("e.json", utf16(spec("e"), u16::to_le_bytes)),
        ("f.json", utf16(spec(" f "), u16::to_be_bytes)),
        ("g.json", format!("\u{FEFF}{}", marked("g")).into_bytes()),
        ("i.json", format!("# A note.\n{}", spec("i")).into_bytes()),
        ("h.json", format!("// Saved with CR.\r{}", spec("h").replace('\n', "\r")).into_bytes()),
    ];
    files.iter().for_each(|(file, bytes)| write(dir.path(), file, bytes));
    for other in ["README.md", "a.json~", "._a.json", ".vscode/settings.json"] {
        write(dir.path(), other, "\0");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(dir.path(), dir.path().join("deep/loop")).unwrap();

    let catalog = open(dir.path());
    let report = catalog.report();
    assert_eq!((report.entries, report.problems, report.ignored.len()), (9, vec![], 4));
    for name in ["a", "b", "c", "d", "e", "f", "g", "h", "i"] {
        assert_eq!(catalog.execute(name, json!({})).await.unwrap().spec().description(), "天気 🌦");
    }
}

#[tokio::test]
async fn each_bad_spec_is_reported_with_file_line_and_cause() {
    let dir = tempdir().unwrap();
    let huge = spec(&"x".repeat(4 << 20));
    let twin = spec("good");
    let bad: [(&str, &[u8], Option<usize>, &str); 13] = [
        (
            "comma.json",
            b"{\"name\": \"typo\", /* a\r\nb */ \"description\": \"\"\r\n\"step\": 1}",
            Some(3),
            "expected `,`",
        ),
        (
            "step.json",
            b"{\"name\": \"s\",\n\"step\": \"one\",\n\"description\": \"\"}",
            Some(2),
            "`step` must be an integer",
        ),
        ("nameless.json", b"{\"description\": \"\"}", Some(1), "no `name`"),
        ("blank.json", b"{\"name\": \" \"}", Some(1), "`name` must not be empty"),
        ("twice.json", b"{\"name\": \"t\",\n\"name\": \"u\"}", Some(2), "`name` appears twice"),
        ("array.json", b"[\"a\", \"b\"]", Some(1), "one JSON object"),
        ("unclosed.json", b"{\"name\": \"open\",\n/* A note.\n}", Some(3), "EOF"),
        ("slash.json", b"{\"name\": \"noted\",\n/ A note.\n}", None, "starts no comment"),
        (
            "mac.json",
            b"{\"name\": \"mac\",\r\r\"step\": \"one\", \"description\": \"\"}",
            Some(3),
            "`step` must be",
        ),
        ("empty.json", b"", Some(1), "empty"),
        ("latin.json", b"{\n\"name\": \"caf\xE9\"}", Some(2), "save it as UTF-8"),
        ("huge.json", huge.as_bytes(), None, "at most 4194304 bytes"),
        ("twin.json", twin.as_bytes(), Some(2), "duplicate name \"good\", already taken by"),
    ];
    write(dir.path(), "good.json", spec("good"));
    bad.iter().for_each(|(file, bytes, ..)| write(dir.path(), file, bytes));

    let catalog = open(dir.path());
    let problems = catalog.report().problems;
    assert_eq!(problems.len(), bad.len());
    for (file, _, line, cause) in bad {
        let problem = problems.iter().find(|problem| problem.location.ends_with(file)).unwrap();
        assert!(problem.line == line && problem.cause.contains(cause), "{problem}");
    }
    assert!(catalog.list(&ListRequest::new()).unwrap().entries[0].path.ends_with("good.json"));
    assert_fails(catalog.execute("typo", json!({})).await, Code::InvalidSpec, "comma.json:3");
    assert_fails(catalog.execute("noted", json!({})).await, Code::InvalidSpec, "slash.json");
    assert_fails(catalog.execute("nameless", json!({})).await, Code::InvalidSpec, "no `name`");
}

#[cfg(unix)]
#[test]
fn what_is_not_a_readable_file_is_reported() {
    let dir = tempdir().unwrap();
    std::os::unix::fs::symlink("gone", dir.path().join("dangling.json")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(dir.path().join("socket.json")).unwrap();
    let problems = open(dir.path()).report().problems;
    assert!(problems[0].cause.starts_with("cannot follow the link"));
    assert_eq!(problems[1].cause, "not a regular file");

    let error = Catalog::builder().directory(dir.path().join("absent")).build().unwrap_err();
    assert!(error.to_string().contains("absent: No such file"), "{error}");
}

#[tokio::test]
async fn a_reload_takes_in_additions_changes_and_removals() {
    let dir = tempdir().unwrap();
    for name in ["a", "b", "c"] {
        write(dir.path(), &format!("{name}.json"), spec(name));
    }
    let catalog = open(dir.path());
    for name in ["b", "c"] {
        assert!(catalog.execute(name, json!({})).await.is_ok());
    }
    assert!(names(&catalog, ListRequest::new().query("city")).is_empty());
    let after_b = catalog.list(&ListRequest::new().limit(2)).unwrap().next_cursor.unwrap();

    let schema = r#""inputSchema": {"required": ["city"], "properties": {"city": {}}}, "handler""#;
    write(dir.path(), "b.json", spec("b").replace("\"handler\"", schema));
    write(dir.path(), "d.json", spec("d"));
    for file in ["a.json", "c.json"] {
        fs::remove_file(dir.path().join(file)).unwrap();
    }
    assert_fails(catalog.execute("a", json!({})).await, Code::InvalidSpec, "a.json");
    let stale = catalog.list(&ListRequest::new().detail(true)).unwrap();
    assert_eq!(stale.entries[0].members["error"]["code"], "invalid-spec");

    let report = catalog.reload().unwrap();
    assert_eq!([report.entries, report.added, report.changed, report.removed], [2, 1, 1, 2]);
    assert_fails(catalog.execute("b", json!({})).await, Code::InvalidInputs, "city");
    assert_fails(catalog.execute("c", json!({})).await, Code::EntryNotFound, "");
    assert_eq!(names(&catalog, ListRequest::new().query("city")), ["b"]);
    assert_eq!(names(&catalog, ListRequest::new().cursor(after_b)), ["d"]);

    drop(dir);
    assert!(catalog.reload().is_err());
    assert_eq!(names(&catalog, ListRequest::new()), ["b", "d"]);
}

#[tokio::test]
async fn an_edit_that_was_undone_is_forgotten_at_the_next_reload() {
    let dir = tempdir().unwrap();
    write(dir.path(), "a.json", spec("a"));
    let catalog = open(dir.path());
    write(dir.path(), "a.json", spec("a").replace("echo", "other"));
    assert_fails(catalog.execute("a", json!({})).await, Code::HandlerNotRegistered, "other");
    write(dir.path(), "a.json", spec("a"));
    catalog.reload().unwrap();
    assert!(catalog.execute("a", json!({})).await.is_ok());
}

#[tokio::test]
async fn polling_reports_each_change() {
    let dir = tempdir().unwrap();
    let catalog = open(dir.path());
    let (reports, mut heard) = tokio::sync::mpsc::unbounded_channel();
    let changes = async {
        for (text, counts) in
            [(spec("a"), [1, 0, 0]), (spec("b"), [1, 1, 0]), ("{".into(), [0, 1, 1])]
        {
            write(dir.path(), "new.tmp", text);
            fs::rename(dir.path().join("new.tmp"), dir.path().join("one.json")).unwrap();
            let report: kumiki_catalog::LoadReport = heard.recv().await.unwrap();
            assert_eq!([report.added, report.removed, report.problems.len()], counts);
        }
    };
    tokio::select! {
        () = changes => {}
        _ = catalog.poll(Duration::from_millis(5), |report| reports.send(report.unwrap()).unwrap()) => {}
    }
}

/// Counts its reads. Each scan finds 50 names that the one before did not have.
#[derive(Default)]
struct Counting {
    scans: AtomicUsize,
    reads: Arc<AtomicUsize>,
}

impl Source for Counting {
    fn scan(&self, scan: &mut Scan) -> io::Result<()> {
        let generation = self.scans.fetch_add(1, SeqCst);
        (0..50).for_each(|n| scan.found(format!("{generation}-{n}")));
        Ok(())
    }

    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.reads.fetch_add(1, SeqCst);
        Ok(spec(location).into())
    }
}

#[tokio::test]
async fn specs_are_read_on_first_use_into_a_bounded_cache() {
    let source = Counting::default();
    let reads = source.reads.clone();
    let catalog = with_specs([]).source(source).cached_specs(2).build().unwrap();
    catalog.list(&ListRequest::new()).unwrap();
    assert_eq!(reads.swap(0, SeqCst), 50);
    // The third name pushes out the second, since the first has been used again.
    for (name, expected) in [("0-1", 1), ("0-1", 0), ("0-2", 1), ("0-3", 1), ("0-1", 0), ("0-2", 1)]
    {
        catalog.execute(name, json!({})).await.unwrap();
        assert_eq!(reads.swap(0, SeqCst), expected, "{name}");
    }
}

#[test]
fn a_list_never_sees_half_a_reload() {
    let catalog = with_specs([]).source(Counting::default()).build().unwrap();
    std::thread::scope(|scope| {
        let reloads = scope.spawn(|| (0..50).for_each(|_| drop(catalog.reload().unwrap())));
        while !reloads.is_finished() {
            let names = names(&catalog, ListRequest::new().limit(100));
            let generation = |name: &String| name.split('-').next().map(str::to_owned);
            assert_eq!(
                names.iter().filter(|name| generation(name) == generation(&names[0])).count(),
                50
            );
        }
    });
}

#[test]
fn a_spec_may_have_comments_and_trailing_commas() {
    let spec =
        "// Weather\n{\"name\": \"a\", /* why */ \"description\": \"b // c\", \"handler\": \"h\",}";
    let spec: kumiki_catalog::Spec = spec.parse().unwrap();
    assert_eq!((spec.name(), spec.description()), ("a", "b // c"));
}
