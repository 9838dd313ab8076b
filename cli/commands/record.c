/* record.c - pfw record: runs a command under DFTracer. */
#include "record/record.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "args.h"
#include "message.h"

typedef struct {
    cli_args common;
    pfw_list command;
    const char *directory, *tracer;
} record_args;

#define FIELD(member) offsetof(record_args, member)

static const pfw_option operands[] = {
    {.value = "COMMAND",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(command),
     .names = PFW_NAMES_FILE,
     .may_be_empty = true,
     .help = "the program to run, and its arguments"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(directory),
     .names = PFW_NAMES_DIRECTORY,
     .help = "the run folder, which must hold no traces yet (default: pfw-run-DATE-TIME)"},
    {.name = "tracer",
     .value = "PATH",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(tracer),
     .names = PFW_NAMES_FILE,
     .help = "libdftracer_preload.so, or the environment that holds it (default: the active "
             "Python environment)"},
    {0},
};

static void report(const record_folder *folder, record_rank rank, const char *program,
                   const record_usage *usage, size_t traces)
{
    if (!traces && usage->signal)
        cli_warning("%s left no trace in %s: signal %d ended it before the tracer wrote its buffer",
                    program, folder->name, usage->signal);
    else if (!traces)
        cli_warning("%s left no trace in %s: it made no call that the tracer sees, ended in "
                    "exec, or is linked statically",
                    program, folder->name);
    else if (rank.rank == 0)
        cli_note("recorded in %s; next, try 'pfw diagnose %s'", folder->name, folder->name);
}

/* Fills in the usage only if the command ran. */
static int run_command(char *const *argv, const record_folder *folder, record_rank rank,
                       record_usage *usage)
{
    record_child child;
    record_metadata metadata;
    int code = record_child_fork(&child, argv);
    if (code != CLI_DONE)
        goto abandon;
    int64_t start_us = record_now_us();
    code = record_metadata_begin(&metadata, folder, child.pid, rank, start_us);
    if (code != CLI_DONE) {
        record_child_cancel(&child);
        goto abandon;
    }
    code = record_child_release(&child);
    if (code != CLI_DONE) {
        record_metadata_discard(&metadata);
        goto abandon;
    }

    if (record_child_wait(&child, usage) != CLI_DONE) {
        record_metadata_end(&metadata, start_us, NULL);
        return CLI_FAILED;
    }
    code = record_metadata_end(&metadata, start_us, usage);
    report(folder, rank, argv[0], usage, record_folder_tidy(folder, usage->exit_code == 0));
    return usage->exit_code ? usage->exit_code : code;

abandon:
    record_folder_abandon(folder);
    return code;
}

static int record(const record_args *args, char *const *argv, record_rank rank, record_usage *usage)
{
    char library[PATH_MAX];
    record_folder folder;
    int code = record_find_tracer(args->tracer, argv[0], library);
    if (code == CLI_DONE)
        code = record_folder_open(&folder, args->directory, rank);
    if (code != CLI_DONE)
        return code;
    record_hook hook;
    code = record_set_environment(library, &folder);
    if (code == CLI_DONE)
        code = record_hook_install(&hook);
    if (code == CLI_DONE) {
        code = run_command(argv, &folder, rank, usage);
        record_hook_remove(&hook);
    } else {
        record_folder_abandon(&folder);
    }
    close(folder.fd);
    return code;
}

static int run(const cli_call *call, void *untyped)
{
    const record_args *args = untyped;
    if (!args->command.count)
        return cli_usage_error(call, "no command given; try 'pfw record -- python train.py'");
    record_rank rank;
    int code = record_find_rank(&rank);
    if (code != CLI_DONE)
        return code;
    if (rank.size > 1 && !args->directory)
        return cli_usage_error(call, "the %d ranks need one folder; name it with -o", rank.size);

    const char *program = args->command.items[0];
    if (record_is_launcher(program))
        cli_warning("no ranks are recorded this way; put the launcher first, as in '%s ... pfw "
                    "record -o DIR -- PROGRAM'",
                    program);

    char **argv = calloc(args->command.count + 1, sizeof *argv);
    if (!argv)
        return cli_out_of_memory();
    memcpy(argv, args->command.items, args->command.count * sizeof *argv);
    record_usage usage = {0};
    code = record(args, argv, rank, &usage);
    free(argv);
    if (usage.signal)
        record_die_by(usage.signal);
    return code;
}

static const cli_group groups[] = {
    {.title = "Arguments", .flags = operands},
    {.title = "Options", .flags = flags},
    {0},
};

static const cli_example examples[] = {
    {"Record a program", "pfw record -o run -- cp -r traces copy"},
    {"Ask why it is slow", "pfw diagnose run"},
    {0},
};

const cli_command cli_record = {
    .name = "record",
    .operands = "[OPTION]... -- COMMAND...",
    .summary = "run a program under DFTracer",
    .description =
        "Runs COMMAND under DFTracer (pip install dftracer), into a new folder that only you can "
        "read. The program needs no changes, and its annotations are kept if it has any. Streams, "
        "signals and the exit code pass through.\n"
        "The mount table and the kernel's count of CPU time and bytes are recorded too.\n"
        "For a parallel job, put the launcher first, as in 'mpirun -n 4 pfw record -o DIR -- "
        "COMMAND' or the same with srun. All ranks share DIR.",
    .groups = groups,
    .examples = examples,
    .runs_program = true,
    .args_size = sizeof(record_args),
    .run = run,
};
