/* call_tree.h - the steps of pfw call-tree, for an alias that writes more outputs. */
#ifndef CLI_COMMANDS_CALL_TREE_H
#define CLI_COMMANDS_CALL_TREE_H

#include "args.h"

typedef struct {
    cli_args common;
    bool stats_only, json, gzip;

    cli_path path; /* of the main output */
    pfw_tree_write_options options[PFW_MOST_OUTPUTS];
    pfw_output outputs[PFW_MOST_OUTPUTS];
    size_t output_count;
} call_tree_args;

bool cli_tree_has_format(const cli_call *call, const call_tree_args *args);

/* What the flags or the output's name ask for, and else `fallback`. */
pfw_tree_layout cli_tree_layout(const cli_call *call, const call_tree_args *args,
                                pfw_tree_layout fallback);

/* Checks the flags against the main output's layout, and sets args->path. Returns an exit code. */
int cli_tree_check(const cli_call *call, call_tree_args *args, pfw_tree_layout layout);

void cli_tree_add_output(call_tree_args *args, pfw_tree_layout layout, const char *path,
                         uint32_t max_depth);

/* Reads the input, and writes the outputs. Returns an exit code. */
int cli_tree_write(const cli_call *call, call_tree_args *args);

#endif
