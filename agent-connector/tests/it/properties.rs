use kumiki_agent_connector::testing::ScriptedAgent;
use kumiki_agent_connector::{
    ActionExecutor, Invocation, InvokeOptions, Mode, Status, Turn, strategies,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn dry_run(invocation: Invocation) -> Turn {
    block_on(invocation.invoke(Mode::DryRun)).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        // Starting a process is slow there.
        cases: if cfg!(windows) { 16 } else { 128 },
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn extra_arguments_pass_unchanged_and_no_prompt_looks_like_a_flag(
        cli in strategies::cli(),
        options in strategies::invoke_options(),
    ) {
        let json = serde_json::to_string(&options).unwrap();
        prop_assert_eq!(&serde_json::from_str::<InvokeOptions>(&json).unwrap(), &options);
        let command = dry_run(Invocation::new(cli).options(options.clone())).command;
        let args = &options.args;
        prop_assert!(args.is_empty() || command.windows(args.len()).any(|words| words == args));
        if options.prompt_via.is_some() {
            let prompt = options.prompt.unwrap();
            let [.., before, last] = &command[..] else { unreachable!() };
            let is_bare = *last == prompt && (!prompt.starts_with('-') || before == "--");
            prop_assert!(is_bare || *last == format!("--prompt={prompt}"), "{command:?}");
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_shown_command_splits_back_into_its_words(
        args in proptest::collection::vec(strategies::prompt(), 0..4),
    ) {
        let turn = dry_run(Invocation::new(kumiki_agent_connector::CommandLine::new("echo").args(&args)));
        let executor = ActionExecutor::builder().dry_run(true).build();
        prop_assert_eq!(block_on(executor.execute(&turn.command_line())).unwrap().command, turn.command);
    }

    #[test]
    fn whatever_a_script_holds_a_rehearsal_gives_a_reason_for_refusing(
        script in "(sudo|env|sh|find|rm|cd|-c|-S|-é|--u=|-exec|[ /~*$()`'\"\\\\|;&<>#=é]){0,30}",
    ) {
        let executor = ActionExecutor::builder().dry_run(true).build();
        for line in [format!("sh -c '{}'", script.replace('\'', r"'\''")), format!("env {script}")] {
            let execution = block_on(executor.execute(&line)).unwrap();
            prop_assert_ne!(execution.error.is_some(), serde_json::json!(execution.status) == "dry-run");
        }
    }

    #[test]
    fn a_scripted_turn_fails_only_if_its_script_says_so(turn in strategies::scripted_turn()) {
        let dir = tempfile::tempdir().unwrap();
        let steps = serde_json::json!(turn);
        let fails = steps.as_array().unwrap().iter().any(|step| step.get("fail").is_some());
        let invocation = Invocation::new(ScriptedAgent::new([turn])).dir(dir.path());
        let turn = block_on(invocation.invoke(Mode::Execute)).unwrap();
        prop_assert_eq!(turn.status, if fails { Status::Failed } else { Status::Completed });
    }
}
