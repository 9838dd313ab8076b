/* compress.c - pfw compress: gzip in parallel. */
#include <inttypes.h>

#include "args.h"

typedef struct {
    cli_args common;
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

static int run(const cli_call *call, void *untyped)
{
    compress_args *args = untyped;
    cli_writing *writing = &args->common.writing;
    pfw_list paths = cli_input_paths(call, &args->common.input);
    if (paths.count == 0)
        return cli_usage_error(call, "no input given: name a trace or a directory");
    int code = cli_writing_prepare(call, writing);
    if (code != CLI_DONE)
        return code;
    pfw_compress_options options = PFW_INIT(pfw_compress_options);
    options.remove_sources = args->sources && *args->sources == 'r';
    options.member_bytes = args->member_bytes;

    pfw_error err;
    pfw_reshape_summary *s = &writing->summary;
    pfw_options trace_options = cli_input_begin(&args->common.input);
    pfw_status status =
        pfw_trace_open(paths.items, paths.count, &trace_options, &args->common.input.trace, &err);
    if (status == PFW_OK)
        status = pfw_compress(args->common.input.trace, &options, &writing->how, s, &err);
    if (status == PFW_OK && s->files_read == 0) {
        cli_result_note(call, "No .pfw files found in", *paths.items);
    } else if (cli_writing_has_result(writing, status)) {
        cli_result_line(call, "Processed: %" PRIu64 "/%" PRIu64 " files", s->files_read,
                        s->files_read + s->files_failed);
        if (!writing->verify_only)
            cli_result_line(call, "Written: %" PRIu64 " bytes", s->bytes_written);
        cli_writing_end_result(call, writing, status);
    }
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    {.title = "Input", .flags = cli_path_flags, .offset = CLI_AT(input)},
    CLI_INPUT(cli_thread_flags),
    {.title = "Output", .flags = flags},
    CLI_WRITING(cli_level_flags),
    CLI_WRITING(cli_writing_flags),
    {0},
};

static const cli_example examples[] = {
    {"Replace plain traces with gzipped ones",
     "pfw generate plain 2 5000 --plain && pfw compress plain --remove"},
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
    .args_size = sizeof(compress_args),
    .run = run,
};
