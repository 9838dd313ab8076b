/* cache.c - pfw cache: shows or clears the user's cache of indexes. */
#include <inttypes.h>

#include "args.h"

typedef struct {
    cli_args common;
    bool clear, json;
} cache_args;

static const pfw_option flags[] = {
    {.name = "clear",
     .type = PFW_OPTION_SWITCH,
     .offset = offsetof(cache_args, clear),
     .help = "remove every run from the cache"},
    {.name = "json",
     .type = PFW_OPTION_SWITCH,
     .offset = offsetof(cache_args, json),
     .help = "write the result as JSON"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    (void)call;
    const cache_args *args = untyped;
    pfw_error err;
    if (!args->clear) {
        pfw_output output = cli_output(NULL, args->json ? "json" : NULL, false);
        return cli_exit_code(pfw_cache_describe(&output, &err), &err);
    }
    uint64_t runs = 0;
    pfw_status status = pfw_cache_clear(&runs, &err);
    if (args->json)
        cli_print("{\"runs_removed\":%" PRIu64 "}\n", runs);
    else
        cli_print("Removed %" PRIu64 " run%s from the cache\n", runs, runs == 1 ? "" : "s");
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    {.title = "Cache", .flags = flags},
    {0},
};

static const cli_example examples[] = {
    {"Which runs are cached, and what do they take?", "pfw cache"},
    {"Give the space back", "pfw cache --clear"},
    {0},
};

const cli_command cli_cache = {
    .name = "cache",
    .operands = "[OPTION]...",
    .summary = "show or clear your cache of indexes",
    .description =
        "A command that reads traces with no .dftindex keeps their index in a private cache, and "
        "evicts the least recently used runs to stay within its size. Clearing it loses nothing "
        "but time.\n"
        "It is in $PFW_CACHE_DIR, else $XDG_CACHE_HOME/pfwkit, else ~/.cache/pfwkit. "
        "$PFW_CACHE_SIZE sets the size (default: 2GiB), and 0 turns it off.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(cache_args),
    .run = run,
};
