/* job_totals.c - the facts about the whole job that the replay needs. */
#include <math.h>
#include <stdlib.h>

#include "ops/diagnose/measure/profile.h"

enum {
    FEWEST_FOR_A_TAIL = 10,
    SMALLEST_FAMILY = 10 /* of files with one pattern */
};

static void total_scopes(pfw_profile *p)
{
    pfw_scope_figures *all = &p->scopes[PFW_ALL_SCOPES];
    for (const pfw_call_group *group = PFW_GROUPS(p); group < PFW_GROUPS(p) + PFW_GROUP_COUNT(p);
         group++) {
        pfw_usage_merge(&p->scopes[group->scope].usage[group->kind], &group->usage);
        pfw_usage_merge(&all->usage[group->kind], &group->usage);
    }
    for (size_t i = 1; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i))
        p->scopes[PFW_FILES(p)[i].scope].files++;
    for (const pfw_scope_figures *scope = p->scopes; scope < all; scope++) {
        all->failures += scope->failures;
        all->unsized += scope->unsized;
        all->aggregates += scope->aggregates;
        all->files += scope->files;
    }
}

/* The application's files are judged unless others take much more of the job. A library's brief
 * calls, which name no file, do not make it the application's. */
static void choose_focus(pfw_profile *p)
{
    p->focus = p->settings->scope;
    if (p->focus != PFW_SCOPES)
        return;
    p->focus = PFW_APPLICATION;
    for (pfw_scope scope = PFW_TEMPORARY; scope < PFW_SYSTEM; scope++) {
        pfw_usage chosen = pfw_usage_total(p->scopes[p->focus].usage),
                  other = pfw_usage_total(p->scopes[scope].usage);
        int64_t most = 0;
        for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++)
            most = PFW_MAX(most, PFW_PROCESSES(p)[i].exposed[scope].length);
        bool matters = (double)most >= p->settings->limits.medium_share * (double)p->yardstick;
        if (other.calls &&
            (!chosen.calls || (!p->scopes[p->focus].files && other.time > chosen.time) ||
             (matters && other.time > 2 * chosen.time)))
            p->focus = scope;
    }
}

static int by_identity(const void *a, const void *b, void *profile)
{
    const pfw_process_figures *all = PFW_PROCESSES((pfw_profile *)profile);
    return pfw_process_order(&all[*(const uint32_t *)a].thread, &all[*(const uint32_t *)b].thread);
}

static int by_rank(const void *a, const void *b, void *profile)
{
    const pfw_process_figures *all = PFW_PROCESSES((pfw_profile *)profile);
    uint64_t x = (uint64_t)all[*(const uint32_t *)a].rank,
             y = (uint64_t)all[*(const uint32_t *)b].rank;
    return x != y ? (x > y) - (x < y) : by_identity(a, b, profile);
}

static void list_hosts(pfw_profile *p, const uint32_t *order)
{
    pfw_host_figures *host = NULL;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p) && !p->hosts.failed; i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[order[i]];
        if (!host || pfw_process_order(&(pfw_thread){.host = host->name},
                                       &(pfw_thread){.host = process->thread.host}) != 0) {
            if (!(host = (void *)pfw_buf_room(&p->hosts, sizeof *host)))
                return;
            *host = (pfw_host_figures){process->thread.host, PFW_NO_INTERVAL, 0};
            p->hosts.size += sizeof *host;
        }
        host->processes++;
        pfw_interval_widen(&host->life, process->life);
        pfw_interval_widen(&p->job, process->life);
    }
}

/* A wrong clock moves both the start and the end of a host, by about the same. */
static void check_clocks(pfw_profile *p)
{
    const pfw_host_figures *hosts = PFW_ITEMS(&p->hosts, pfw_host_figures), *first = hosts;
    size_t count = PFW_LENGTH(&p->hosts, pfw_host_figures);
    int64_t longest = 0, shift = 0;
    for (size_t i = 0; i < count; i++) {
        first = hosts[i].life.start < first->life.start ? &hosts[i] : first;
        longest = PFW_MAX(longest, pfw_interval_length(hosts[i].life));
    }
    for (size_t i = 0; i < count; i++) {
        int64_t start = pfw_interval_length((pfw_interval){first->life.start, hosts[i].life.start});
        int64_t end = pfw_interval_length((pfw_interval){first->life.end, hosts[i].life.end});
        shift = PFW_MAX(shift, PFW_MIN(start, end));
    }
    if ((double)shift > p->settings->limits.clock_skew_seconds * 1e9 && shift > longest / 20 &&
        pfw_job_time(p) == pfw_interval_length(p->job))
        p->clock_skew = shift;
    p->yardstick = p->clock_skew ? longest : pfw_job_time(p);
}

static bool list_processes(pfw_profile *p)
{
    size_t count = PFW_PROCESS_COUNT(p);
    uint32_t *order = (void *)pfw_buf_room(&p->order, count * sizeof *order);
    if (!order)
        return false;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_identity, p);
    p->job = PFW_NO_INTERVAL;
    list_hosts(p, order);
    p->job = p->job.start > p->job.end ? (pfw_interval){0, 0} : p->job;
    check_clocks(p);
    qsort_r(order, count, sizeof *order, by_rank, p);
    return !p->hosts.failed;
}

static bool list_members(pfw_profile *p)
{
    pfw_process_figures *all = PFW_PROCESSES(p);
    const pfw_process_figures *last = NULL;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p) && !p->members.failed; i++) {
        uint32_t number = PFW_ITEMS(&p->order, uint32_t)[i];
        if (pfw_is_helper(&all[number]))
            continue;
        if (!last || all[number].rank < 0 || all[number].rank != last->rank)
            pfw_buf_add(&p->members, &(pfw_member_figures){.slowest = number},
                        sizeof(pfw_member_figures));
        all[number].member = (uint32_t)PFW_MEMBER_COUNT(p) - 1;
        last = &all[number];
    }
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *owner = &all[i];
        while (pfw_is_helper(owner))
            owner = &all[owner->standing.feeds];
        all[i].member = owner->member;
        p->uses_mpi_io |= all[i].mpi_io_calls > 0;
    }
    return !p->members.failed;
}

/* Where families of small files are enough to trip the rule, the odd small file is left out. */
static void total_files(pfw_profile *p)
{
    const pfw_thresholds *limits = &p->settings->limits;
    pfw_file_figures *end = PFW_FILES(p) + PFW_FILE_COUNT(p);
    for (pfw_file_figures *file = PFW_FILES(p) + 1; file < end; PFW_NEXT_FILE(p, file)) {
        pfw_pattern_figures *pattern = pfw_pattern_at(p, file->pattern);
        int64_t size = pfw_file_size(file);
        file->is_small =
            file->scope == p->focus && size >= 0 && (double)size < limits->small_file_bytes;
        pattern->files++;
        /* Open MPI creates NAME.locktest.N whenever MPI-IO opens one. */
        p->uses_mpi_io |= pattern->files == 1 && memmem(file->name.data, file->name.size,
                                                        ".locktest.", strlen(".locktest."));
        pattern->small_files += file->is_small;
        pfw_file_usage_merge(&pattern->usage, &file->usage);
    }
    double in_families = 0;
    for (const pfw_file_figures *file = PFW_FILES(p) + 1; file < end; PFW_NEXT_FILE(p, file))
        in_families +=
            file->is_small && pfw_pattern_at(p, file->pattern)->small_files >= SMALLEST_FAMILY;
    for (pfw_file_figures *file = PFW_FILES(p) + 1;
         in_families >= limits->small_files && file < end; PFW_NEXT_FILE(p, file))
        file->is_small &= pfw_pattern_at(p, file->pattern)->small_files >= SMALLEST_FAMILY;
}

/* Of the shared files that get a tenth of all written bytes, the one whose slowest writer lags
 * most. */
static void find_uneven_file(pfw_profile *p)
{
    double worst = -1;
    for (uint32_t i = 1; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i)) {
        const pfw_file_figures *file = &PFW_FILES(p)[i];
        const pfw_spread *writes = &file->writes;
        if (file->scope != p->focus || writes->processes < 2 ||
            writes->total < p->scopes[p->focus].usage[PFW_DOES_WRITE].bytes / 10 ||
            (double)writes->total < p->settings->limits.writer_bytes ||
            (double)(writes->most - writes->least) <=
                p->settings->limits.uneven_gap * (double)writes->most)
            continue;
        double lag = pfw_spread_lag(&file->write_time);
        if (lag > worst ||
            (lag == worst && pfw_text_compare(file->name, PFW_FILES(p)[p->uneven_file].name) < 0)) {
            worst = lag;
            p->uneven_file = i;
        }
    }
}

double pfw_relative_deviation(const pfw_moments *times)
{
    pfw_tally tally = pfw_tally_of(times, 0);
    return sqrt(pfw_tally_variance(&tally, 0)) / pfw_tally_mean(&tally);
}

pfw_status pfw_profile_total(pfw_profile *p, pfw_error *err)
{
    total_scopes(p);
    if (!list_processes(p) || !pfw_find_helpers(p) || !list_members(p))
        return pfw_fail_memory(err);
    choose_focus(p);
    pfw_find_missed_bytes(p);
    total_files(p);
    find_uneven_file(p);
    for (size_t i = 0; i < PFW_GROUP_COUNT(p); i++) {
        pfw_call_group *group = &PFW_GROUPS(p)[i];
        pfw_sketch_seal(&group->latency);
        bool has_tail = group->scope == p->focus && group->times.count >= FEWEST_FOR_A_TAIL &&
                        pfw_relative_deviation(&group->times) > p->settings->limits.tail_spread;
        group->tail_from = has_tail ? (int64_t)pfw_sketch_quantile(&group->latency, 0.5) : -1;
    }
    return pfw_find_late_rank(p) && pfw_find_critical_path(p) && pfw_compare_mounts(p) &&
                   pfw_name_patterns(p)
               ? PFW_OK
               : pfw_fail_memory(err);
}
