use serde::Deserialize;

/// The contents of `triage.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Triage {
    /// Whether the task needs a plan.
    pub decision: Decision,
    /// Why.
    pub reasoning: String,
    /// What in the project makes the task clear.
    pub context_signals: Vec<String>,
    /// What leaves it unclear.
    pub ambiguity_signals: Vec<String>,
    /// The task's id.
    pub task_id: Option<String>,
    /// The directory in the project to which the work belongs.
    pub target_root: Option<String>,
}

/// What triage decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// The work may begin without a plan.
    PlanSkip,
    /// The task cannot be done.
    TaskInfeasible,
    /// A plan must come first. Anything that is not understood means this.
    #[default]
    #[serde(other)]
    PlanRequired,
}

impl Triage {
    /// Never fails: a file that cannot be understood asks for a plan, and `reasoning` says
    /// what is wrong with it.
    pub fn parse(json: &str) -> Self {
        let parse = || {
            let members: serde_json::Map<_, _> =
                serde_json::from_slice(&crate::lenient::without_comments(json)?)?;
            if let Some(alias) = ["rationale", "ambiguities", "reason"]
                .iter()
                .find(|alias| members.contains_key(**alias))
            {
                return Err(serde::de::Error::custom(format_args!(
                    "the key `{alias}` is not allowed"
                )));
            }
            serde_json::from_value(
                members.into_iter().filter(|(_, value)| !value.is_null()).collect(),
            )
        };
        parse().unwrap_or_else(|cause: serde_json::Error| Self {
            reasoning: format!("triage.json is invalid: {cause}"),
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_answer_skips_the_plan() {
        let skip =
            Triage::parse(r#"{"decision": "plan_skip", "context_signals": null, "extra": 1}"#);
        assert_eq!(skip.decision, Decision::PlanSkip);
        for json in [
            "",
            "{}",
            r#"["plan_skip"]"#,
            r#"{"decision": "go"}"#,
            r#"{"decision": "plan_skip", "reason": "x"}"#,
        ] {
            assert_eq!(Triage::parse(json).decision, Decision::PlanRequired, "{json}");
        }
    }
}
