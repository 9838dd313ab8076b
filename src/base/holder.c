#include "base/holder.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { LARGEST_FILE = 4096 };

/* Appends a name for the space in which this process's pid is unique. False if there is none. */
static bool name_pid_space(pfw_buf *out)
{
    struct stat space;
    if (stat("/proc/self/ns/pid", &space) != 0 ||
        pfw_read_file("/proc/sys/kernel/random/boot_id", LARGEST_FILE, out, NULL) != PFW_OK)
        return false;
    pfw_buf_printf(out, "%llu\n", (unsigned long long)space.st_ino);
    return !out->failed;
}

int pfw_holder_write(int fd)
{
    char host[HOST_NAME_MAX + 1] = "";
    pfw_buf text = {0};
    gethostname(host, sizeof host - 1);
    (void)name_pid_space(&text); /* without it, no one takes the pid for one of theirs */
    pfw_buf_printf(&text, "%d on %s\n", (int)getpid(), host);
    int failure = text.failed ? ENOMEM : pfw_write_all(fd, text.data, text.size);
    pfw_buf_free(&text);
    int copy = dup(fd);
    if (copy >= 0) /* NFS shows other nodes what was written once a descriptor is closed */
        close(copy);
    return failure;
}

/* A killed process keeps its pid until its parent asks for it. */
static bool is_zombie(pid_t pid)
{
    char path[64];
    pfw_buf status = {0};
    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    bool found = pfw_read_file(path, 1 << 20, &status, NULL) == PFW_OK &&
                 strstr(pfw_buf_terminate(&status), "\nState:\tZ");
    pfw_buf_free(&status);
    return found;
}

pfw_holder_state pfw_holder_check(const char *path)
{
    pfw_buf ours = {0}, theirs = {0};
    pid_t pid = 0;
    if (name_pid_space(&ours) && pfw_read_file(path, LARGEST_FILE, &theirs, NULL) == PFW_OK &&
        pfw_text_starts(pfw_buf_view(&theirs), pfw_buf_terminate(&ours)) && !ours.failed)
        pid = (pid_t)strtol(pfw_buf_terminate(&theirs) + ours.size, NULL, 10);
    pfw_buf_free(&ours);
    pfw_buf_free(&theirs);
    if (pid <= 0)
        return PFW_HOLDER_UNKNOWN;
    return (kill(pid, 0) != 0 && errno == ESRCH) || is_zombie(pid) ? PFW_HOLDER_GONE
                                                                   : PFW_HOLDER_RUNS;
}
