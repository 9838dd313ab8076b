/*
 * upstream.h - the programs of dftracer-utils, as translations to our commands.
 *
 * Nothing outside this folder knows their flags, defaults or printed layouts.
 */
#ifndef CLI_UPSTREAM_UPSTREAM_H
#define CLI_UPSTREAM_UPSTREAM_H

#include "args.h"

/* A flag that is checked and then ignored, since it cannot change a result. */
#define HINT(flag, placeholder, kind, ...)                                                         \
    {.name = (flag), .value = (placeholder), .type = PFW_OPTION_##kind, .hint = true, __VA_ARGS__}
#define TUNING .help = "a tuning hint; no effect on results"

/* The places of switches in cli_args.of_alias. */
enum { NO_SAVE, ANALYZE, KEEP_STAGING };

/* flags.c. Each ends with a group that has no flags. */
extern const cli_group upstream_groups[], upstream_view_groups[], upstream_aggregator_groups[],
    upstream_tree_groups[], upstream_index_groups[], upstream_split_groups[],
    upstream_merge_groups[], upstream_reader_groups[], upstream_organize_groups[],
    upstream_reconstruct_groups[];

/* defaults.c: each is an alias's `run`. */
int upstream_view(const cli_call *call, cli_args *args);
int upstream_stats(const cli_call *call, cli_args *args);
int upstream_aggregate(const cli_call *call, cli_args *args);
int upstream_pgzip(const cli_call *call, cli_args *args);
int upstream_call_tree(const cli_call *call, cli_args *args);

/* duql.c: refuses what is no plain filter, and adds --duql to the queries. */
int upstream_take_duql(const cli_call *call, cli_args *args);

/* grouped.c: dftracer_view with --group-by or --agg. */
int upstream_view_grouped(const cli_call *call, cli_args *args);

/* The field of a flag that the call has. */
void *upstream_field(const cli_call *call, cli_args *args, const char *flag);

/* results.c: the layouts that scripts parse. */
void upstream_print_line(const cli_call *call, const char *line);
void upstream_end_lines(const cli_call *call, pfw_status status);
void upstream_print_view(const cli_call *call, const void *summary);
void upstream_print_index(const cli_call *call, const void *summary);

#endif
