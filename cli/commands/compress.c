/* compress.c - pfw compress: gzip in parallel. */
#include <inttypes.h>
#include <sys/stat.h>

#include "output.h"
#include "writing.h"

typedef struct {
    cli_input input;
    cli_writing writing;
    uint64_t member_bytes;
    const char *sources;
} compress_args;

#define FIELD(member) offsetof(compress_args, member)

static const pfw_option flags[] = {
    {.name = "remove",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(sources),
     .implies = "remove",
     .help = "remove each finished source once its copy is on disk and verified"},
    {.name = "keep",
     .letter = 'k',
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(sources),
     .implies = "keep",
     .help = "keep the sources"},
    {.name = "chunk-size",
     .value = "SIZE",
     .type = PFW_OPTION_SIZE,
     .offset = FIELD(member_bytes),
     .min = 1,
     .fallback = "4MiB",
     .help = "the text in one gzip member, cut back to a line's end"},
    {0},
};

static bool is_directory(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static int run(const cli_call *call, void *untyped)
{
    compress_args *args = untyped;
    cli_writing *writing = &args->writing;
    const char *here = ".";
    pfw_list paths =
        args->input.paths.count || !call->upstream ? args->input.paths : (pfw_list){&here, 1};
    if (paths.count == 0)
        return cli_usage_error(call, "no input given: name a trace or a directory");
    int code = cli_writing_prepare(call, writing);
    if (code != CLI_DONE)
        return code;
    pfw_compress_options options = PFW_INIT(pfw_compress_options);
    options.remove_sources =
        args->sources ? *args->sources == 'r' : call->upstream && !writing->verify_only;
    options.member_bytes = args->member_bytes;

    pfw_error err;
    pfw_reshape_summary *s = &writing->summary;
    pfw_options trace_options = cli_input_begin(&args->input);
    pfw_status status =
        pfw_trace_open(paths.items, paths.count, &trace_options, &args->input.trace, &err);
    if (status == PFW_OK)
        status = pfw_compress(args->input.trace, &options, &writing->how, s, &err);
    else if (status == PFW_ENOTFOUND && call->upstream && paths.count == 1 &&
             is_directory(*paths.items))
        status = PFW_OK;
    if (status == PFW_OK && s->files_read == 0) {
        cli_result_line(call, "No .pfw files found in %s", *paths.items);
    } else if (cli_writing_has_result(writing, status)) {
        cli_result_begin(call, "Gzip Results");
        cli_result_line(call, "Processed: %" PRIu64 "/%" PRIu64 " files", s->files_read,
                        s->files_read + s->files_failed);
        if (!writing->verify_only)
            cli_result_line(call, "Written: %" PRIu64 " bytes", s->bytes_written);
        cli_writing_end_result(call, writing, status);
    }
    cli_input_close(&args->input);
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    {.title = "Input", .flags = cli_path_flags, .offset = FIELD(input)},
    {.flags = cli_thread_flags, .offset = FIELD(input)},
    {.title = "Output", .flags = flags},
    {.flags = cli_level_flags, .offset = FIELD(writing)},
    {.flags = cli_writing_flags, .offset = FIELD(writing)},
    CLI_UPSTREAM_GROUP(FIELD(input)),
    {.flags = cli_watchdog_flags, .upstream_only = true},
    {0},
};

static const cli_example examples[] = {
    {"Replace plain traces with gzipped ones",
     "pfw generate plain 2 5000 --plain && pfw compress plain --remove"},
    {0},
};

static const cli_example upstream_examples[] = {
    {"Replace plain traces with gzipped ones",
     "pfw generate raw 2 5000 --plain && dftracer_pgzip -d raw"},
    {0},
};

const cli_command cli_compress = {
    .name = "compress",
    .operands = "[OPTION]... PATH...",
    .summary = "gzip plain traces, in parallel",
    .description =
        "Writes X.pfw.gz beside each X.pfw, as gzip members of whole lines that any gzip "
        "reads. It keeps the sources unless --remove is given. Even then it keeps a trace that its "
        "job may still be writing, unless --force is given too.",
    .groups = groups,
    .examples = examples,
    .upstream = {.name = "dftracer_pgzip",
                 .differences = "It removes the sources unless --keep is given. It reads the "
                                "working directory if given no input.",
                 .examples = upstream_examples},
    .args_size = sizeof(compress_args),
    .run = run,
};
