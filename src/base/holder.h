/*
 * holder.h - lock files that name the process which holds them.
 *
 * On a parallel file system flock may reach no further than its node, so a free
 * lock does not prove that its holder is gone.
 */
#ifndef PFW_BASE_HOLDER_H
#define PFW_BASE_HOLDER_H

typedef enum {
    PFW_HOLDER_UNKNOWN, /* on another node, or the file does not say */
    PFW_HOLDER_RUNS,
    PFW_HOLDER_GONE
} pfw_holder_state;

/* Writes this process's name to a lock file. Returns 0 or an errno value. */
int pfw_holder_write(int fd);

pfw_holder_state pfw_holder_check(const char *path);

#endif
