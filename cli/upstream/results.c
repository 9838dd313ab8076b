/* results.c - results in the layouts of dftracer-utils, which scripts parse. */
#include <inttypes.h>

#include "upstream/upstream.h"

static const char rule[] = "==========================================\n";

void upstream_print_line(const cli_call *call, const char *line)
{
    static bool has_title;
    char safe[2 * PATH_MAX];
    if (!has_title)
        cli_print("%s%s\n%s", rule, call->alias->title, rule);
    has_title = true;
    cli_print("  %s\n", pfw_printable(line, safe, sizeof safe));
}

void upstream_end_lines(const cli_call *call, pfw_status status)
{
    if (call->alias->status_label)
        cli_result_line(call, "%s: %s", call->alias->status_label,
                        status == PFW_OK ? "SUCCESS" : "FAILED");
    cli_print("%s", rule);
}

void upstream_print_view(const cli_call *call, const void *summary)
{
    (void)call;
    pfw_summary with_metadata = *(const pfw_summary *)summary;
    with_metadata.events_matched += with_metadata.metadata_written;
    cli_print_view_summary(&with_metadata);
}

void upstream_print_index(const cli_call *call, const void *untyped)
{
    const pfw_index_summary *summary = untyped;
    cli_result_line(call, "Files processed: %" PRIu64, summary->files_indexed);
    cli_result_line(call, "Files skipped: %" PRIu64, summary->files_fresh);
    cli_result_line(call, "Files failed: %" PRIu64, summary->files_failed);
    cli_result_line(call, "Events processed: %" PRIu64, summary->events_indexed);
    cli_result_end(call, PFW_OK);
}
