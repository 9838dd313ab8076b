/* index.c - pfw index: builds, updates or removes the index. */
#include <inttypes.h>
#include <sys/stat.h>

#include "args.h"

typedef struct {
    cli_args common;
    bool drop, json;
} index_args;

#define FIELD(member) offsetof(index_args, member)

static const pfw_option flags[] = {
    {.name = "drop",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(drop),
     .help = "remove the whole store in --index-dir, or else at each PATH"},
    {.name = "json",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(json),
     .help = "write the result as JSON"},
    {0},
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_size(const char *label, uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes / 1024;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        size /= 1024;
    cli_print("%s%.1f %s", label, size, units[unit]);
}

static void print_text(const pfw_index_summary *summary)
{
    cli_print("Indexed %" PRIu64 " file%s with %" PRIu64 " event%s", summary->files_indexed,
              plural(summary->files_indexed), summary->events_indexed,
              plural(summary->events_indexed));
    if (summary->files_fresh)
        cli_print("; %" PRIu64 " already fresh", summary->files_fresh);
    if (summary->files_failed)
        cli_print("; %" PRIu64 " failed", summary->files_failed);
    if (summary->entries_dropped)
        cli_print("; forgot %" PRIu64 " deleted file%s", summary->entries_dropped,
                  plural(summary->entries_dropped));
    print_size("\nThe index takes ", summary->index_bytes);
    print_size(", and the traces ", summary->trace_bytes);
    cli_print("\n");
}

static void print_json(const pfw_index_summary *summary)
{
    cli_print("{\"files_indexed\":%" PRIu64 ",\"files_fresh\":%" PRIu64 ",\"files_failed\":%" PRIu64
              ",\"entries_dropped\":%" PRIu64 ",\"events_indexed\":%" PRIu64
              ",\"trace_bytes\":%" PRIu64 ",\"index_bytes\":%" PRIu64 "}\n",
              summary->files_indexed, summary->files_fresh, summary->files_failed,
              summary->entries_dropped, summary->events_indexed, summary->trace_bytes,
              summary->index_bytes);
}

static void print_result(const cli_call *call, bool json, const pfw_index_summary *summary)
{
    if (json)
        print_json(summary);
    else if (call->alias)
        call->alias->print_summary(call, summary);
    else
        print_text(summary);
}

static int build(const cli_call *call, index_args *args)
{
    int code = cli_input_open(call, &args->common.input);
    if (code != CLI_DONE)
        return code;

    pfw_index_summary summary = PFW_INIT(pfw_index_summary);
    pfw_error err;
    pfw_status status =
        pfw_index_build(args->common.input.trace, &args->common.options.index, &summary, &err);
    if (cli_input_has_result(&args->common.input, status))
        print_result(call, args->json, &summary);
    return cli_exit_code(status, &err);
}

/* Carries on past a store that cannot be removed. */
static int drop_each(pfw_list places, bool json)
{
    int code = CLI_DONE;
    size_t removed = 0;
    for (size_t i = 0; i < places.count; i++) {
        int found = 0;
        pfw_error err;
        pfw_status status = pfw_index_drop(places.items[i], &found, &err);
        if (status != PFW_OK) {
            code = cli_exit_code(status, &err);
            continue;
        }
        removed += found != 0;
        char place[sizeof err.message];
        if (!json)
            cli_print("%s at %s\n", found ? "Removed the index" : "There is no index",
                      pfw_printable(places.items[i], place, sizeof place));
    }
    if (json)
        cli_print("{\"stores_removed\":%zu}\n", removed);
    return code;
}

/* Opens no trace set: the traces may be gone. */
static int drop(const cli_call *call, index_args *args)
{
    if (cli_team)
        return cli_usage_error(call, "--drop is no work for many ranks; run 'pfw index --drop'");
    if (args->common.options.index.rebuild || args->common.input.strict ||
        args->common.input.time_profiling)
        return cli_usage_error(call, "--drop reads no trace, so it conflicts with %s",
                               args->common.options.index.rebuild ? "--force"
                               : args->common.input.strict        ? "--strict"
                                                                  : "--time-profiling");
    /* Given a file, the library would remove the store beside it. */
    struct stat info;
    if (args->common.input.index_dir && stat(args->common.input.index_dir, &info) == 0 &&
        !S_ISDIR(info.st_mode))
        return cli_usage_error(call, "--index-dir %s is not a directory",
                               args->common.input.index_dir);
    if (args->common.input.index_dir)
        return drop_each((pfw_list){&args->common.input.index_dir, 1}, args->json);
    pfw_list paths = cli_input_paths(call, &args->common.input);
    if (paths.count)
        return drop_each(paths, args->json);
    return cli_usage_error(call, "no index given: name the traces' directory, or --index-dir");
}

static int run(const cli_call *call, void *untyped)
{
    index_args *args = untyped;
    return args->drop ? drop(call, args) : build(call, args);
}

static const cli_group groups[] = {
    CLI_INPUT_GROUPS(cli_thread_flags),
    CLI_OPTIONS("Index", pfw_options_of_index),
    {.flags = flags},
    {0},
};

static const cli_example examples[] = {
    {"Index a run, or bring its index up to date", "pfw index traces"},
    {"Keep the index of a read-only run elsewhere", "pfw index traces --index-dir cache"},
    {"Remove the index", "pfw index traces --drop"},
    {0},
};

const cli_command cli_index = {
    .name = "index",
    .operands = "[OPTION]... PATH...",
    .summary = "build, update or remove the index",
    .description =
        "Keeps an index in .dftindex, beside the traces, for all who may read them. It adds the "
        "files that are new or changed, and forgets those that were deleted. Other commands keep "
        "it fresh; without it they use a private cache of limited size. The index "
        "never changes an answer. Standard input and pipes cannot be indexed.\n"
        "Waits for any other process that is writing the index. Exits with 1 if a file could not "
        "be indexed.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(index_args),
    .run = run,
};
