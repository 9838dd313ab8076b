/* command.c - the list of commands, and walks over their tables. */
#include "command.h"

#include <stdio.h>
#include <string.h>

#include "args.h"
#include "message.h"

const char *cli_program = "pfw";
const pfw_team *cli_team;

const cli_command *const cli_commands[] = {
    &cli_view,        &cli_count,
    &cli_record,      &cli_analyze,
    &cli_diagnose,    &cli_processes,
    &cli_files,       &cli_timeline,
    &cli_stats,       &cli_aggregate,
    &cli_compare,     &cli_call_tree,
    &cli_chains,      &cli_index,
    &cli_cache,       &cli_info,
    &cli_validate,    &cli_split,
    &cli_merge,       &cli_compress,
    &cli_read,        &cli_organize,
    &cli_reconstruct, &cli_generate,
    &cli_help,        &cli_completion_script,
    &cli_man,         NULL,
};

const cli_command *cli_find_command(const char *name)
{
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

const cli_alias *cli_find_alias(const char *name)
{
    for (const cli_alias *alias = cli_aliases; alias->name; alias++)
        if (strcmp(alias->name, name) == 0)
            return alias;
    return NULL;
}

size_t cli_args_size(const cli_command *command)
{
    return command->args_size ? command->args_size : sizeof(cli_args);
}

bool cli_walk_next(cli_walk *walk)
{
    if (walk->flag && walk->flag[1].type != PFW_OPTION_END) {
        walk->flag++;
        return true;
    }
    const cli_group *group = walk->group ? walk->group + 1 : walk->call->command->groups;
    if ((!group || !group->flags) && walk->call->alias && !walk->in_alias) {
        group = walk->call->alias->groups;
        walk->in_alias = true;
    }
    if (!group || !group->flags)
        return false;
    walk->group = group;
    walk->flag = group->flags;
    return true;
}

cli_label cli_call_label(const cli_call *call)
{
    cli_label label;
    if (call->alias)
        snprintf(label.text, sizeof label.text, "%s", call->alias->name);
    else
        snprintf(label.text, sizeof label.text, "%s %s", cli_program, call->command->name);
    return label;
}

cli_label cli_flag_label(const pfw_option *flag)
{
    cli_label label;
    if (flag->name)
        snprintf(label.text, sizeof label.text, "--%s", flag->name);
    else
        snprintf(label.text, sizeof label.text, "%s", flag->value);
    return label;
}

int cli_value_store(const cli_call *call, const pfw_option *flag, const char *text, void *field)
{
    pfw_error err;
    pfw_status status = pfw_option_set(flag, cli_flag_label(flag).text, text, field, &err);
    return status == PFW_EINVAL ? cli_usage_error(call, "%s", err.message)
                                : cli_exit_code(status, &err);
}
