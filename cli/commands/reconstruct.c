/* reconstruct.c - pfw reconstruct: undoes pfw organize. */
#include <inttypes.h>

#include "args.h"

typedef struct {
    cli_args common;
    const char *organized;
    bool original_names;
} reconstruct_args;

#define FIELD(member) offsetof(reconstruct_args, member)

static const pfw_option input_flags[] = {
    {.value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(organized),
     .names = PFW_NAMES_DIRECTORY,
     .help = "the output of 'pfw organize', or a folder above one or more"},
    {.name = "directory",
     .letter = 'd',
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(organized),
     .names = PFW_NAMES_DIRECTORY,
     .help = "the same"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(output),
     .names = PFW_NAMES_DIRECTORY,
     .help = "where the traces go, each as STEM_chunk0.pfw.gz"},
    {.name = "original-names",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(original_names),
     .help = "name and gzip each trace as its original was"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    reconstruct_args *args = untyped;
    cli_writing *writing = &args->common.writing;
    if (!args->organized || (!args->common.output && !writing->verify_only))
        return cli_usage_error(call, "both the organized folder and --output are needed");
    int code = cli_writing_prepare(call, writing);
    if (code != CLI_DONE)
        return code;
    pfw_reconstruct_options options = PFW_INIT(pfw_reconstruct_options);
    options.original_names = args->original_names;
    pfw_options run_options = cli_input_begin(&args->common.input);
    pfw_error err;
    pfw_reshape_summary *s = &writing->summary;
    pfw_status status = pfw_reconstruct(args->organized, args->common.output, &run_options,
                                        &options, &writing->how, s, &err);
    if (cli_writing_has_result(writing, status)) {
        cli_result_line(call, "Input: %" PRIu64 " pieces", s->files_read);
        cli_writing_count_output(call, writing);
        cli_writing_end_result(call, writing, status);
    }
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    {.title = "Input", .flags = input_flags},
    CLI_INPUT(cli_thread_flags),
    {.title = "Output", .flags = flags},
    CLI_WRITING(cli_no_compress_flags),
    CLI_WRITING(cli_level_flags),
    CLI_WRITING(cli_writing_flags),
    {0},
};

static const cli_example examples[] = {
    {"There", "pfw organize traces -o there -g 'slow:dur > 1ms'"},
    {"And back", "pfw reconstruct there -o back --original-names"},
    {0},
};

const cli_command cli_reconstruct = {
    .name = "reconstruct",
    .operands = "[OPTION]... DIR -o DIR",
    .summary = "make the originals of organized traces",
    .description = "Writes each original's decompressed bytes exactly, damage included, and checks "
                   "them. It needs every piece, unaltered, but no index.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(reconstruct_args),
    .run = run,
};
