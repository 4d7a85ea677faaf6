//! [proptest](https://docs.rs/proptest) strategies for this crate's types.
//!
//! ```
//! use kumiki_agent_connector::{Agent, strategies};
//! use proptest::prelude::*;
//!
//! proptest!(|(cli in strategies::cli(), text in strategies::prompt())| {
//!     let quoted = cli.quote(&text);
//!     prop_assert_eq!(cli.quote(&quoted), quoted);
//! });
//! ```

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

#[cfg(feature = "gate")]
pub use crate::gate::contract::strategies::contract;
use crate::testing::ScriptedTurn;
use crate::{Cause, Cli, InvokeOptions, OutputFormat, PromptVia};

/// Any built-in CLI.
pub fn cli() -> impl Strategy<Value = Cli> {
    select(Cli::ALL)
}

/// Prompts that are not blank. They often contain text that CLIs and shells mistake for something
/// else: flags, subcommands, `@paths`, quotes and newlines.
pub fn prompt() -> impl Strategy<Value = String> {
    const TRAPS: &[&str] = &[
        "-p",
        "--",
        "--help",
        "help",
        "resume",
        "/usage",
        "@README.md",
        "$(id)",
        "`id`",
        "'",
        "\"",
        "\\",
        "; echo",
        "%s",
        "日本語",
    ];
    let piece = prop_oneof![select(TRAPS).prop_map(String::from), "[a-z]{1,8}", "[^\\s\\x00]{1,4}"];
    (vec(piece, 1..6), select(&[" ", "\n", ""][..])).prop_map(|(pieces, gap)| pieces.join(gap))
}

/// Options that every built-in CLI accepts. They name no program and no directory.
pub fn invoke_options() -> impl Strategy<Value = InvokeOptions> {
    const ARGS: &[&str] = &["--verbose", "--tools", "read", "--name=value", "two words"];
    let formats = [OutputFormat::Events, OutputFormat::Json, OutputFormat::Text];
    let input = (prompt(), any::<bool>(), option::of(select(formats.to_vec())));
    let flags = (
        vec(select(ARGS).prop_map(String::from), 0..4),
        option::of("[a-z][a-z0-9./-]{0,15}"),
        option::of("[0-9a-f]{8}-[0-9a-f]{4}"),
    );
    let env = btree_map("TEST_[A-Z]{1,6}", option::of("[ -~]{0,12}"), 0..3);
    let limits = (option::of(0..600_000_u64), option::of(0..600_000_u64));
    (input, flags, env, limits).prop_map(|(input, flags, env, limits)| {
        let (prompt, as_argument, output_format) = input;
        let (args, model, resume) = flags;
        // Codex cannot take `-` as an argument, and pi cannot take a prompt that starts with `@`.
        let as_argument = as_argument && prompt != "-" && !prompt.starts_with('@');
        InvokeOptions {
            prompt: Some(prompt),
            prompt_via: as_argument.then_some(PromptVia::Argument),
            output_format,
            args,
            model,
            resume,
            env,
            timeout_ms: limits.0,
            stall_timeout_ms: limits.1,
            ..InvokeOptions::default()
        }
    })
}

/// Turns that write, delete, talk, are denied or fail. They run no shell step, always end by
/// themselves, and touch only a few short paths under `src/`, `tests/` and `docs/`.
pub fn scripted_turn() -> impl Strategy<Value = ScriptedTurn> {
    const CAUSES: &[Cause] =
        &[Cause::Authentication, Cause::RateLimit, Cause::Provider, Cause::OutputLimit];
    let step = (0..4, "(src|tests|docs)/[a-c]\\.txt", prompt());
    (vec(step, 0..5), option::weighted(0.2, select(CAUSES))).prop_map(|(steps, failure)| {
        let turn =
            steps.into_iter().fold(ScriptedTurn::new(), |turn, (kind, path, text)| match kind {
                0 => turn.write(path, text),
                1 => turn.delete(path),
                2 => turn.say(text),
                _ => turn.deny("write"),
            });
        failure.into_iter().fold(turn, ScriptedTurn::fail)
    })
}
