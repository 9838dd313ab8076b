/* threads.h - running one job on several threads, and stopping it. */
#ifndef PFW_BASE_THREADS_H
#define PFW_BASE_THREADS_H

#include <stdbool.h>
#include <stdint.h>

enum { PFW_MAX_THREADS = 1024 };

/* The CPUs that this process may use, by its affinity and its cgroup's quota. */
unsigned pfw_usable_cpus(void);

/* The smallest CPU quota, rounded up, of the cgroups in membership (the format
 * of /proc/self/cgroup) and their parents under mount. 0 if there is none. */
unsigned pfw_cgroup_cpus(const char *membership, const char *mount);

/* Calls work(shared, 0..count-1), the first on this thread, and waits for all.
 * If threads cannot be started some calls never happen, so workers must take
 * their jobs from a common pool. */
void pfw_run_workers(unsigned count, void (*work)(void *shared, unsigned worker), void *shared);

/* Whether so many more threads, at most 4, could be started now. */
bool pfw_can_start_threads(unsigned count);

/* A request to stop, from this job or from any that it is part of. */
typedef struct pfw_stop {
    const volatile int *flag; /* may be NULL */
    const struct pfw_stop *outer;
} pfw_stop;

static inline bool pfw_stopped(const pfw_stop *stop)
{
    for (; stop; stop = stop->outer)
        if (stop->flag && __atomic_load_n(stop->flag, __ATOMIC_RELAXED))
            return true;
    return false;
}

/* A monotonic clock. */
int64_t pfw_now_ms(void);

#endif
