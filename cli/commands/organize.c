/* organize.c - pfw organize: events sorted into folders by query. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"

typedef struct {
    cli_args common;
    pfw_list groups;
    double chunk_size;
} organize_args;

#define FIELD(member) offsetof(organize_args, member)

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(output),
     .names = PFW_NAMES_DIRECTORY,
     .help = "where the groups' folders go"},
    {.name = "groups",
     .letter = 'g',
     .value = "NAME:QUERY",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(groups),
     .greedy = true,
     .help = "an event goes to the first group that it matches, else to one with no query, else to "
             "remainder"},
    {.name = "chunk-size",
     .value = "MIB",
     .type = PFW_OPTION_REAL,
     .offset = FIELD(chunk_size),
     .help = "the text in one piece (default: 0, which is 256)"},
    {0},
};

/* texts has room for the names and then the queries. The caller frees the names. */
static int read_groups(const cli_call *call, pfw_list groups, const char **texts)
{
    for (size_t i = 0; i < groups.count; i++) {
        const char *colon = strchr(groups.items[i], ':');
        if (!colon)
            return cli_usage_error(call, "a group is NAME:QUERY, as in 'slow:dur > 1ms', not '%s'",
                                   groups.items[i]);
        if (!(texts[i] = strndup(groups.items[i], (size_t)(colon - groups.items[i]))))
            return cli_out_of_memory();
        texts[groups.count + i] = colon + 1;
    }
    return CLI_DONE;
}

static int organize(const cli_call *call, organize_args *args, const char **texts)
{
    cli_writing *writing = &args->common.writing;
    int code = read_groups(call, args->groups, texts);
    if (code == CLI_DONE)
        code = cli_writing_prepare(call, writing);
    if (code == CLI_DONE)
        code = cli_input_open(call, &args->common.input);
    if (code != CLI_DONE)
        return code;
    pfw_organize_options options = PFW_INIT(pfw_organize_options);
    options.group_count = (uint32_t)args->groups.count;
    options.names = texts;
    options.queries = texts + args->groups.count;
    options.chunk_bytes = cli_bytes_of(args->chunk_size);
    pfw_error err;
    pfw_reshape_summary *s = &writing->summary;
    pfw_status status = pfw_organize(args->common.input.trace, args->common.output, &options,
                                     &writing->how, s, &err);
    if (cli_writing_has_result(writing, status)) {
        cli_result_line(call, "Input: %" PRIu64 " files", s->files_read + s->files_failed);
        cli_writing_count_output(call, writing);
        cli_writing_end_result(call, writing, status);
    }
    return cli_exit_code(status, &err);
}

static int run(const cli_call *call, void *untyped)
{
    organize_args *args = untyped;
    if (!args->common.output || (!args->groups.count && !args->common.writing.verify_only))
        return cli_usage_error(call, "both --output and --groups are needed");
    const char **texts = calloc(2 * args->groups.count + 1, sizeof *texts);
    if (!texts)
        return cli_out_of_memory();
    int code = organize(call, args, texts);
    for (size_t i = 0; i < args->groups.count; i++)
        free((char *)texts[i]);
    free(texts);
    return code;
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags), {.title = "Output", .flags = flags},
    CLI_WRITING(cli_no_compress_flags),   CLI_WRITING(cli_level_flags),
    CLI_WRITING(cli_writing_flags),       {0},
};

static const cli_example examples[] = {
    {"Slow calls, other I/O and the rest",
     "pfw organize traces -o by-kind -g 'slow:dur > 100ms' 'io:exists(io_kind)'"},
    {0},
};

const cli_command cli_organize = {
    .name = "organize",
    .operands = "[OPTION]... PATH... -o DIR --groups NAME:QUERY...",
    .summary = "sort events into folders by query, reversibly",
    .description =
        "Writes each group's events to DIR/NAME/, in pieces that can each be read alone. "
        "The files beside them let 'pfw reconstruct' make the originals again, byte for byte.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(organize_args),
    .run = run,
};
