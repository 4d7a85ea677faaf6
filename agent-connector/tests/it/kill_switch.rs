//! Pulling a kill switch through its directory.

use std::fs;

use kumiki_agent_connector::{KillLevel, KillSwitch, Status};

use crate::support::{HANG, per_system, run, shell};

#[tokio::test]
async fn another_process_stops_a_running_agent() {
    let dir = tempfile::tempdir().unwrap();
    let switch = KillSwitch::watching(dir.path().join("new/switch")).unwrap();
    let rename = per_system("mv", "ren");
    let script = format!("echo enough> .draft && {rename} .draft abort && {HANG}");
    let agent = shell(&script).dir(switch.dir().unwrap());
    let turn = run(agent.kill_switch(switch)).await;
    assert_eq!((turn.status, turn.error.as_deref()), (Status::Aborted, Some("enough")));
}

#[tokio::test]
async fn a_stop_lasts_until_the_file_is_gone_and_the_host_resets() {
    let dir = tempfile::tempdir().unwrap();
    let (switch, file) = (KillSwitch::watching(&dir).unwrap(), dir.path().join("abort"));
    let status = async || run(shell("exit 0").kill_switch(switch.clone())).await.status;
    fs::write(&file, "").unwrap();
    switch.reset();
    assert_eq!(status().await, Status::Aborted);
    fs::remove_file(&file).unwrap();
    assert_eq!(status().await, Status::Aborted);
    switch.reset();
    assert_eq!(status().await, Status::Completed);
}

#[test]
fn a_files_name_gives_the_level() {
    for (name, level) in [
        ("pause", Some(KillLevel::Pause)),
        ("abort", Some(KillLevel::Abort)),
        ("HALT.txt", Some(KillLevel::Halt)),
        (".DS_Store", None),
    ] {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(name), "\u{feff}why\r\n").unwrap();
        let switch = KillSwitch::watching(&dir).unwrap();
        assert_eq!(switch.level(), level, "{name}");
        assert_eq!(switch.reason(), (level > Some(KillLevel::Pause)).then(|| "why".into()));
        fs::remove_file(dir.path().join(name)).unwrap();
        assert_eq!(switch.level(), level.filter(|it| *it != KillLevel::Pause), "{name}");
    }
}

#[test]
fn any_other_file_aborts_and_is_named_but_not_read() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("passwords.txt"), "s3cret").unwrap();
    let switch = KillSwitch::watching(&dir).unwrap();
    assert_eq!(switch.level(), Some(KillLevel::Abort));
    let reason = switch.reason().unwrap();
    assert!(reason.contains("passwords.txt") && !reason.contains("s3cret"), "{reason}");
}

#[test]
fn a_directory_that_is_gone_aborts() {
    let dir = tempfile::tempdir().unwrap();
    let switch = KillSwitch::watching(&dir).unwrap();
    // On Windows a directory cannot be removed in the moment when the switch lists it.
    assert!((0..1000).any(|_| fs::remove_dir(&dir).is_ok()));
    assert!(switch.reason().unwrap().contains("unreadable"));
}

#[test]
fn a_pull_in_one_process_writes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    KillSwitch::watching(&dir).unwrap().halt("interrupted");
    assert_eq!(KillSwitch::watching(&dir).unwrap().level(), None);
}

#[test]
fn a_path_that_is_no_directory_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(KillSwitch::watching(file.path()).unwrap_err().is_invalid_input());
    assert!(KillSwitch::watching("").unwrap_err().is_invalid_input());
}
