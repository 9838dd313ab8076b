/* completion.c - pfw completion: writes a shell's completion script. */
#include <string.h>

#include "args.h"
#include "message.h"
#include "shells/shells.h"

typedef struct {
    cli_args common;
    const char *shell;
} completion_args;

static const char *const shells[] = {"bash", "zsh", "fish", NULL};

static const pfw_option operands[] = {
    {.value = "SHELL",
     .type = PFW_OPTION_TEXT,
     .offset = offsetof(completion_args, shell),
     .choices = shells,
     .help = "the shell to write for"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    const char *shell = ((const completion_args *)untyped)->shell;
    if (!shell)
        return cli_usage_error(call, "no shell given: bash, zsh or fish");
    if (strcmp(shell, "bash") == 0)
        cli_print_bash();
    else if (strcmp(shell, "zsh") == 0)
        cli_print_zsh();
    else
        cli_print_fish();
    return CLI_DONE;
}

static const cli_group groups[] = {
    {.title = "Arguments", .flags = operands},
    {0},
};

static const cli_example examples[] = {
    {"Turn it on in this bash", "eval \"$(pfw completion bash)\""},
    {"A file for a directory on zsh's $fpath", "pfw completion zsh > _pfw"},
    {"A file for ~/.config/fish/completions", "pfw completion fish > pfw.fish"},
    {0},
};

const cli_command cli_completion_script = {
    .name = "completion",
    .operands = "SHELL",
    .summary = "write a shell's completion script",
    .description = "Writes a script that completes commands, options and their values.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(completion_args),
    .run = run,
};
