//! What carries over between agent CLIs, and what does not.
//!
//! The *pinout* is the table of measured differences between the CLIs, and a *pin* is one row of
//! it. Each pin claims that Claude Code and Codex can be driven alike in one respect, and gives the
//! measured verdict on that claim. Kumiki translates the pins that pass without loss. For the two
//! that fail, MCP servers and permissions, each [`Translation`](crate::Translation) says what was
//! lost.
//!
//! ```
//! use kumiki_agent_connector::Cli;
//! use kumiki_agent_connector::pinout::{PinVerdict, pin_by_id, pins_by_verdict};
//!
//! let failed: Vec<_> = pins_by_verdict(PinVerdict::Fail).map(|pin| pin.name).collect();
//! assert_eq!(failed, ["mcp_config", "permission"]);
//! assert!(pin_by_id(4).unwrap().forms.of(Cli::Codex).contains("workspace-write"));
//! ```

mod pins;

use serde::Serialize;

pub use self::pins::PINS;
use crate::Cli;

/// One row of the pinout: a claim that two CLIs can be driven alike, and the verdict on it.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pin {
    /// Its number, from 1.
    pub id: u8,
    /// Its name, such as `exit_code`.
    pub name: &'static str,
    /// What would have to be true for it to pass.
    pub claim: &'static str,
    /// Whether the claim held between Claude Code and Codex.
    pub verdict: PinVerdict,
    /// What was found.
    pub finding: &'static str,
    /// What a translation would lose.
    pub information_loss: Option<InformationLoss>,
    /// What the verdict rests on.
    pub source: &'static str,
    /// Observations that would show the verdict to be wrong.
    pub refutation_conditions: &'static [&'static str],
    /// How each CLI does it.
    pub forms: Forms,
}

/// Whether a pin's claim held.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PinVerdict {
    /// It held.
    Pass,
    /// It held in some cases.
    Partial,
    /// It was refuted.
    Fail,
}

/// What cannot be said in the other CLI's terms.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InformationLoss {
    /// Which way something is lost.
    pub direction: LossDirection,
    /// What Claude Code can express and Codex cannot.
    pub claude_to_codex: &'static str,
    /// What Codex can express and Claude Code cannot.
    pub codex_to_claude: &'static str,
}

/// Which way a translation loses something.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LossDirection {
    /// Both ways.
    Bidirectional,
}

/// The measured form of a pin in each CLI.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
pub struct Forms {
    claude: &'static str,
    codex: &'static str,
    opencode: &'static str,
    pi: &'static str,
    gemini: &'static str,
}

impl Forms {
    /// The form in `cli`.
    pub const fn of(&self, cli: Cli) -> &'static str {
        match cli {
            Cli::Claude => self.claude,
            Cli::Codex => self.codex,
            Cli::Opencode => self.opencode,
            Cli::Pi => self.pi,
            Cli::Gemini => self.gemini,
        }
    }
}

/// All the pins, with how they were measured and what they do not show.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pinout {
    /// The pins, in order.
    pub pins: &'static [Pin],
    /// Their verdicts, counted.
    pub summary: Summary,
    /// When this value was made, in RFC 3339 form. The measurements are older.
    pub generated_at: String,
    /// How the pins were measured.
    pub reference: String,
    /// What the pins do not show.
    pub honest_scope: &'static str,
}

/// How many pins have each verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// All pins.
    pub total: usize,
    /// Pins that pass.
    pub pass: usize,
    /// Pins that partly pass.
    pub partial: usize,
    /// Pins that fail.
    pub fail: usize,
    /// The share that fail, to three decimal places.
    pub falsification_rate: f64,
}

/// The whole pinout.
pub fn pinout() -> Pinout {
    let count = |verdict| pins_by_verdict(verdict).count();
    let (total, fail) = (PINS.len(), count(PinVerdict::Fail));
    let versions: Vec<_> =
        Cli::ALL.iter().map(|cli| format!("{cli} {}", cli.measured_version())).collect();
    Pinout {
        pins: PINS,
        summary: Summary {
            total,
            pass: count(PinVerdict::Pass),
            partial: count(PinVerdict::Partial),
            fail,
            falsification_rate: (1000.0 * fail as f64 / total as f64).round() / 1000.0,
        },
        generated_at: format!("{:.3}", jiff::Timestamp::now()),
        reference: format!(
            "Measured on 2026-12-25 on Linux x86_64 by running {} without a terminal against a \
             scripted model on loopback. The rig is in rig/ and the method in \
             docs/agent-connector.md.",
            versions.join(", ")
        ),
        honest_scope: "The verdicts compare Claude Code with Codex only, at the measured versions, \
            mostly from one run per case. They do not show that the agents do equally good work, \
            and say nothing of real models, subscription logins, macOS, Windows or later versions.",
    }
}

/// The pin with this number.
pub fn pin_by_id(id: u8) -> Option<&'static Pin> {
    PINS.iter().find(|pin| pin.id == id)
}

/// The pins with this verdict, in order.
pub fn pins_by_verdict(verdict: PinVerdict) -> impl Iterator<Item = &'static Pin> {
    PINS.iter().filter(move |pin| pin.verdict == verdict)
}

/// The pins that cannot be translated without loss, in order.
pub fn pins_with_information_loss() -> impl Iterator<Item = &'static Pin> {
    PINS.iter().filter(|pin| pin.information_loss.is_some())
}
