/* mounts.c - finds a file system that is slower than another one of the job, at similar calls. */
#include <math.h>

#include "ops/diagnose/measure/profile.h"

enum { FEWEST_CALLS = 10, MOST_MOUNTS = 256 };

typedef struct {
    pfw_usage all[PFW_IO_KINDS], in_focus[PFW_IO_KINDS];
} mount_figures;

static void add_file(pfw_usage usage[PFW_IO_KINDS], const pfw_file_figures *file)
{
    uint64_t reads = (uint64_t)file->transfers[PFW_DOES_READ],
             writes = (uint64_t)file->transfers[PFW_DOES_WRITE];
    pfw_usage_merge(
        &usage[PFW_DOES_READ],
        &(pfw_usage){file->usage.read, file->data_time.total - file->write_time.total, reads});
    pfw_usage_merge(&usage[PFW_DOES_WRITE],
                    &(pfw_usage){file->usage.written, file->write_time.total, writes});
    pfw_usage_merge(
        &usage[PFW_DOES_METADATA],
        &(pfw_usage){0, file->usage.metadata_time, (uint64_t)file->usage.calls - reads - writes});
}

/* A call's time grows with its size, but no faster. So neither the time for each call nor that for
 * each byte on the fast mount is too low an estimate, whatever the sizes. */
static void compare(const pfw_profile *p, const pfw_entry *slow, const pfw_entry *fast,
                    unsigned kind, pfw_mount_gap *worst)
{
    const pfw_usage *a = &PFW_VALUE(slow, mount_figures)->in_focus[kind],
                    *b = &PFW_VALUE(fast, mount_figures)->all[kind];
    if (a->calls < FEWEST_CALLS || b->calls < FEWEST_CALLS || (a->bytes && !b->bytes))
        return;
    double time =
        (double)b->time * fmax(PFW_SHARE(a->calls, b->calls), PFW_SHARE(a->bytes, b->bytes));
    double gain = (double)a->time - time, best = (double)worst->on_slow.time - worst->time_on_fast;
    int tie = !worst->slow.size                        ? 0
              : pfw_text_equal(slow->key, worst->slow) ? pfw_text_compare(fast->key, worst->fast)
                                                       : pfw_text_compare(slow->key, worst->slow);
    if ((double)a->time >= p->settings->limits.slow_mount_ratio * time &&
        (gain > best || (gain == best && tie < 0)))
        *worst = (pfw_mount_gap){slow->key, fast->key, kind, *a, *b, time, worst->mounts};
}

bool pfw_compare_mounts(pfw_profile *p)
{
    pfw_map mounts = {0};
    pfw_mount_gap *gap = &p->mount_gap;
    bool ok = true;
    for (size_t i = 1; ok && i < PFW_FILE_COUNT(p) && mounts.count <= MOST_MOUNTS;
         PFW_NEXT_FILE(p, i)) {
        const pfw_file_figures *file = &PFW_FILES(p)[i];
        pfw_text mount =
            file->scope <= PFW_TEMPORARY ? pfw_mount_of(p->model, file->name) : (pfw_text){0};
        const pfw_entry *entry =
            mount.size ? pfw_map_put(&mounts, mount, sizeof(mount_figures)) : NULL;
        ok = entry || !mount.size;
        if (entry)
            add_file(PFW_VALUE(entry, mount_figures)->all, file);
        if (entry && file->scope == p->focus)
            add_file(PFW_VALUE(entry, mount_figures)->in_focus, file);
    }
    gap->mounts = mounts.count <= MOST_MOUNTS ? mounts.count : 0;
    for (size_t i = 0; i < gap->mounts * gap->mounts; i++)
        for (unsigned kind = 0; kind < PFW_IO_KINDS && i / gap->mounts != i % gap->mounts; kind++)
            compare(p, mounts.entries[i / gap->mounts], mounts.entries[i % gap->mounts], kind, gap);
    for (size_t i = 1; gap->slow.size && i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i)) {
        pfw_file_figures *file = &PFW_FILES(p)[i];
        file->is_on_slow_mount = pfw_text_equal(pfw_mount_of(p->model, file->name), gap->slow);
    }
    if (gap->slow.size) {
        gap->slow = pfw_arena_copy(&p->patterns.arena, gap->slow);
        gap->fast = pfw_arena_copy(&p->patterns.arena, gap->fast);
        ok &= gap->slow.data && gap->fast.data;
    }
    pfw_map_free(&mounts);
    return ok;
}
