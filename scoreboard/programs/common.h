/* common.h - what the C programs share. Each is run as `NAME prepare`, `NAME slow` or `NAME fixed`.
 */
#ifndef SCOREBOARD_COMMON_H
#define SCOREBOARD_COMMON_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

static inline void check(bool ok, const char *what)
{
    if (!ok) {
        perror(what);
        exit(1);
    }
}

static inline bool mode_is(int argc, char **argv, const char *mode)
{
    return argc == 2 && strcmp(argv[1], mode) == 0;
}

static inline int create(const char *path, int flags)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | flags, 0644);
    check(fd >= 0, path);
    return fd;
}

static inline void put(int fd, const void *data, size_t size)
{
    check(write(fd, data, size) == (ssize_t)size, "write");
}

/* Keeps a CPU busy for this much of the thread's own time. */
static inline void compute_ms(double ms)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 50000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1e3 + (now.tv_nsec - start.tv_nsec) / 1e6 < ms);
}

/* Stands for a kernel on the rank's own accelerator, so that ranks need not have a core each. */
static inline void offload_ms(int ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL);
}

#endif
