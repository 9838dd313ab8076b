/* generate.c - pfw generate: writes synthetic traces. */
#include <inttypes.h>

#include "args.h"
#include "message.h"
#include "signals.h"

typedef struct {
    cli_args common;
    const char *directory;
    uint64_t ranks, records, seed, member_bytes, threads;
    bool plain, force;
} generate_args;

#define FIELD(member) offsetof(generate_args, member)

enum { FEWEST_RECORDS = 7 };

static const pfw_option operands[] = {
    {.value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(directory),
     .names = PFW_NAMES_DIRECTORY,
     .help = "where to write; created if it is missing"},
    {.value = "RANKS",
     .type = PFW_OPTION_NUMBER,
     .offset = FIELD(ranks),
     .min = 1,
     .max = UINT32_MAX,
     .fallback = "4",
     .help = "processes, with one file each"},
    {.value = "RECORDS",
     .type = PFW_OPTION_NUMBER,
     .offset = FIELD(records),
     .min = FEWEST_RECORDS,
     .fallback = "100000",
     .help = "records in each file, metadata included"},
    {.value = "SEED",
     .type = PFW_OPTION_NUMBER,
     .offset = FIELD(seed),
     .fallback = "1",
     .help = "the same seed gives the same text"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(directory),
     .names = PFW_NAMES_DIRECTORY,
     .help = "the same as DIR"},
    {.name = "ranks",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     .offset = FIELD(ranks),
     .min = 1,
     .max = UINT32_MAX,
     .help = "the same as RANKS"},
    {.name = "records",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     .offset = FIELD(records),
     .min = FEWEST_RECORDS,
     .help = "the same as RECORDS"},
    {.name = "seed",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     .offset = FIELD(seed),
     .help = "the same as SEED"},
    {.name = "member-bytes",
     .value = "SIZE",
     .type = PFW_OPTION_SIZE,
     .offset = FIELD(member_bytes),
     .help = "start a new gzip member after this much text, as in 4MiB (default: never)"},
    {.name = "plain",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(plain),
     .help = "write .pfw instead of .pfw.gz"},
    {.name = "force",
     .letter = 'f',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(force),
     .help = "replace files that exist"},
    {.name = "threads",
     .letter = 't',
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     .offset = FIELD(threads),
     .min = 1,
     .max = CLI_MAX_THREADS,
     .help = "threads to use (default: the CPUs that this job may use)"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    const generate_args *args = untyped;
    if (!args->directory)
        return cli_usage_error(call, "no directory given");
    if (args->plain && args->member_bytes)
        return cli_usage_error(call, "--member-bytes conflicts with --plain, which writes no gzip");

    pfw_generate_options options = PFW_INIT(pfw_generate_options);
    options.threads = (uint32_t)args->threads;
    options.ranks = (uint32_t)args->ranks;
    options.plain = args->plain;
    options.records = args->records;
    options.seed = args->seed;
    options.member_bytes = args->member_bytes;
    options.force = args->force;
    options.cancel = &cli_cancel;
    pfw_error err;
    pfw_status status = pfw_generate(args->directory, &options, &err);
    if (status == PFW_OK)
        cli_note("wrote %" PRIu64 " %s of %" PRIu64 " records to %s", args->ranks,
                 args->ranks == 1 ? "file" : "files", args->records, args->directory);
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    {.title = "Arguments", .flags = operands},
    {.title = "Options", .flags = flags},
    {0},
};

static const cli_example examples[] = {
    {"A trace to try things on", "pfw generate demo"},
    {"Sixteen ranks of 5,000 records, from seed 7", "pfw generate wide 16 5000 7"},
    {"One small file of plain text", "pfw generate small --ranks 1 --records 100 --plain"},
    {0},
};

const cli_command cli_generate = {
    .name = "generate",
    .operands = "[OPTION]... DIR [RANKS [RECORDS [SEED]]]",
    .summary = "write synthetic traces",
    .description = "Writes DIR/trace-R-of-N.pfw.gz, the traces of a made-up training job, for "
                   "demos, tests and benchmarks.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(generate_args),
    .run = run,
};
