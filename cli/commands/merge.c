/* merge.c - pfw merge: one file from many. */
#include <inttypes.h>
#include <string.h>

#include "args.h"

typedef struct {
    cli_args common;
    bool compress, gzip_only, sort;
} merge_args;

#define FIELD(member) offsetof(merge_args, member)

static const char *const formats[] = {"pfw", "chrome", NULL};

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(output),
     .names = PFW_NAMES_FILE,
     .help = "the file, gzipped if the name ends in .gz (default: combined.pfw, or combined.json)"},
    {.name = "format",
     .value = "FORMAT",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(format),
     .choices = formats,
     .fallback = "pfw",
     .help = "chrome is the JSON that Perfetto opens"},
    {.name = "sort",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(sort),
     .help = "order events by their start, after all metadata"},
    {.name = "memory-budget",
     .value = "SIZE",
     .type = PFW_OPTION_SIZE,
     .offset = CLI_AT(input.memory_budget),
     .min = 1,
     .help = "what --sort holds before it uses a file beside the output (default: 64MiB)"},
    {.name = "compress",
     .letter = 'c',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(compress),
     .help = "add .gz to the name"},
    {.name = "gzip-only",
     .letter = 'g',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(gzip_only),
     .help = "read only the traces named *.gz"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    merge_args *args = untyped;
    cli_writing *writing = &args->common.writing;
    bool as_chrome = strcmp(args->common.format, "chrome") == 0;
    pfw_merge_options options = PFW_INIT(pfw_merge_options);
    options.format = as_chrome ? PFW_FORMAT_CHROME : PFW_FORMAT_TRACE;
    options.sort = args->sort;
    options.gzip_only = args->gzip_only;
    if (!args->common.output)
        args->common.output = as_chrome ? "combined.json" : "combined.pfw";
    if (strcmp(args->common.output, "-") == 0)
        return cli_usage_error(call, "a merge goes to a file; `pfw view` prints records");
    if (args->common.input.memory_budget && !args->sort)
        return cli_usage_error(call, "--memory-budget needs --sort");
    cli_path path;
    int code = cli_path_ending(args->common.output, args->compress ? ".gz" : "", &path);
    if (code == CLI_DONE)
        code = cli_writing_prepare(call, writing);
    if (code == CLI_DONE)
        code = cli_input_open(call, &args->common.input);
    if (code != CLI_DONE)
        return code;
    pfw_error err;
    pfw_reshape_summary *s = &writing->summary;
    pfw_status status =
        pfw_merge(args->common.input.trace, path.text, &options, &writing->how, s, &err);
    if (cli_writing_has_result(writing, status)) {
        cli_result_line(call, "Processed: %" PRIu64 "/%" PRIu64 " files", s->files_read,
                        s->files_read + s->files_failed);
        if (s->files_written || writing->verify_only)
            cli_result_line(call, "Output: %s", path.text);
        cli_result_line(call, "Total events in output: %" PRIu64, s->events);
        cli_writing_end_result(call, writing, status);
    }
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),
    {.title = "Output", .flags = flags},
    CLI_WRITING(cli_level_flags),
    CLI_WRITING(cli_writing_flags),
    {0},
};

static const cli_example examples[] = {
    {"One file, in the order of time", "pfw merge traces --sort -o run.pfw.gz"},
    {"One file for Perfetto", "pfw merge traces --format chrome -o run.json.gz"},
    {0},
};

const cli_command cli_merge = {
    .name = "merge",
    .operands = "[OPTION]... PATH...",
    .summary = "join traces into one file",
    .description = "Copies every record, in the order of files and lines. It adds metadata where "
                   "that is needed for hashes, hosts, ranks and time units to mean what they did.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(merge_args),
    .run = run,
};
