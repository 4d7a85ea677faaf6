/*
 * A host with an agent loop of its own takes the gate step by step, with a C function as the check.
 * It is C99 and also C++11.
 *
 *     cc loop.c $(pkg-config --cflags --libs kumiki) -o loop
 *     mkdir project && ./loop project state
 *
 * It releases the work if that is accepted, and prints the run's report. It exits with 0 for
 * accepted, 1 for any other outcome and 2 for an error.
 */

#include <stdio.h>
#include <string.h>

#include <kumiki.h>

#define TEXT kumiki_text_of
#define TRY(call)                                               \
    do {                                                        \
        if ((call) != KUMIKI_RESULT_OK) {                       \
            fprintf(stderr, "loop: %s\n", kumiki_last_error()); \
            goto done;                                          \
        }                                                       \
    } while (0)

/* This contract is read as a draft, because its only check is added later. */
static const char CONTRACT[] =
    "{\"task\": \"Write the answer to answer.txt.\", \"writable\": [\"answer.txt\"]}";

static FILE *open_answer(const char *dir, const char *mode) {
    char path[4096];
    int length = snprintf(path, sizeof path, "%s/answer.txt", dir);
    return length > 0 && (size_t)length < sizeof path ? fopen(path, mode) : NULL;
}

/* The gate calls this for the baseline and for each attempt, each time with a fresh tree. */
static void check_answer(void *user_data, const kumiki_check *check, kumiki_text root) {
    FILE *file = open_answer(root.data, "r");
    int answer;
    (void)user_data;
    if (file == NULL || fscanf(file, "%d", &answer) != 1) {
        kumiki_check_fail(check, TEXT("answer.txt holds no number"));
    } else if (answer != 42) {
        kumiki_check_fail(check, TEXT(answer < 42 ? "that is too low" : "that is too high"));
    } else {
        kumiki_check_pass(check);
    }
    if (file != NULL) {
        fclose(file);
    }
}

/* Your model and its tools go here. This stand-in is right once the prompt has the feedback. */
static bool run_my_agent(const char *dir, const char *prompt) {
    FILE *file = open_answer(dir, "w");
    bool is_written;
    if (file == NULL) {
        return false;
    }
    is_written = fputs(strstr(prompt, "too low") != NULL ? "42" : "41", file) >= 0;
    return fclose(file) == 0 && is_written;
}

static void show_progress(void *stream, kumiki_text event) {
    kumiki_string message;
    if (kumiki_json_get(event, TEXT("/message"), &message) == KUMIKI_RESULT_OK) {
        fprintf((FILE *)stream, "%s\n", message);
    }
    kumiki_string_free(message);
}

int main(int argc, char **argv) {
    kumiki_contract *contract = NULL;
    kumiki_gate *gate = NULL;
    kumiki_run *run = NULL;
    kumiki_string dir = NULL, prompt = NULL, report = NULL, run_id = NULL, released = NULL;
    kumiki_outcome outcome;
    int code = 2;

    if (argc != 3) {
        fputs("usage: loop WORKSPACE STATE\n", stderr);
        return code;
    }
    TRY(kumiki_contract_draft(TEXT(CONTRACT), &contract));
    TRY(kumiki_contract_add_check(contract, TEXT("{\"name\": \"right\"}"), check_answer, NULL, NULL));
    TRY(kumiki_gate_open(TEXT(argv[1]), TEXT(argv[2]), KUMIKI_NONE, NULL, &gate));

    TRY(kumiki_gate_prepare(gate, contract, show_progress, stderr, &run));
    while (kumiki_run_is_open(run)) {
        TRY(kumiki_run_dir(run, &dir));
        TRY(kumiki_run_prompt(run, &prompt));
        if (run_my_agent(dir, prompt)) {
            TRY(kumiki_run_judge(run, show_progress, stderr));
        } else {
            TRY(kumiki_run_abandon(run, TEXT("the agent could not write its answer")));
        }
        kumiki_string_free(prompt);
        kumiki_string_free(dir);
        dir = prompt = NULL;
    }

    TRY(kumiki_run_outcome(run, &outcome, &report));
    if (outcome == KUMIKI_OUTCOME_ACCEPTED) {
        TRY(kumiki_run_id(run, &run_id));
        TRY(kumiki_gate_release(gate, TEXT(run_id), &released));
        fprintf(stderr, "released: %s\n", released);
    }
    puts(report);
    code = outcome == KUMIKI_OUTCOME_ACCEPTED ? 0 : 1;

done:
    kumiki_string_free(released);
    kumiki_string_free(run_id);
    kumiki_string_free(report);
    kumiki_string_free(prompt);
    kumiki_string_free(dir);
    kumiki_run_free(run);
    kumiki_gate_free(gate);
    kumiki_contract_free(contract);
    /* A check that passed its time limit may still be running. */
    if (kumiki_wait_for_callbacks(5000) != KUMIKI_RESULT_OK) {
        fprintf(stderr, "loop: %s\n", kumiki_last_error());
    }
    return code;
}
