/*
 * team.h - one trace set, read by many processes that see the same files.
 *
 * Each *rank* opens the set with pfw_trace_open_together, and then all make the same calls with
 * the same arguments. These work so: pfw_count, pfw_count_by, pfw_stats, pfw_aggregate,
 * pfw_call_tree, pfw_analyze, pfw_diagnose and pfw_index_build. Any other is PFW_EINVAL.
 *
 * Rank 0 gets the output, the messages and the status that one process would. The others write
 * nothing, and return PFW_OK unless they failed. If any rank fails, the caller must make the
 * callbacks of the others fail too, or they wait for ever; the trace can then only be closed.
 */
#ifndef PFW_TEAM_H
#define PFW_TEAM_H

#include <pfw/pfw.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each callback returns 0, or an errno value that fails the call. */
typedef struct {
    uint32_t struct_size;
    uint32_t rank, size;
    uint32_t cpu_sharers; /* ranks on this one's CPUs, itself too; divides the default threads */

    /* A send meets the other rank's next receive from this one, which has the same size, from 1
     * byte to 64 MiB. It may wait for that. */
    int (*send)(void *user, uint32_t to, const void *data, size_t size);
    int (*receive)(void *user, uint32_t from, void *data, size_t size);
    /* May be NULL. Asked now and then during a long scan whether to go on. */
    int (*check)(void *user);
    void *user;
} pfw_team;

/* As pfw_trace_open. Only rank 0 searches the paths. Streams are refused. */
PFW_API pfw_status pfw_trace_open_together(const char *const *paths, size_t path_count,
                                           const pfw_options *options, const pfw_team *team,
                                           pfw_trace **out, pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
