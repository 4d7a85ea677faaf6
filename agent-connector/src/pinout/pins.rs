use super::{Forms, InformationLoss, LossDirection, Pin, PinVerdict};

/// The six pins, in order.
pub const PINS: &[Pin] = &[
    Pin {
        id: 1,
        name: "headless_invocation",
        claim: "One process takes one prompt, works without a terminal, and exits.",
        verdict: PinVerdict::Pass,
        finding: "Both pass a prompt from stdin to the model intact. Up to 200 KB was tried.",
        information_loss: None,
        source: "`claude --help`, `codex exec --help`, and runs with the prompt on stdin and as an \
            argument",
        refutation_conditions: &[
            "Either CLI needs a terminal, or waits for an answer, after stdin is closed.",
            "Plain text sent on stdin reaches the model changed or cut short.",
            "Either CLI stays running after its turn has ended.",
        ],
        forms: Forms {
            claude: "claude -p",
            codex: "codex exec -",
            opencode: "opencode run --dir DIR",
            pi: "pi -p",
            gemini: "gemini, with the prompt on stdin or in --prompt=TEXT",
        },
    },
    Pin {
        id: 2,
        name: "output_format",
        claim: "Progress is printed as JSON lines that map onto the same events.",
        verdict: PinVerdict::Pass,
        finding: "Both give a session id, text, tool calls, tool results, tokens and a final event.",
        information_loss: None,
        source: "captured output of successful, denied, interrupted and failed runs of both CLIs",
        refutation_conditions: &[
            "Either CLI prints an event that is not one JSON object on one line.",
            "The session id, the answer or the tokens cannot be read from a completed turn.",
            "A turn that ended normally cannot be told from one that did not by its events.",
        ],
        forms: Forms {
            claude: "--output-format stream-json --verbose; ends with `result`",
            codex: "--json; ends with `turn.completed` or `turn.failed`",
            opencode: "--format json; has no final event",
            pi: "--mode json; ends with `agent_settled`",
            gemini: "-o stream-json; ends with `result`",
        },
    },
    Pin {
        id: 3,
        name: "mcp_config",
        claim: "One description of an MCP server means the same to both.",
        verdict: PinVerdict::Fail,
        finding: "Claude Code takes JSON and Codex TOML, and each has settings that the other lacks.",
        information_loss: Some(InformationLoss {
            direction: LossDirection::Bidirectional,
            claude_to_codex: "Codex merges the server into its configuration, whereas \
                Claude Code's --strict-mcp-config replaces all other servers. If a server fails to \
                start, Codex can report that or go on without it, but not both.",
            codex_to_claude: "A server's `required` and `default_tools_approval_mode` have no place \
                in Claude Code's JSON.",
        }),
        source: "runs of both CLIs with a working and with a broken stdio MCP server",
        refutation_conditions: &[
            "Both CLIs accept the same file or flag for an MCP server.",
            "A mapping exists under which every JSON configuration survives a trip to TOML and \
                back.",
            "A mapping exists under which `required` and approval modes survive a trip to JSON and \
                back.",
        ],
        forms: Forms {
            claude: "JSON: --strict-mcp-config --mcp-config=JSON --allowedTools=mcp__NAME",
            codex: "TOML: -c mcp_servers.NAME.command=... \
                -c mcp_servers.NAME.default_tools_approval_mode=\"approve\"",
            opencode: "JSON: `mcp` in the variable OPENCODE_CONFIG_CONTENT",
            pi: "code: -e FILE, an extension that calls pi.registerMcpServer",
            gemini: "JSON: `mcpServers` in the project's .gemini/settings.json, or in an extension \
                under GEMINI_CLI_HOME",
        },
    },
    Pin {
        id: 4,
        name: "permission",
        claim: "One statement of what the agent may do means the same to both.",
        verdict: PinVerdict::Fail,
        finding: "Claude Code has an allow-list of tools; Codex has three sandbox tiers.",
        information_loss: Some(InformationLoss {
            direction: LossDirection::Bidirectional,
            claude_to_codex: "No tier says \"edit files but run no commands\", or allows one \
                command and not another.",
            codex_to_claude: "No list of tools says \"run any command, but write only here and \
                reach no network\".",
        }),
        source: "runs of both CLIs that write a file and run a command, inside and outside the \
            workspace, under each setting",
        refutation_conditions: &[
            "Every allow-list has a tier that permits exactly the same actions.",
            "Every tier has an allow-list that permits exactly the same actions.",
            "Both CLIs accept the same flag or file for permissions.",
        ],
        forms: Forms {
            claude: "--allowedTools=Write,Bash and --permission-mode; writes are denied by default",
            codex: "-s read-only (the default), workspace-write or danger-full-access",
            opencode: "`permission` in OPENCODE_CONFIG_CONTENT; writes and commands are allowed by \
                default",
            pi: "--tools LIST, or an extension that blocks calls; everything is allowed by default",
            gemini: "--approval-mode default, auto_edit or yolo, or --policy FILE, in a trusted \
                folder",
        },
    },
    Pin {
        id: 5,
        name: "session_resume",
        claim: "A later process can continue a conversation by the id that the first one printed.",
        verdict: PinVerdict::Pass,
        finding: "Both keep the id and send the earlier prompt to the model. Given an unknown id \
            that is not a UUID, Codex silently starts afresh.",
        information_loss: None,
        source: "the model requests of resumed runs of both CLIs, with known and unknown ids",
        refutation_conditions: &[
            "Either CLI prints no session id when run without a terminal.",
            "A resumed turn does not send the earlier conversation to the model.",
            "Resuming by a valid id gives another id.",
        ],
        forms: Forms {
            claude: "--resume ID",
            codex: "codex exec [FLAGS] resume ID",
            opencode: "--session ID",
            pi: "--session ID",
            gemini: "--resume ID",
        },
    },
    Pin {
        id: 6,
        name: "exit_code",
        claim: "The exit code tells how the turn went, in the same way for both.",
        verdict: PinVerdict::Partial,
        finding: "Both exit 0 on success and 1 on a provider failure. Both also exit 0 after a \
            denied tool, a failed command or an empty answer, and they differ on signals and flags.",
        information_loss: None,
        source: "the exit codes of both CLIs under HTTP errors, broken streams, denials and signals",
        refutation_conditions: &[
            "Either CLI exits 0 after a provider failure, which would make this a fail.",
            "Either CLI exits with a code other than 0 after a normal turn, which would make this \
                a fail.",
            "Both give the same code in every case, and never 0 after a denial, which would make \
                this a pass.",
        ],
        forms: Forms {
            claude: "1 on a provider failure or unknown flag; 0 after SIGINT; 143 after SIGTERM",
            codex: "1 on a provider failure, SIGINT or SIGTERM; 2 on an unknown flag",
            opencode: "1 on a provider failure; 0 at the output-token limit",
            pi: "0 on a provider failure in JSON mode; 1 without credentials",
            gemini: "the HTTP status modulo 256; 41 without credentials; 55 in an untrusted folder",
        },
    },
];
