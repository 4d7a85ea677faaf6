//! What only Windows has: forbidden names, handles that block, and junctions.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::process::Command;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::{CheckSpec, Contract, Reason};
use kumiki_agent_connector::testing::ScriptedAgent;

use crate::project::{accepted, assert_paths, checked_by, expect};
use crate::release::three_file_change;
use crate::{CHECK, by_hand, contents, contract, fix, project, shell_check, write};

#[tokio::test]
async fn names_that_windows_cannot_hold_are_set_aside() {
    let project = project();
    let mut expected = contents(&project.root);
    let check = CheckSpec::command("tests", CHECK.split(' '));
    let outcome = by_hand(&project, Contract::new("Fix.").writable(["**"]).check(check), |root| {
        for name in ["GIT~1/hooks/pre-commit", "src/CON", "src/nul.txt", "src/old.", "tests /a"] {
            write(root, name, "planted");
        }
        write(root, "src/answer", "42");
    })
    .await;
    let set_aside = ["GIT~1/hooks/pre-commit", "src/CON", "src/nul.txt", "src/old.", "tests "];
    assert_paths(&outcome.report().set_aside, &set_aside);
    project.gate().release(&accepted(outcome)).await.unwrap();
    expected.insert("src/answer".into(), "42".into());
    assert_eq!(contents(&project.root), expected);
}

#[tokio::test]
async fn a_workspace_with_such_a_name_is_refused_before_any_work() {
    let project = project();
    project.write("nul", "left by a Unix tool");
    let agent = Invocation::new(ScriptedAgent::new([fix()]));
    let error = project.gate().run(&contract(), &agent).await.unwrap_err();
    assert!(error.is_invalid_input() && error.to_string().contains("`nul`"), "{error}");
    project.write(".gitignore", "nul\n");
    expect(&project.gate().run(&contract(), &agent).await.unwrap(), Reason::ChecksPassed, 1);
}

#[tokio::test]
async fn a_check_gets_the_systems_variables_and_each_name_once() {
    let contract = checked_by(shell_check("", "set")).env("Path", r"C:\windows\system32;C:\own");
    let project = project();
    let outcome = project.run(&contract, &ScriptedAgent::new([fix()])).await;
    let file = outcome.verdict().baseline[0].output_file.as_ref().unwrap();
    let printed = fs::read_to_string(outcome.report().run_dir.join(file)).unwrap().to_uppercase();
    let values = |name: &str| {
        Vec::from_iter(printed.lines().filter_map(|line| line.strip_prefix(&format!("{name}="))))
    };
    for name in ["SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "PATH", "TEMP"] {
        assert_eq!(values(name).len(), 1, "{name} in {printed}");
    }
    assert!(values("PATH")[0].ends_with(r"C:\OWN") && values("TMP")[0].contains("SCRATCH"));
    assert!(!printed.contains(r"\\?\"), "{printed}");
}

#[tokio::test]
async fn a_release_refuses_a_file_that_is_open_for_writing_or_cannot_be_moved() {
    const SHARE_ONLY_READING: u32 = 1;
    let project = project();
    let (accepted, before) = (three_file_change(&project).await, contents(&project.root));
    let file = project.root.join("src/answer");
    let writer = File::options().append(true).open(&file).unwrap();
    let error = project.gate().release(&accepted).await.unwrap_err();
    assert!(error.to_string().ends_with("open for writing: src/answer"), "{error}");
    drop(writer);

    let reader = File::options().read(true).share_mode(SHARE_ONLY_READING).open(&file).unwrap();
    project.gate().release(&accepted).await.unwrap_err();
    assert_eq!(contents(&project.root), before);
    drop(reader);
    assert!(project.gate().release(&accepted).await.unwrap().is_judged_tree);
}

#[tokio::test]
#[ignore = "Wine makes no junctions"]
async fn a_junction_is_a_link_and_is_never_followed() {
    let project = project();
    let outcome = by_hand(&project, contract(), |root| {
        write(root, "src/answer", "42");
        let mut make = Command::new("cmd");
        make.args(["/d", "/c", "mklink", "/j"]).arg(root.join("src/out")).arg(&project.root);
        assert!(make.status().unwrap().success() && root.join("src/out").is_symlink());
    })
    .await;
    assert_paths(&outcome.report().set_aside, &["src/out"]);
    assert_eq!(project.read("src/answer"), "0");
}
