/*
 * Takes a scripted agent through the acceptance gate, releases its work, and verifies the
 * receipt. It is C99 and also C++11.
 *
 *     cc gate.c $(pkg-config --cflags --libs kumiki) -o gate
 *     mkdir project && ./gate project state
 *
 * A third argument replaces the contract with a file, and a fourth replaces the agent, as with
 * '{"cli": "claude", "allowEdits": true}'. It prints the verified verdict, and exits with 0 for
 * accepted, 1 for rejected, 2 for an error, 3 for needs clarification and 4 for no verdict.
 */

#include <stdio.h>
#include <string.h>

#include <kumiki.h>

#define TEXT kumiki_text_of
#define TRY(call)                                               \
    do {                                                        \
        if ((call) != KUMIKI_RESULT_OK) {                       \
            fprintf(stderr, "gate: %s\n", kumiki_last_error()); \
            goto done;                                          \
        }                                                       \
    } while (0)

static const char CONTRACT[] =
    "{\"task\": \"Write the answer to answer.txt.\", \"writable\": [\"answer.txt\"],"
    " \"checks\": [{\"name\": \"right\", \"command\": [\"grep\", \"-qx\", \"42\", \"answer.txt\"]}]}";

/* This scripted agent claims success twice, but is right only the second time. */
static const char AGENT[] =
    "{\"script\": ["
    " [{\"write\": {\"path\": \"answer.txt\", \"content\": \"41\"}}, {\"say\": \"Done.\"}],"
    " [{\"write\": {\"path\": \"answer.txt\", \"content\": \"42\"}}, {\"say\": \"Done.\"}]]}";

/* A callback may call the library. */
static void show_progress(void *stream, kumiki_text event) {
    kumiki_string type, message;
    if (kumiki_json_get(event, TEXT("/type"), &type) != KUMIKI_RESULT_OK) {
        return;
    }
    if (kumiki_json_get(event, TEXT("/message"), &message) == KUMIKI_RESULT_OK) {
        fprintf((FILE *)stream, "%s: %s\n", type, message);
    } else if (strcmp(type, "agent") != 0) {
        fprintf((FILE *)stream, "%s\n", type);
    }
    kumiki_string_free(message);
    kumiki_string_free(type);
}

static int exit_code(kumiki_outcome outcome) {
    switch (outcome) {
    case KUMIKI_OUTCOME_ACCEPTED: return 0;
    case KUMIKI_OUTCOME_REJECTED: return 1;
    case KUMIKI_OUTCOME_NEEDS_CLARIFICATION: return 3;
    default: return 4;
    }
}

int main(int argc, char **argv) {
    kumiki_contract *contract = NULL;
    kumiki_agent *agent = NULL;
    kumiki_gate *gate = NULL;
    kumiki_string key = NULL, report = NULL, run_id = NULL, released = NULL;
    kumiki_string receipt = NULL, verdict = NULL;
    kumiki_outcome outcome;
    kumiki_text tree = KUMIKI_NONE;
    int code = 2;

    if (argc < 3 || argc > 5) {
        fputs("usage: gate WORKSPACE STATE [CONTRACT_FILE [AGENT_JSON]]\n", stderr);
        return code;
    }
    TRY(argc > 3 ? kumiki_contract_load(TEXT(argv[3]), &contract)
                 : kumiki_contract_parse(TEXT(CONTRACT), &contract));
    TRY(kumiki_agent_new(TEXT(argc > 4 ? argv[4] : AGENT), NULL, &agent));
    TRY(kumiki_gate_open(TEXT(argv[1]), TEXT(argv[2]), KUMIKI_NONE, NULL, &gate));
    TRY(kumiki_gate_verifier_key(gate, &key));

    TRY(kumiki_gate_run(gate, KUMIKI_MODE_EXECUTE, contract, agent, show_progress, stderr,
                        &outcome, &report));
    if (outcome == KUMIKI_OUTCOME_ACCEPTED) {
        TRY(kumiki_json_get(TEXT(report), TEXT("/runId"), &run_id));
        TRY(kumiki_gate_release(gate, TEXT(run_id), &released));
        fprintf(stderr, "released: %s\n", released);
        tree = TEXT(argv[1]);
    }

    /* Anyone who has the receipt and the key can do the rest. */
    TRY(kumiki_json_get(TEXT(report), TEXT("/receipt"), &receipt));
    TRY(kumiki_receipt_verify_file(TEXT(receipt), TEXT(key), tree, &outcome, &verdict));
    fprintf(stderr, "verified %s\nwith the key %s\n", receipt, key);
    puts(verdict);
    code = exit_code(outcome);

done:
    kumiki_string_free(verdict);
    kumiki_string_free(receipt);
    kumiki_string_free(released);
    kumiki_string_free(run_id);
    kumiki_string_free(report);
    kumiki_string_free(key);
    kumiki_gate_free(gate);
    kumiki_agent_free(agent);
    kumiki_contract_free(contract);
    return code;
}
