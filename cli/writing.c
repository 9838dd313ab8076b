#include "writing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"

#define FIELD(member) offsetof(cli_writing, member)

const pfw_option cli_writing_flags[] = {
    {.name = "force",
     .letter = 'f',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(force),
     .help = "replace earlier output"},
    {.name = "verify",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(verify),
     .help = "read the output back, and keep it only if nothing is lost or changed"},
    {.name = "verify-only",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(verify_only),
     .help = "write nothing, and verify the output of an earlier run"},
    {.name = "verbose",
     .letter = 'v',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(verbose),
     .help = "name each file that is written"},
    {0},
};

const pfw_option cli_level_flags[] = {
    {.name = "compression-level",
     .letter = 'l',
     .value = "N",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(level),
     .help = "from 0, which stores, to 12 (default: -1, which is 4 for compress and else the "
             "quickest)"},
    {0},
};

const pfw_option cli_no_compress_flags[] = {
    {.name = "no-compress",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(no_compress),
     .help = "write plain .pfw files"},
    {0},
};

static void name_file(void *user, const char *path)
{
    (void)user;
    cli_note("wrote %s", path);
}

int cli_writing_prepare(const cli_call *call, cli_writing *writing)
{
    static const pfw_option level_flag = {
        .name = "compression-level", .type = PFW_OPTION_NUMBER, .max = 12};
    writing->summary = PFW_INIT(pfw_reshape_summary);
    pfw_write_options *how = &writing->how;
    *how = PFW_INIT(pfw_write_options);
    how->force = writing->force;
    how->verify = writing->verify_only ? PFW_VERIFY_ONLY : writing->verify;
    how->plain = writing->no_compress;
    how->on_written = writing->verbose ? name_file : NULL;
    if (!writing->level || strcmp(writing->level, "-1") == 0)
        return CLI_DONE;
    uint64_t level = 0;
    int code = cli_value_store(call, &level_flag, writing->level, &level);
    how->level = level ? (int32_t)level : -1;
    return code;
}

bool cli_writing_has_result(const cli_writing *writing, pfw_status status)
{
    return status == PFW_OK || status == PFW_EPARTIAL ||
           (status == PFW_ECORRUPT && writing->how.verify);
}

void cli_writing_count_output(const cli_call *call, const cli_writing *writing)
{
    const pfw_reshape_summary *s = &writing->summary;
    if (writing->verify_only)
        cli_result_line(call, "Checked: %" PRIu64 " events", s->events);
    else
        cli_result_line(call, "Output: %" PRIu64 " files, %" PRIu64 " events", s->files_written,
                        s->events);
}

void cli_writing_end_result(const cli_call *call, const cli_writing *writing, pfw_status status)
{
    if (writing->how.verify)
        cli_result_line(call, "Verification: %s", writing->summary.verified ? "PASSED" : "FAILED");
    cli_result_end(call, status);
}

uint64_t cli_bytes_of(double mebibytes)
{
    double bytes = mebibytes * (1 << 20);
    if (bytes >= (double)INT64_MAX)
        return INT64_MAX;
    return bytes > 0 && bytes < 1 ? 1 : (uint64_t)bytes;
}
