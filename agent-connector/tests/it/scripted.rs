//! The scripted agent that users test with.

use std::fs;
use std::time::Duration;

use kumiki_agent_connector::testing::{ScriptedAgent, ScriptedTurn};
use kumiki_agent_connector::{Cause, Event, Invocation, Mode, OutputFormat, Status};

use crate::support::{per_system, run, run_with_events};

#[tokio::test]
async fn files_and_words_arrive_exactly() {
    let dir = tempfile::tempdir().unwrap();
    let text = "'quotes' $(id) %PATH% & %s \\n \\0101 \\c \0 1 é\r\n".repeat(5000);
    let turn = ScriptedTurn::new()
        .write("-a b/it's.txt", &text)
        .write("gone/x", "")
        .write("a & (é).txt", "odd")
        .write("gone", "a directory is in the way")
        .delete("gone")
        .shell(per_system("cat > prompt; exit 1 # fails", "more > prompt\nexit /b 1"))
        .shell(per_system("if", "no-such-command"))
        .say(&text);
    let invocation = Invocation::new(ScriptedAgent::new([turn])).prompt("it's\n").dir(dir.path());
    let (turn, events) = run_with_events(invocation.env_clear()).await;
    assert_eq!(turn.status, Status::Completed, "{:?}", turn.error);
    assert!(turn.text == text);
    assert!(fs::read_to_string(dir.path().join("-a b/it's.txt")).unwrap() == text);
    assert_eq!(fs::read_to_string(dir.path().join("a & (é).txt")).unwrap(), "odd");
    let prompt = fs::read_to_string(dir.path().join("prompt")).unwrap();
    // Windows' `more` changes the ends of lines.
    assert_eq!(
        if cfg!(windows) { prompt.trim_end() } else { &prompt },
        per_system("it's\n", "it's")
    );
    assert!(!dir.path().join("gone").exists());
    let failed = events.iter().filter_map(|event| match event {
        Event::ToolResult { is_error, .. } => Some(*is_error),
        _ => None,
    });
    assert_eq!(failed.collect::<Vec<_>>(), [false, false, false, true, false, true, true]);
}

#[tokio::test]
async fn a_script_in_json_plays_in_order_and_its_last_turn_repeats() {
    let script = r#"[
        [{"fail": "authentication"}, {"say": "never"}],
        [{"deny": "Write"}, {"usage": {"input": 5, "output": 2}}, {"say": "Done."}]
    ]"#;
    let agent: ScriptedAgent = serde_json::from_str(script).unwrap();
    let invocation = Invocation::new(agent.clone());
    let _ = invocation.invoke(Mode::DryRun).await.unwrap();

    let first = run(invocation.clone().prompt("one")).await;
    assert_eq!((first.cause, first.model_answered), (Some(Cause::Authentication), false));
    let second = run(invocation.clone().prompt("two").resume(first.session_id.unwrap())).await;
    assert_eq!((second.resumed, second.usage.unwrap().total_tokens()), (Some(true), 7));
    assert_eq!(second.denied_tools, ["Write"]);
    assert_eq!(run(invocation.output_format(OutputFormat::Text)).await.text, "Done.\n");
    assert_eq!(agent.prompts(), ["one", "two", ""]);
}

#[tokio::test]
async fn a_scripted_outage_lasts_until_the_timeout() {
    let agent = ScriptedAgent::new([ScriptedTurn::new().retry(Cause::RateLimit)]);
    let turn = run(Invocation::new(agent).stall_timeout(Duration::from_secs(3))).await;
    assert_eq!((turn.status, turn.cause), (Status::TimedOut, Some(Cause::RateLimit)));
    assert!(turn.was_retrying);
}
