/* read.c - pfw read: a trace's own text, or a part of it. */
#include <errno.h>
#include <pfw/reader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"

typedef struct {
    cli_args common;
    const char *path, *mode, *start, *end;
    bool rebuild, check;
} read_args;

#define FIELD(member) offsetof(read_args, member)

static const char *const modes[] = {"bytes", "line_bytes", "lines", NULL};

static const pfw_option input_flags[] = {
    {.value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(path),
     .names = PFW_NAMES_FILE,
     .help = "a trace, or - for standard input"},
    {.name = "index",
     .letter = 'i',
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(input.index_dir),
     .names = PFW_NAMES_DIRECTORY,
     .help = "the same as --index-dir"},
    {.name = "force-rebuild",
     .letter = 'f',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(rebuild),
     .help = "index this file again first"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "mode",
     .value = "MODE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(mode),
     .choices = modes,
     .fallback = "bytes",
     .help = "exact bytes, the whole lines that begin in a range of bytes, or lines by number"},
    {.name = "start",
     .letter = 's',
     .value = "N",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(start),
     .help = "the first byte, from 0, or the first line, from 1 (default: -1, the beginning)"},
    {.name = "end",
     .letter = 'e',
     .value = "N",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(end),
     .help = "the byte after the last, or the last line (default: -1, the end)"},
    {.name = "check",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(check),
     .help = "print nothing; exit with 0 if the file's index is fresh, else with 1"},
    {0},
};

static bool is_given(const char *bound)
{
    return bound && strcmp(bound, "-1") != 0;
}

static int read_range(const cli_call *call, const read_args *args, pfw_filter *filter)
{
    static const pfw_option start_flag = {.name = "start", .type = PFW_OPTION_SIZE};
    static const pfw_option end_flag = {.name = "end", .type = PFW_OPTION_SIZE};
    bool by_line = strcmp(args->mode, "lines") == 0;
    uint64_t *start = by_line ? &filter->first_line : &filter->start_byte;
    uint64_t *end = by_line ? &filter->last_line : &filter->end_byte;
    int code =
        is_given(args->start) ? cli_value_store(call, &start_flag, args->start, start) : CLI_DONE;
    if (code != CLI_DONE || !is_given(args->end))
        return code;
    code = cli_value_store(call, &end_flag, args->end, end);
    if (*end == 0) { /* to the library that is no bound */
        *start = 2;
        *end = 1;
    }
    return code;
}

static int write_to_file(void *file, const char *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? 0 : ENOMEM;
}

static int check(pfw_trace *trace)
{
    char *json = NULL;
    size_t size = 0;
    pfw_output output = PFW_INIT(pfw_output);
    output.write = write_to_file;
    if (!(output.user = open_memstream(&json, &size)))
        return cli_out_of_memory();
    pfw_error err;
    int code = cli_exit_code(pfw_index_describe(trace, NULL, 0, 0, &output, &err), &err);
    if (fclose(output.user) != 0 || !json)
        code = cli_out_of_memory();
    else if (strstr(json, ",\"fresh\":false"))
        code = CLI_FAILED;
    free(json);
    return code;
}

static int print(read_args *args, const pfw_filter *filter)
{
    pfw_read_options options = PFW_INIT(pfw_read_options);
    options.mode = strcmp(args->mode, "bytes") == 0 ? PFW_READ_BYTES : PFW_READ_LINES;
    pfw_output output = cli_output(NULL, NULL, false);
    pfw_reader *reader;
    pfw_piece *piece;
    pfw_error err;
    pfw_status status = pfw_reader_open(args->common.input.trace, filter, &options, &reader, &err);
    args->common.input.trace = NULL;
    int failure = 0;
    while (status == PFW_OK && !failure &&
           (status = pfw_reader_next(reader, -1, &piece, &err)) == PFW_OK && piece) {
        size_t size;
        const char *text = pfw_piece_text(piece, &size);
        failure = output.write(output.user, text, size);
        pfw_piece_free(piece);
    }
    pfw_reader_close(reader);
    if (failure) {
        err = (pfw_error){.code = status = PFW_EIO, .os_errno = failure};
        snprintf(err.message, sizeof err.message, "cannot write the output: %s", strerror(failure));
    }
    return cli_exit_code(status, &err);
}

static int run(const cli_call *call, void *untyped)
{
    read_args *args = untyped;
    pfw_filter filter = PFW_INIT(pfw_filter);
    if (args->check && (args->start || args->end))
        return cli_usage_error(call, "--check reads nothing, so it takes no range");
    int code = read_range(call, args, &filter);
    cli_input input = args->common.input;
    input.paths = (pfw_list){&args->path, args->path != NULL};
    if (code == CLI_DONE)
        code = cli_input_open(call, &input);
    input.paths = (pfw_list){0};
    args->common.input = input;
    pfw_error err;
    if (code == CLI_DONE && args->rebuild)
        code = cli_exit_code(
            pfw_index_build(args->common.input.trace,
                            &(pfw_index_options){sizeof(pfw_index_options), .rebuild = 1}, NULL,
                            &err),
            &err);
    if (code == CLI_DONE)
        code = args->check ? check(args->common.input.trace) : print(args, &filter);
    return code;
}

static const cli_group groups[] = {
    {.title = "Input", .flags = input_flags},
    CLI_INPUT(cli_thread_flags),
    CLI_INPUT(cli_input_flags),
    CLI_INPUT(cli_index_use_flags),
    {.title = "Reading", .flags = flags},
    {0},
};

static const cli_example examples[] = {
    {"The first ten lines", "pfw read traces/trace-0-of-4.pfw.gz --mode lines --end 10"},
    {"The lines that begin in the second megabyte",
     "pfw read traces/trace-0-of-4.pfw.gz --mode line_bytes -s 1MB -e 2MB"},
    {0},
};

const cli_command cli_read = {
    .name = "read",
    .operands = "[OPTION]... FILE",
    .summary = "print a trace's own text, or a part of it",
    .description = "Prints the decompressed bytes unchanged. With an index it seeks to the start. "
                   "Adjacent ranges give each byte, or each line, exactly once.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(read_args),
    .run = run,
};
