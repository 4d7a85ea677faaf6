/*
 * Serves a handler written in C, beside the built-in entries, to one MCP client on standard input
 * and output, and records every call in an audit log. It is C99 and also C++11.
 *
 *     cc catalog.c $(pkg-config --cflags --libs kumiki) -o catalog
 *     ./catalog audit-log
 */

#include <stdio.h>
#include <string.h>

#include <kumiki.h>

#define TEXT kumiki_text_of
#define TRY(call)                                                  \
    do {                                                           \
        if ((call) != KUMIKI_RESULT_OK) {                          \
            fprintf(stderr, "catalog: %s\n", kumiki_last_error()); \
            goto done;                                             \
        }                                                          \
    } while (0)

static const char SPEC[] =
    "{\"name\": \"is-speed\", \"description\": \"Tells whether a unit measures speed.\","
    " \"handler\": \"is_speed_v1\", \"inputSchema\": {\"type\": \"object\","
    " \"properties\": {\"unit\": {\"type\": \"string\"}}, \"required\": [\"unit\"]}}";

/* Calls can overlap, so the user data is only read. */
static void is_speed(void *speed, const kumiki_call *call, kumiki_text name, kumiki_text inputs) {
    kumiki_string unit = NULL, dimension = NULL;
    (void)name;
    if (kumiki_json_get(inputs, TEXT("/unit"), &unit) == KUMIKI_RESULT_OK &&
        kumiki_dimension_of(TEXT(unit), &dimension) == KUMIKI_RESULT_OK) {
        kumiki_call_reply(call, TEXT(strcmp(dimension, (char *)speed) == 0 ? "true" : "false"));
    } else {
        kumiki_call_fail(call, KUMIKI_RESULT_INVALID_INPUT, TEXT(kumiki_last_error()));
    }
    kumiki_string_free(dimension);
    kumiki_string_free(unit);
}

static void free_speed(void *speed) {
    kumiki_string_free((kumiki_string)speed);
}

int main(int argc, char **argv) {
    kumiki_log *audit = NULL;
    kumiki_catalog_builder *builder = NULL;
    kumiki_catalog *catalog = NULL;
    kumiki_server *server = NULL;
    kumiki_string speed;
    int code = 2;

    if (argc != 2) {
        fputs("usage: catalog AUDIT_DIR\n", stderr);
        return code;
    }
    TRY(kumiki_log_open(TEXT(argv[1]), KUMIKI_NONE, &audit));
    TRY(kumiki_catalog_builder_new(TEXT("{\"builtins\": true}"), &builder));
    TRY(kumiki_catalog_builder_audit(builder, audit, KUMIKI_NONE));
    TRY(kumiki_catalog_builder_spec(builder, TEXT("is-speed"), TEXT(SPEC)));
    TRY(kumiki_dimension_of(TEXT("m/s"), &speed));
    /* Whether or not this succeeds, the library now frees `speed`. */
    TRY(kumiki_catalog_builder_handler(builder, TEXT("is_speed_v1"), is_speed, (void *)speed,
                                       free_speed));
    TRY(kumiki_catalog_builder_build(builder, &catalog));

    /* An entry that is exposed is also an ordinary tool, which a model sees without searching. */
    TRY(kumiki_server_stdio_with(catalog, TEXT("{\"expose\": [\"is-speed\"]}"), &server));
    TRY(kumiki_server_wait(server, KUMIKI_FOREVER));
    code = 0;

done:
    kumiki_server_free(server);
    kumiki_catalog_free(catalog);
    kumiki_catalog_builder_free(builder);
    kumiki_log_free(audit);
    /* A handler that passed its time limit may still be running. */
    if (kumiki_wait_for_callbacks(5000) != KUMIKI_RESULT_OK) {
        fprintf(stderr, "catalog: %s\n", kumiki_last_error());
    }
    return code;
}
