#include "base/threads.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

/* Reads up to two numbers from a file; each is 0 if it is absent or "max". */
static void read_numbers(const char *directory, const char *name, long long numbers[2])
{
    char path[PATH_MAX + 32], line[64];
    numbers[0] = numbers[1] = 0;
    (void)snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(line, sizeof line, file)) {
        char *rest;
        numbers[0] = strtoll(line, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    (void)fclose(file);
}

static unsigned quota_of(const char *directory)
{
    long long limit[2], period[2];
    read_numbers(directory, "cpu.max", limit);
    if (limit[0] <= 0) { /* cgroup version 1 */
        read_numbers(directory, "cpu.cfs_quota_us", limit);
        read_numbers(directory, "cpu.cfs_period_us", period);
        limit[1] = period[0];
    }
    if (limit[0] <= 0 || limit[1] <= 0)
        return 0;
    return (unsigned)PFW_MIN((limit[0] - 1) / limit[1] + 1, PFW_MAX_THREADS);
}

static unsigned tighter(unsigned a, unsigned b)
{
    return a && (!b || a < b) ? a : b;
}

unsigned pfw_cgroup_cpus(const char *membership, const char *mount)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return 0;
    unsigned cpus = 0;
    char line[PATH_MAX / 2], directory[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* ID:CONTROLLERS:PATH */
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (*controllers && !strstr(controllers, "cpu"))
            continue;
        for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
            *cut = '\0';
            (void)snprintf(directory, sizeof directory, "%s/%s%s", mount, controllers, group);
            cpus = tighter(cpus, quota_of(directory));
        }
    }
    (void)fclose(file);
    return cpus;
}

unsigned pfw_usable_cpus(void)
{
    cpu_set_t allowed[8]; /* room for 8,192 CPUs */
    long cpus = sched_getaffinity(0, sizeof allowed, allowed) == 0
                    ? CPU_COUNT_S(sizeof allowed, allowed)
                    : sysconf(_SC_NPROCESSORS_ONLN);
    cpus = PFW_MIN(PFW_MAX(cpus, 1), PFW_MAX_THREADS);
    return tighter((unsigned)cpus, pfw_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}

enum { SPARE_THREADS = 4 };

typedef struct {
    pthread_t thread;
    void (*work)(void *shared, unsigned worker);
    void *shared;
    sem_t go;
    unsigned index;
    pid_t id; /* the kernel's */
} worker;

static void *worker_main(void *argument)
{
    worker *self = argument;
    self->id = (pid_t)syscall(SYS_gettid);
    while (sem_wait(&self->go) != 0)
        continue;
    if (self->work)
        self->work(self->shared, self->index);
    return NULL;
}

static bool start(worker *w)
{
    return sem_init(&w->go, 0, 0) == 0 && pthread_create(&w->thread, NULL, worker_main, w) == 0;
}

/* Ends a worker that has not begun. It counts against the limits a little past the join. */
static void dismiss(worker *w)
{
    enum { MOST_YIELDS = 1000 };
    w->work = NULL;
    sem_post(&w->go);
    pthread_join(w->thread, NULL);
    for (int i = 0; i < MOST_YIELDS && syscall(SYS_tgkill, getpid(), w->id, 0) == 0; i++)
        sched_yield();
}

bool pfw_can_start_threads(unsigned count)
{
    worker trial[SPARE_THREADS] = {0};
    unsigned started = 0;
    while (started < PFW_MIN(count, SPARE_THREADS) && start(&trial[started]))
        started++;
    for (unsigned i = 0; i < started; i++)
        dismiss(&trial[i]);
    return started == count;
}

void pfw_run_workers(unsigned count, void (*work)(void *shared, unsigned worker), void *shared)
{
    worker *workers = count > 1 ? calloc(count, sizeof *workers) : NULL;
    unsigned started = 1;
    for (; workers && started < count; started++) {
        workers[started] = (worker){.work = work, .shared = shared, .index = started};
        if (!start(&workers[started]))
            break;
    }
    /* At a limit on threads, give some back, so that the index can have its own. */
    for (unsigned spare = started < count ? SPARE_THREADS : 0; spare && started > 1; spare--)
        dismiss(&workers[--started]);
    for (unsigned i = 1; i < started; i++)
        sem_post(&workers[i].go);
    work(shared, 0);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    free(workers);
}

int64_t pfw_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
