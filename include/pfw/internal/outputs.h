/*
 * outputs.h - files that a front makes from traces, under the library's own rules for
 * who may read them and what they may replace.
 *
 * It is not part of the public API, and may change in any release.
 */
#ifndef PFW_INTERNAL_OUTPUTS_H
#define PFW_INTERNAL_OUTPUTS_H

#include <pfw/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Who may read a file. A zeroed one is everyone whom the umask allows. */
typedef struct {
    uint32_t readers, group, owner;
} pfw_readership;

/* Those who can read all the traces, for a file that is to be made at path. */
pfw_status pfw_trace_readership(pfw_trace *trace, const char *path, pfw_readership *out,
                                pfw_error *err);

/* Replaces a file as a pfw_output does, but never gzips. */
pfw_status pfw_write_file(const char *path, const char *data, size_t size,
                          pfw_readership readership, pfw_error *err);

/* Writes lines of JSON as the result of the trace's last call, which gave `status`. Returns that,
 * unless the writing fails. */
pfw_status pfw_write_result(pfw_trace *trace, const pfw_output *output, const char *lines,
                            size_t size, pfw_status status, pfw_error *err);

/* Whether a file is a result or a copy of ours. */
int pfw_wrote_file(const char *path);

pfw_status pfw_ipc_create_for(pfw_readership readership, const char *path,
                              pfw_ipc_compression compression, pfw_ipc_file **out, pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
