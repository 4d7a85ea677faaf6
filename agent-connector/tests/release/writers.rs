//! A user, or a program of theirs, who writes while a release is under way.

use std::fs;

use kumiki_agent_connector::RecordResult;

use crate::project::*;
use crate::{describe, gate_with_hook, project, three_file_change};

#[tokio::test]
async fn a_file_saved_after_the_comparison_is_kept_and_the_release_undone() {
    for path in ["src/lib.sh", "src/old", "src/new"] {
        let project = project();
        let accepted = three_file_change(&project).await;
        let file = project.root.join(path);
        let save = move || fs::write(&file, "mine").unwrap();
        let gate = gate_with_hook(&project, RecordResult::Started, save);
        let error = gate.release(&accepted).await.unwrap_err();
        assert!(error.is_refused() && error.to_string().contains(path), "{error}");

        let expected = crate::project();
        assert_eq!(describe(&project), describe(expected.write(path, "mine")));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_that_is_open_for_writing_is_not_replaced() {
    use std::io::Write;
    use std::sync::{Arc, OnceLock};

    let project = project();
    let accepted = three_file_change(&project).await;
    let (path, opened) = (project.root.join("src/lib.sh"), Arc::new(OnceLock::new()));
    let shared = Arc::clone(&opened);
    let open = move || _ = shared.set(fs::File::options().append(true).open(&path).unwrap());
    let late = gate_with_hook(&project, RecordResult::Started, open).release(&accepted).await;
    let early = project.gate().release(&accepted).await;
    for error in [late.unwrap_err(), early.unwrap_err()] {
        assert!(error.to_string().ends_with("open for writing: src/lib.sh"), "{error}");
    }
    opened.get().unwrap().write_all(b"# mine\n").unwrap();
    assert_eq!(project.read("src/lib.sh"), format!("{BROKEN}# mine\n"));
}

#[tokio::test]
async fn a_reader_holds_nothing_back_and_the_replaced_files_are_kept() {
    let project = project();
    let accepted = three_file_change(&project).await;
    let _reader = fs::File::open(project.root.join("src/lib.sh")).unwrap();
    let released = project.gate().release(&accepted).await.unwrap();
    assert!(released.is_judged_tree && released.warnings.is_empty(), "{released:?}");
    let kept = released.kept_in.unwrap();
    assert_eq!(project.read(kept.join("src/lib.sh")), BROKEN);
    assert_eq!(project.read(kept.join("src/old")), "old\n");
}

#[tokio::test]
async fn files_and_directories_can_trade_places_and_trade_back() {
    let project = Project::new();
    project
        .write("src/a/deep/file", "a")
        .write("src/b", "b")
        .shell("chmod 750 src/a; mkdir src/a/empty");
    let before = describe(&project);
    let script =
        format!("{FIX}; rm -r src/a src/b; echo a > src/a; mkdir src/b; ln -s ../a src/b/link");
    let accepted = accepted(project.attempt(contract(), &script).await);
    let full = kumiki_agent_connector::testing::MemoryJournal::failing_after(1);
    let gate =
        kumiki_agent_connector::gate::Gate::new(&project.root, &project.state, full).unwrap();
    assert!(gate.release(&accepted).await.unwrap_err().is_journal());
    assert_eq!(describe(&project), before);

    assert!(project.gate().release(&accepted).await.unwrap().is_judged_tree);
    assert_eq!(
        project.shell("find src | sort; cat src/b/link"),
        "src\nsrc/a\nsrc/b\nsrc/b/link\nsrc/lib.sh\na\n"
    );
}

#[tokio::test]
async fn a_release_waits_for_a_snapshot_and_keeps_the_next_one_out() {
    let project = project();
    let accepted = three_file_change(&project).await;
    let root = project.root.clone();
    let assert_locked = move || assert!(fs::File::open(&root).unwrap().try_lock_shared().is_err());
    let gate = gate_with_hook(&project, RecordResult::Success, assert_locked);

    let snapshot = fs::File::open(&project.root).unwrap();
    snapshot.lock_shared().unwrap();
    let mut release = std::pin::pin!(gate.release(&accepted));
    let moment = std::time::Duration::from_millis(200);
    assert!(tokio::time::timeout(moment, &mut release).await.is_err());
    assert_eq!(project.read("src/lib.sh"), BROKEN);
    drop(snapshot);
    release.await.unwrap();
}

#[tokio::test]
async fn a_conflict_is_reported_without_the_control_characters_in_its_name() {
    let project = project();
    let script = format!("{FIX}; echo new > \"src/$(printf '\\033[2J\\nx')\"");
    let accepted = accepted(project.attempt(contract(), &script).await);
    project.write("src/\x1b[2J\nx", "mine");
    let error = project.gate().release(&accepted).await.unwrap_err();
    assert!(error.to_string().ends_with(r"src/\u{1b}[2J\nx"), "{error}");
}
