/* split.c - pfw split: chunks that can each be read alone. */
#include <inttypes.h>

#include "args.h"

typedef struct {
    cli_args common;
    const char *app_name;
    double chunk_size;
    bool compress;
} split_args;

#define FIELD(member) offsetof(split_args, member)

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(output),
     .fallback = "./split",
     .names = PFW_NAMES_DIRECTORY,
     .help = "where the chunks go"},
    {.name = "app-name",
     .letter = 'n',
     .value = "NAME",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(app_name),
     .fallback = "app",
     .help = "chunks are NAME-1_chunk0.pfw.gz and so on"},
    {.name = "chunk-size",
     .letter = 's',
     .value = "MIB",
     .type = PFW_OPTION_REAL,
     .offset = FIELD(chunk_size),
     .min = 1,
     .fallback = "4",
     .help = "how much of the input, as it is on disk, goes in a chunk"},
    {.name = "compress",
     .letter = 'c',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(compress),
     .help = "gzip the chunks, as is the default"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    split_args *args = untyped;
    cli_writing *writing = &args->common.writing;
    if (args->compress && writing->no_compress)
        return cli_usage_error(call, "--compress conflicts with --no-compress");
    int code = cli_writing_prepare(call, writing);
    if (code == CLI_DONE)
        code = cli_input_open(call, &args->common.input);
    if (code != CLI_DONE)
        return code;
    pfw_split_options options = PFW_INIT(pfw_split_options);
    options.app_name = args->app_name;
    options.chunk_bytes = cli_bytes_of(args->chunk_size);
    pfw_error err;
    pfw_reshape_summary *s = &writing->summary;
    pfw_status status =
        pfw_split(args->common.input.trace, args->common.output, &options, &writing->how, s, &err);
    if (cli_writing_has_result(writing, status)) {
        cli_result_line(call, "Input: %" PRIu64 " files", s->files_read + s->files_failed);
        if (writing->verify_only)
            cli_writing_count_output(call, writing);
        else
            cli_result_line(call, "Output: %" PRIu64 "/%" PRIu64 " chunks, %" PRIu64 " events",
                            s->files_written, s->files_written, s->events);
        cli_writing_end_result(call, writing, status);
    }
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags), {.title = "Output", .flags = flags},
    CLI_WRITING(cli_no_compress_flags),   CLI_WRITING(cli_level_flags),
    CLI_WRITING(cli_writing_flags),       {0},
};

static const cli_example examples[] = {
    {"Chunks of 1 MiB, checked", "pfw split traces -o chunks -s 1 --verify"},
    {0},
};

const cli_command cli_split = {
    .name = "split",
    .operands = "[OPTION]... PATH...",
    .summary = "cut traces into chunks of equal size",
    .description = "Copies every record, in order, into chunks. Each chunk can be read alone: it "
                   "defines the hashes, hosts, ranks and time units that it uses. No other command "
                   "needs split traces.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(split_args),
    .run = run,
};
